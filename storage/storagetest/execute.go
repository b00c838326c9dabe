package storagetest

import (
	"testing"
	"time"

	"github.com/steward/steward/compiler/execute"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

// Execute checks the ports of the execute package.
func Execute(t *testing.T, open Open) {
	running := func(id string) execute.Execution {
		return execute.Execution{ID: id, Key: "k", Status: execute.Running, StartedAt: epoch, Nodes: []execute.Result{{ID: "a", Report: awkward}}}
	}
	cases(t, open, map[string]func(env){
		"a key has one running execution": func(e env) {
			s, first := e.Execute.Executions, running("plan_1")
			_, err := s.Latest(e.ctx, "k")
			e.ErrorIs(err, store.ErrNotFound)
			lease, err := s.Create(e.ctx, first, term(0), note("started"))
			e.NoError(err)
			_, err = s.Create(e.ctx, running("plan_2"), term(0), note("refused"))
			e.ErrorIs(err, store.ErrConflict)

			first.Status = execute.Failed
			e.NoError(s.Save(e.ctx, lease, first, note("failed")))
			got, err := s.Latest(e.ctx, "k")
			e.NoError(err)
			e.Equal(first, got)
			_, queued, err := e.Execute.Work.Next(e.ctx, []string{execute.WorkKind})
			e.NoError(err)
			e.False(queued)

			_, err = s.Create(e.ctx, running("plan_2"), term(0))
			e.NoError(err)
			got, err = s.Latest(e.ctx, "k")
			e.NoError(err)
			e.Equal("plan_2", got.ID)
			e.Equal([]string{"started", "failed"}, e.logged())
		},
		"only the holder saves": func(e env) {
			s := e.Execute.Executions
			old, err := s.Create(e.ctx, running("plan_1"), term(0))
			e.NoError(err)
			e.lapse(old)
			claims, err := e.Execute.Work.Claim(e.ctx, work.ClaimRequest{Kinds: []string{execute.WorkKind}, Term: term(time.Hour)})
			e.NoError(err)
			e.Len(claims, 1)
			e.ErrorIs(s.Save(e.ctx, old, running("plan_1"), note("stale")), work.ErrLeaseLost)
			e.NoError(s.Save(e.ctx, claims[0].Lease, running("plan_1"), note("saved")))
			e.Equal([]string{"saved"}, e.logged())
		},
	})
}
