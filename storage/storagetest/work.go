package storagetest

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/task"
)

var runKind = task.Run{}.WorkKind()

// Work checks [work.Queue]. The units in it are runs.
func Work(t *testing.T, open Open) {
	cases(t, open, map[string]func(env){
		"the runs of a group have kinds of their own": func(e env) {
			run := task.Run{ID: "r", Status: task.Pending, Checkpoint: task.Checkpoint{Unit: "r", Group: "g"}}
			_, _, err := e.Task.Runs.Create(e.ctx, task.Change{Run: run}, term(0))
			e.NoError(err)
			flow := workflow.Run{ID: "w", Status: workflow.Running, Checkpoint: workflow.Checkpoint{Unit: "w", Group: "g"}}
			lease, err := e.Workflow.Runs.Create(e.ctx, workflow.Change{Run: flow, Definition: workflowJSON}, term(0))
			e.NoError(err)
			e.lapse(lease)
			e.Empty(e.claimRuns(time.Hour))
			e.Empty(e.claimWorkflows(time.Hour))
			e.Len(e.claim(work.ClaimRequest{Kinds: []string{run.WorkKind(), flow.WorkKind()}, Limit: 2, Term: term(time.Hour)}), 2)
		},
		"claims take the ready units of their kinds, oldest first": func(e env) {
			e.putTask("t")
			for i, id := range []string{"c", "a", "b"} {
				_, _, err := e.Task.Runs.Create(e.ctx, newRun("t", id, task.Pending), term(time.Duration(i)*time.Second))
				e.NoError(err)
			}
			e.Empty(e.claim(work.ClaimRequest{Kinds: []string{"other"}, Limit: 9, Term: term(time.Hour)}))
			e.Empty(e.claimRuns(-time.Second))
			got := e.claim(work.ClaimRequest{Kinds: []string{"other", runKind}, Limit: 2, Term: term(5 * time.Second)})
			e.Len(got, 2)
			e.Equal([]string{"c", "a"}, []string{got[0].Unit, got[1].Unit})
			e.Equal(runKind, got[0].Kind)
			e.False(got[0].Lapsed)
			e.Empty(e.claim(work.ClaimRequest{Unit: "a", Term: term(5 * time.Second)}))
			e.Len(e.claim(work.ClaimRequest{Unit: "b", Term: term(5 * time.Second)}), 1)
		},
		"a lapsed lease passes on, and fences its holder off": func(e env) {
			old := e.startRun("t", "r")
			e.Empty(e.claimRuns(59 * time.Second))
			e.lapse(old.Lease)
			got := e.claimRuns(time.Minute)
			e.Len(got, 1)
			e.True(got[0].Lapsed)
			e.Greater(got[0].Token, old.Lease.Token)

			lost, err := e.Work.Renew(e.ctx, []work.Lease{old.Lease, got[0].Lease}, term(time.Minute))
			e.NoError(err)
			e.Equal([]work.Lease{old.Lease}, lost)
			e.ErrorIs(e.Work.Release(e.ctx, old.Lease, epoch), work.ErrLeaseLost)
			e.ErrorIs(e.Task.Runs.Save(e.ctx, old), work.ErrLeaseLost)

			for _, c := range []struct {
				work.Lease
				want error
			}{{old.Lease, work.ErrLeaseLost}, {got[0].Lease, nil}} {
				a := permission.Approval{ID: "a", Status: permission.ApprovalAllowed, Lease: c.Lease}
				e.ErrorIs(e.Permission.Approvals.Create(e.ctx, a, note("asked")), c.want)
				e.ErrorIs(e.Permission.Approvals.Change(e.ctx, permission.ApprovalChange{ID: "a", From: a.Status, To: permission.ApprovalUsed, Lease: c.Lease, Events: notes("used")}), c.want)
				e.ErrorIs(e.Permission.Decisions.Append(e.ctx, permission.Record{Time: epoch, Lease: c.Lease}), c.want)
			}
		},
		"renewing keeps a lease, even a lapsed one that nobody claimed": func(e env) {
			c := e.startRun("t", "r")
			lost, err := e.Work.Renew(e.ctx, []work.Lease{e.lapse(c.Lease)}, term(time.Hour))
			e.NoError(err)
			e.Empty(lost)
			e.Empty(e.claimRuns(time.Hour + 59*time.Second))
		},
		"a lease lasts its term, by whichever clock the store goes": func(e env) {
			const ttl = 50 * time.Millisecond
			c, start := e.startRun("t", "r"), time.Now()
			_, err := e.Work.Renew(e.ctx, []work.Lease{c.Lease}, work.Term{Now: start, TTL: ttl})
			e.NoError(err)
			for len(e.claim(work.ClaimRequest{Unit: "r", Term: work.Term{Now: time.Now(), TTL: ttl}})) == 0 {
				e.Less(time.Since(start), time.Minute, "it never lapsed")
				time.Sleep(ttl / 10)
			}
			e.Greater(time.Since(start), ttl-2*time.Millisecond)
		},
		"a ready unit is offered once, until it is ready anew or the offer runs out": func(e env) {
			e.putTask("t")
			for i, id := range []string{"c", "a", "b"} {
				_, _, err := e.Task.Runs.Create(e.ctx, newRun("t", id, task.Pending), term(time.Duration(i)*time.Second))
				e.NoError(err)
			}
			offer := func(window int, at work.Term) (units []string) {
				outbox, ok := e.Work.(work.Outbox)
				if !ok {
					e.t.Skip("the queue is no work.Outbox, and so serves no courier")
				}
				offers, err := outbox.Offer(e.ctx, work.OfferRequest{Kind: runKind, Window: window, Term: at})
				e.NoError(err)
				for _, o := range offers {
					e.Equal(runKind, o.Kind)
					units = append(units, fmt.Sprint(o.Unit, o.Claims))
				}
				return units
			}
			now := term(5 * time.Second)
			e.Empty(offer(9, term(-time.Second)))
			e.Equal([]string{"c0"}, offer(1, work.Term{Now: now.Now, TTL: -time.Second}))
			e.Equal([]string{"c0", "a0"}, offer(2, now))
			e.Empty(offer(2, now), "the window is full")

			got := e.claim(work.ClaimRequest{Offered: []string{"a", "b", "gone"}, Limit: 9, Term: term(0)})
			e.Len(got, 1, "only what was offered is ready before its time")
			e.Empty(e.claim(work.ClaimRequest{Offered: []string{"a"}, Term: now}))
			e.Equal([]string{"b0"}, offer(2, now))
			e.lapse(got[0].Lease)
			e.Equal([]string{"a1"}, offer(9, now))
			e.NoError(e.Work.Release(e.ctx, got[0].Lease, epoch))
			e.Equal([]string{"a1"}, offer(9, now))
			e.Len(e.claimRuns(5*time.Second), 3, "an offer is no lease")
		},
		"a parked unit is ready at its time": func(e env) {
			c := e.startRun("t", "r")
			e.NoError(e.Work.Release(e.ctx, c.Lease, epoch.Add(time.Hour)))
			e.ErrorIs(e.Task.Runs.Save(e.ctx, c), work.ErrLeaseLost)
			next, ok, err := e.Work.Next(e.ctx, []string{runKind})
			e.NoError(err)
			e.True(ok)
			e.Equal(epoch.Add(time.Hour), next)
			_, ok, err = e.Work.Next(e.ctx, []string{"other"})
			e.NoError(err)
			e.False(ok)

			e.Empty(e.claimRuns(time.Hour - time.Millisecond))
			got := e.claimRuns(time.Hour)
			e.Len(got, 1)
			e.False(got[0].Lapsed)
		},
		"a wake is not missed, whether it comes before or after parking": func(e env) {
			c := e.startRun("t", "r")
			e.NoError(e.Work.Wake(e.ctx, "r"))
			e.Empty(e.claimRuns(0), "a wake takes no lease away")
			e.NoError(e.Work.Release(e.ctx, c.Lease, epoch.Add(time.Hour)))
			got := e.claimRuns(0)
			e.Len(got, 1)

			e.NoError(e.Work.Release(e.ctx, got[0].Lease, epoch.Add(time.Hour)))
			e.Empty(e.claimRuns(0), "the first wake is spent")
			e.NoError(e.Work.Wake(e.ctx, "r"))
			e.Len(e.claimRuns(0), 1)
			e.NoError(e.Work.Wake(e.ctx, "gone"))
		},
		"concurrent claims share no unit": func(e env) {
			const units = 40
			e.putTask("t")
			for i := range units {
				_, _, err := e.Task.Runs.Create(e.ctx, newRun("t", fmt.Sprint("r", i), task.Pending), term(0))
				e.NoError(err)
			}
			var mu sync.Mutex
			var g errgroup.Group
			claimed := map[string]int{}
			for range units {
				g.Go(func() error {
					claims, err := e.Work.Claim(e.ctx, work.ClaimRequest{Kinds: []string{runKind}, Limit: 3, Term: term(0)})
					mu.Lock()
					defer mu.Unlock()
					for _, c := range claims {
						claimed[c.Unit]++
					}
					return err
				})
			}
			e.NoError(g.Wait())
			e.Len(claimed, units)
			for unit, n := range claimed {
				e.Equal(1, n, unit)
			}
		},
	})
}

// lapse ends a lease's term. Letting time pass would not, in a store with a clock of its own.
func (e env) lapse(l work.Lease) work.Lease {
	lost, err := e.Work.Renew(e.ctx, []work.Lease{l}, work.Term{Now: epoch, TTL: -time.Second})
	e.NoError(err)
	e.Empty(lost)
	return l
}

func (e env) claim(req work.ClaimRequest) []work.Claim {
	claims, err := e.Work.Claim(e.ctx, req)
	e.NoError(err)
	return claims
}

// claimRuns claims every run that is ready at the given offset from the epoch.
func (e env) claimRuns(at time.Duration) []work.Claim {
	return e.claim(work.ClaimRequest{Kinds: []string{runKind}, Limit: 100, Term: term(at)})
}
