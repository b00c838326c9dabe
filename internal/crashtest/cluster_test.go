package crashtest

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/river"
	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/fixture/pgtest"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage/postgres"
	"github.com/steward/steward/task"
)

const (
	clusterFires = 1000
	// Fires come in waves, with a kill in each, so that no machine is quick enough to finish first.
	waveSize = 100
	// patience only bounds a test that has hung.
	patience = 90 * time.Second
)

// clusterVictim is one node. Its model calls "pay" once in each run, and that
// tool, which is not idempotent, notes the run and the process.
func clusterVictim(ctx context.Context, w world, url string) error {
	db, err := postgres.Open(ctx, url)
	if err != nil {
		return err
	}
	courier, err := river.Open(ctx, river.Config{Pool: db.Pool()})
	if err != nil {
		return err
	}
	s, err := steward.New(steward.Config{
		Stores: db.Stores(), Courier: courier,
		Scheduler: scheduler.Config{Lease: 2 * time.Second, Poll: 100 * time.Millisecond, Concurrency: 8},
		Model: llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Response, error) {
			time.Sleep(rand.N(20 * time.Millisecond)) // A kill then finds runs at every stage.
			if len(req.Messages) == 1 {
				return porttest.CallTool("pay", `{}`)(ctx, req)
			}
			return porttest.Say("paid")(ctx, req)
		}),
		Tools: []tool.Tool{{Spec: tool.Spec{Name: "pay"}, Handler: func(_ context.Context, c tool.Call) (tool.Result, error) {
			defer time.Sleep(30 * time.Millisecond) // The effect has been made, and the store cannot know.
			return tool.Result{}, w.effect(fmt.Sprint(c.RunID, "@", os.Getpid()))
		}}},
	})
	if err != nil {
		return err
	}
	if err := os.WriteFile(w.upFile(os.Getpid()), nil, 0o600); err != nil {
		return err
	}
	return s.Run(ctx)
}

// upFile exists once a node has opened the database.
func (w world) upFile(pid int) string { return filepath.Join(w.dir, fmt.Sprint("up", pid)) }

// cluster is three nodes, and a host that only submits and reads.
type cluster struct {
	*steward.Steward
	world
	server *pgtest.Server
	nodes  [3]*exec.Cmd

	mu       sync.Mutex
	followed []event.Event
	ended    int
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{server: pgtest.Own(t), world: world{dir: t.TempDir()}}
	db, err := postgres.Open(t.Context(), c.server.URL)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	c.Steward, err = steward.New(steward.Config{Stores: db.Stores()})
	require.NoError(t, err)
	t.Cleanup(durable.Background(t.Context(), c.follow))
	for i := range c.nodes {
		c.nodes[i] = c.start(t, "cluster", c.server.URL)
	}
	t.Cleanup(func() {
		for _, node := range c.nodes {
			killed(t, node) // By the end of the test's context.
		}
	})
	return c
}

// follow reads the log as it grows. The follower itself tries a failed read again.
func (c *cluster) follow(ctx context.Context) {
	for e, err := range (event.Follower{Log: c.Events}).Follow(ctx, event.Query{}) {
		if err != nil {
			continue
		}
		c.mu.Lock()
		if c.followed = append(c.followed, e); e.Type == scheduler.EventFireEnded {
			c.ended++
		}
		c.mu.Unlock()
	}
}

func (c *cluster) seen() (events []event.Event, ended int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.followed), c.ended
}

// define stores schedules that allow one attempt, since a retry may repeat an effect.
func (c *cluster) define(t *testing.T) {
	_, err := c.Tasks.Put(t.Context(), task.Definition{ID: "t", Template: "Pay.", Allow: []string{"pay"}})
	require.NoError(t, err)
	job, err := c.Tasks.Job(t.Context(), task.Request{TaskID: "t"})
	require.NoError(t, err)
	for id, overlap := range map[string]scheduler.Overlap{"together": scheduler.OverlapAllow, "in-turn": scheduler.OverlapQueue} {
		_, err := c.Scheduler.Put(t.Context(), scheduler.Definition{
			ID: id, Job: job, When: scheduler.When{OnDemand: true}, Overlap: overlap,
			Retry: scheduler.Retry{Attempts: 1}, Keep: scheduler.Keep{Failed: -1, Others: -1},
		})
		require.NoError(t, err)
	}
}

// submit stores a wave of fires, a few of which must run in turn.
func (c *cluster) submit(t *testing.T) (ids []string) {
	triggers := slices.Repeat([]scheduler.Trigger{{ScheduleID: "together"}}, waveSize)
	for i := range 3 {
		triggers[i].ScheduleID = "in-turn"
	}
	fires, err := c.Scheduler.TriggerAll(t.Context(), triggers)
	require.NoError(t, err)
	for _, f := range fires {
		ids = append(ids, f.ID)
	}
	return ids
}

// awaitEffects returns the latest effect once there are n.
func (c *cluster) awaitEffects(t *testing.T, n int) string {
	var made []string
	require.Eventually(t, func() bool { made = c.effects(); return len(made) >= n }, patience, 5*time.Millisecond)
	return made[len(made)-1]
}

// awaitNodes must come before the server's crash: a node that starts without a server rightly gives up.
func (c *cluster) awaitNodes(t *testing.T) {
	for _, node := range c.nodes {
		require.Eventually(t, func() bool { _, err := os.Stat(c.upFile(node.Process.Pid)); return err == nil }, patience, 5*time.Millisecond)
	}
}

