// Package execute carries a plan out. It gives each node to a worker in a git
// worktree of its own, checks the result for itself, and merges what is proved
// onto a branch of its own. Running a plan again goes on where it stopped.
package execute

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/id"
	"github.com/steward/steward/internal/worktree"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
)

// Git is a repository. Only adapter/git implements it: see its Repo.Worktrees.
type Git interface{ worktree.Git }

// Config configures an [Executor].
type Config struct {
	Stores record.Stores // Required.
	Git    Git           // Required.
	Worker Worker        // Required.
	// Dir is the folder for worktrees, and is required. Keep it out of the user's
	// working tree, and of ".steward", where the guard rates writes as high risk.
	Dir string
	// Permission is the pattern for each node's guard. Its Tools must work in
	// Dir, and include adapter/local's "shell" for the checks. Its Approver is
	// also asked about the nodes that have a gate. Its allow rules do not reach
	// workers, and its Stores must be of the same database as Stores.
	Permission permission.Config
	// Setup readies each new worktree, as by installing dependencies. It may be nil.
	Setup func(ctx context.Context, dir string) error

	Parallel int           // Workers at a time; zero means 4.
	Repairs  int           // Of one node, at most; zero means 2, and a negative number none.
	Timeout  time.Duration // Of one attempt's worker; zero means 30 minutes.
	Lease    time.Duration // How soon a dead process's execution can be resumed; zero means 30 s.
	// Overlap lets a node run beside those in its SerializedAfter, and leaves
	// the files that they share to the merge.
	Overlap bool

	// Sink hears the events, whose types start with "plan." and whose data has
	// job_id, node and message. Nil means that they go to the log only.
	Sink   event.Sink
	Clock  clock.Clock  // Nil means the wall clock.
	Logger *slog.Logger // Nil means silence.
}

// Executor runs plans in one repository. It is safe for concurrent use.
type Executor struct {
	cfg    Config
	keeper *durable.Keeper
}

// New checks cfg and returns an executor. It starts nothing.
func New(cfg Config) (*Executor, error) {
	var bad invalid.Error
	if cfg.Stores.Executions == nil || cfg.Stores.Work == nil {
		bad.Add("Stores", "is incomplete: take it from storage/sqlite or storage/inmem")
	}
	if cfg.Git == nil || cfg.Worker.Run == nil || cfg.Dir == "" {
		bad.Add("", "Git, Worker and Dir are required")
	}
	if cfg.Parallel < 0 || cfg.Timeout < 0 || cfg.Lease < 0 {
		bad.Add("", "Parallel, Timeout and Lease must not be negative")
	}
	var err error
	cfg.Dir, err = filepath.Abs(cfg.Dir)
	bad.Merge("Dir", err)
	if err := bad.Err(); err != nil {
		return nil, err
	}
	cfg.Parallel, cfg.Repairs, cfg.Timeout = cmp.Or(cfg.Parallel, 4), cmp.Or(cfg.Repairs, 2), cmp.Or(cfg.Timeout, 30*time.Minute)
	cfg.Clock, cfg.Logger = clock.OrSystem(cfg.Clock), durable.OrSilent(cfg.Logger)
	keeper := &durable.Keeper{Queue: cfg.Stores.Work, Clock: cfg.Clock, TTL: cmp.Or(cfg.Lease, durable.DefaultLease), Logger: cfg.Logger}
	return &Executor{cfg, keeper}, nil
}

// ErrFailed means that an execution ended with a node that is not done.
var ErrFailed = errors.New("plan failed")

// Request asks for a plan to be carried out.
type Request struct {
	Plan     compiler.Plan
	Approved []string // The nodes whose gates a person has approved.
}

// Run carries a plan out from the repository's HEAD, and returns when no node
// can go further. The error is nil only if the execution completed. If it failed,
// the error wraps [ErrFailed] and the execution is returned too.
//
// Running the same plan again repeats no verified node and retries the failed
// ones, for as long as the branch exists. If another process is at work on the
// plan, Run waits for its result. If ctx ends, the execution is left to be resumed.
func (x *Executor) Run(ctx context.Context, req Request) (record.Execution, error) {
	plan := req.Plan
	plan.Nodes = slices.Clone(plan.Nodes) // Validate sorts them.
	if err := plan.Validate(); err != nil {
		return record.Execution{}, err
	}
	for _, name := range req.Approved {
		if _, ok := plan.Node(name); !ok {
			return record.Execution{}, invalid.Field("approve", "%q is no node of the plan", name)
		}
	}
	e, lease, err := x.acquire(ctx, plan)
	if err == nil && e.Status == record.Running {
		e, err = newRun(x, plan, e, lease, req.Approved).execute(ctx)
	}
	if err != nil || e.Status == record.Completed {
		return e, err
	}
	errs := []error{ErrFailed}
	for _, r := range e.Nodes {
		if r.Status == record.Failed {
			errs = append(errs, fmt.Errorf("node %s: %s", r.ID, r.Error))
		}
	}
	return e, errors.Join(errs...)
}

