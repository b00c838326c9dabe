package storagetest

import (
	"testing"
	"time"

	"github.com/steward/steward/port/store"
)

// health checks the optional port [storage.Stores.Health].
func health(t *testing.T, open Open) {
	cases(t, open, map[string]func(env){
		"a database that works is present, takes a probe and has a size": func(e env) {
			if e.Health == nil {
				return
			}
			e.NoError(e.Health.Present())
			e.NoError(e.Health.Probe(e.ctx))
			e.NoError(e.Health.Probe(e.ctx))
			size, err := e.Health.Size(e.ctx)
			e.NoError(err)
			e.Positive(size)
		},
		"a daemon is on the roll until it leaves or is not heard of": func(e env) {
			roll, ok := e.Health.(store.Roll)
			if !ok {
				return
			}
			stays := store.Daemon{ID: "a", Workspace: awkward, Group: "g", Until: epoch.Add(time.Hour)}
			for _, d := range []store.Daemon{stays, stays, {ID: "b", Until: epoch.Add(time.Minute)}, {ID: "c", Until: stays.Until}, {ID: "c", Until: epoch}} {
				e.NoError(roll.Attend(e.ctx, d, epoch))
			}
			alive, err := roll.Daemons(e.ctx, epoch.Add(time.Minute))
			e.NoError(err)
			e.Equal([]store.Daemon{stays}, alive)
		},
	})
}