// replace kills the node that made an effect, and starts another.
func (c *cluster) replace(t *testing.T, effect string) {
	i := slices.IndexFunc(c.nodes[:], func(node *exec.Cmd) bool { return strings.HasSuffix(effect, "@"+strconv.Itoa(node.Process.Pid)) })
	require.NoError(t, c.nodes[i].Process.Kill())
	killed(t, c.nodes[i])
	c.nodes[i] = c.start(t, "cluster", c.server.URL)
}

func TestKillNodesAndTheirServer(t *testing.T) {
	c, rng := newCluster(t), rand.New(rand.NewPCG(13, 14))
	c.define(t)
	var submitted []string
	for len(submitted) < clusterFires {
		crash := len(submitted) == clusterFires/2
		if crash {
			c.awaitNodes(t)
		}
		// A kill holds up at most a node's eight fires, and those that run in turn, so this many effects will come.
		next := max(len(c.effects())+1, len(submitted)*8/10) + rng.IntN(waveSize/2)
		submitted = append(submitted, c.submit(t)...)
		effect := c.awaitEffects(t, next)
		if crash {
			c.crashServer(t, len(submitted))
		}
		c.replace(t, effect)
	}
	require.Eventually(t, func() bool { _, ended := c.seen(); return ended >= clusterFires }, patience, 10*time.Millisecond, "a fire is lost")

	fires := all(t, func(ctx context.Context, p store.Paging) (store.Page[scheduler.Fire], error) {
		return c.Scheduler.ListFires(ctx, scheduler.FireQuery{Paging: p})
	})
	runs := all(t, func(ctx context.Context, p store.Paging) (store.Page[task.Run], error) {
		return c.Tasks.ListRuns(ctx, task.RunQuery{Paging: p})
	})
	c.checkFires(t, submitted, fires, runs)
	c.checkEffects(t, runs)
	c.checkEvents(t, fires, runs)
}

func (c *cluster) crashServer(t *testing.T, submitted int) {
	require.NoError(t, c.server.Crash())
	_, ended := c.seen()
	require.Less(t, ended, submitted, "the server crashed after the work")
	require.NoError(t, c.server.Start())
	require.Contains(t, c.server.Log(), "automatic recovery in progress")
}

func all[T any](t *testing.T, list func(context.Context, store.Paging) (store.Page[T], error)) (items []T) {
	for item, err := range store.All(t.Context(), list) {
		require.NoError(t, err)
		items = append(items, item)
	}
	return items
}

// checkFires sees that each fire is recorded once, with one run whose outcome it shares.
func (*cluster) checkFires(t *testing.T, submitted []string, fires []scheduler.Fire, runs []task.Run) {
	require.Len(t, runs, clusterFires)
	runOf := map[string]task.Run{}
	for _, run := range runs {
		runOf[run.Key] = run
	}
	var ids []string
	var recovered int
	for _, f := range fires {
		run := runOf[f.ID+"/1"]
		require.Equal(t, []any{string(run.Status), 1}, []any{string(f.Status), f.Attempts}, "%s: %s", f.ID, f.Error)
		var summary task.Summary
		require.NoError(t, json.Unmarshal(f.Output, &summary))
		require.Equal(t, run.Summary(), summary)
		if ids = append(ids, f.ID); f.Recoveries > 0 && f.Status == scheduler.Completed {
			recovered++
		}
	}
	require.ElementsMatch(t, submitted, ids)
	assert.Positive(t, recovered, "no fire was taken over and completed")
	t.Log("taken over and completed:", recovered)
}

// checkEffects sees that no run paid twice, that each which completed paid, and that the others name their call.
func (c *cluster) checkEffects(t *testing.T, runs []task.Run) {
	paid, payers := map[string]bool{}, map[string]bool{}
	for _, effect := range c.effects() {
		run, process, _ := strings.Cut(effect, "@")
		require.False(t, paid[run], "%s paid twice", run)
		paid[run], payers[process] = true, true
	}
	var inDoubt int
	for _, run := range runs {
		if run.Status == task.Completed {
			require.True(t, paid[run.ID], "%s did not pay", run.ID)
		} else if require.Regexp(t, `^interrupted; call \w+ to pay has no result`, run.Error); paid[run.ID] {
			inDoubt++
		}
		delete(paid, run.ID)
	}
	assert.Empty(t, paid, "runs paid and were forgotten")
	assert.Positive(t, inDoubt, "no kill came between an effect and its record")
	assert.Greater(t, len(payers), len(c.nodes), "nodes that were started anew did no work")
	t.Log("interrupted after the effect:", inDoubt, "processes that worked:", len(payers))
}

// checkEvents sees that the follower got the whole log, in which each fire and run ends once.
func (c *cluster) checkEvents(t *testing.T, fires []scheduler.Fire, runs []task.Run) {
	var stored []event.Event
	for q := (event.Query{}); ; q.After = stored[len(stored)-1].Seq {
		page, err := c.Events.Read(t.Context(), q)
		require.NoError(t, err)
		if stored = append(stored, page...); len(page) == 0 {
			break
		}
	}
	require.Eventually(t, func() bool {
		seen, _ := c.seen()
		return seen[len(seen)-1].Seq >= stored[len(stored)-1].Seq
	}, patience, 10*time.Millisecond)
	seen, _ := c.seen()
	require.GreaterOrEqual(t, len(seen), len(stored), "the follower missed events")
	counts := map[[2]string]int{}
	for i, e := range stored {
		require.Equal(t, e, seen[i])
		counts[[2]string{e.Type, e.Subject}]++
	}
	for _, f := range fires {
		require.Equal(t, 1, counts[[2]string{scheduler.EventFireEnded, f.ID}], f.ID)
	}
	for _, run := range runs {
		require.Equal(t, 1, counts[[2]string{task.EventRunCompleted, run.ID}], run.ID)
	}
}