// acquire returns the plan's execution: ended, or running and leased to the caller.
func (x *Executor) acquire(ctx context.Context, plan compiler.Plan) (record.Execution, work.Lease, error) {
	body, err := json.Marshal(plan)
	if err != nil {
		return record.Execution{}, work.Lease{}, err
	}
	key := fmt.Sprintf("%x", sha256.Sum256(append(body, x.cfg.Git.Dir()...)))
	for watching := false; ; watching = true {
		e, err := x.cfg.Stores.Executions.Latest(ctx, key)
		switch {
		case err != nil && !errors.Is(err, store.ErrNotFound), watching && e.Status.Ended():
			return e, work.Lease{}, err
		case e.Status != record.Running:
			e.Key = key
			if e, lease, err := x.start(ctx, plan, e); !errors.Is(err, store.ErrConflict) {
				return e, lease, err
			}
			continue
		}
		claims, err := x.keeper.Claim(ctx, work.ClaimRequest{Unit: e.ID})
		if err != nil {
			return e, work.Lease{}, err
		} else if len(claims) > 0 {
			e, err = x.cfg.Stores.Executions.Latest(ctx, key) // The last holder may have written since.
			return e, claims[0].Lease, err
		}
		if !watching {
			event.Emit(ctx, x.cfg.Sink, x.event(e, "plan.waiting", "", "another process holds this plan: waiting until it ends or its lease lapses"))
		}
		if err := clock.Sleep(ctx, x.cfg.Clock, 250*time.Millisecond); err != nil {
			return e, work.Lease{}, err
		}
	}
}

// start creates the execution that follows last, unless that one's result stands.
func (x *Executor) start(ctx context.Context, plan compiler.Plan, last record.Execution) (_ record.Execution, lease work.Lease, err error) {
	now := x.cfg.Clock.Now().UTC()
	e := record.Execution{ID: id.New("plan", now), Key: last.Key, JobID: plan.JobID, Status: record.Running, Criteria: []record.Criterion{}, StartedAt: now}
	var tip string
	if last.Branch != "" {
		if tip, err = x.cfg.Git.Tip(ctx, last.Branch); err != nil || tip != "" && last.Status == record.Completed {
			return last, lease, err
		}
	}
	e.Nodes = pending(plan)
	if tip == "" {
		if e.Branch, e.Base, err = x.newBranch(ctx, plan.JobID+"-"+e.Key[:8]); err != nil {
			return record.Execution{}, lease, err
		}
	} else {
		e.Branch, e.Base = last.Branch, last.Base
		for i, r := range last.Nodes {
			if done(r.Status) {
				e.Nodes[i] = r
			} else if len(r.Conflicts) > 0 && exists(r.Worktree) { // A person may have resolved them.
				r.Status, r.Error, r.Commit, r.Attempts = record.Running, "", "", []record.Attempt{{}}
				e.Nodes[i] = r
			}
		}
	}
	started := x.event(e, "plan.started", "", "on branch "+e.Branch)
	if lease, err = x.cfg.Stores.Executions.Create(ctx, record.Change{Execution: e, Events: []event.Event{started}}, x.keeper.Term()); err != nil {
		return record.Execution{}, lease, fmt.Errorf("store the execution: %w", err)
	}
	event.Emit(ctx, x.cfg.Sink, started)
	return e, lease, nil
}

func pending(plan compiler.Plan) []record.Result {
	results := make([]record.Result, len(plan.Nodes))
	for i, n := range plan.Nodes {
		results[i] = record.Result{ID: n.ID, Status: record.Pending}
	}
	return results
}

// newBranch returns a name that no branch has, and the commit to start it at.
func (x *Executor) newBranch(ctx context.Context, name string) (branch, base string, err error) {
	if base, err = x.cfg.Git.Tip(ctx, ""); err != nil {
		return "", "", err
	} else if base == "" {
		return "", "", fmt.Errorf("%s has no commit to start from: make one first", x.cfg.Git.Dir())
	}
	branch = "steward-plan/" + name
	for n := 2; ; n++ {
		if tip, err := x.cfg.Git.Tip(ctx, branch); err != nil || tip == "" {
			return branch, base, err
		}
		branch = fmt.Sprintf("steward-plan/%s-%d", name, n)
	}
}

// progress is the data of an execution's events.
type progress struct {
	JobID   string `json:"job_id"`
	Node    string `json:"node,omitempty"`
	Message string `json:"message"`
}

func (x *Executor) event(e record.Execution, typ, node, message string) event.Event {
	return event.New(typ, e.ID, x.cfg.Clock.Now(), progress{e.JobID, node, message})
}
