package river

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/steward/steward/port/work"
)

// job delivers a fire for one spell of being ready. It is stored, so its fields keep their names.
type job struct {
	Unit   string `json:"unit"`
	Claims int64  `json:"claims"`
	After  int64  `json:"after,omitempty"` // The job that it replaces, which a process took and never acted on.
}

func (job) Kind() string { return "steward_fire" }

var notWord = regexp.MustCompile(`[^a-z0-9]+`)

// queueOf returns the queue of a kind of unit. Each has its own, since processes
// differ in the kinds that they handle. The hash keeps apart what the name runs together.
func queueOf(kind string) string {
	name := notWord.ReplaceAllString(strings.ToLower(kind), "_")
	sum := sha256.Sum256([]byte(kind))
	return fmt.Sprintf("%s_%x", strings.TrimRight("steward_"+strings.TrimLeft(name[:min(len(name), 40)], "_"), "_"), sum[:5])
}

// inserter is the part of a River client that does not depend on its driver.
type inserter interface {
	InsertMany(ctx context.Context, params []river.InsertManyParams) ([]*rivertype.JobInsertResult, error)
}

// unfinished are the states in which a job keeps an equal one from being inserted.
var unfinished = []rivertype.JobState{
	rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled,
}

// Send implements [work.Courier].
func (c *Courier) Send(ctx context.Context, req work.SendRequest) error {
	options := map[string]*river.InsertOpts{}
	jobs := make([]river.InsertManyParams, len(req.Offers))
	for i, o := range req.Offers {
		if options[o.Kind] == nil {
			options[o.Kind] = &river.InsertOpts{Queue: queueOf(o.Kind), UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: unfinished}}
		}
		jobs[i] = river.InsertManyParams{Args: job{Unit: o.Unit, Claims: o.Claims}, InsertOpts: options[o.Kind]}
	}
	for len(jobs) > 0 {
		results, err := c.inserter.InsertMany(ctx, jobs)
		if err != nil {
			return fmt.Errorf("insert River jobs: %w", err)
		}
		// A unit is offered only while it is unclaimed. If its job has long been
		// running all the same, the process died in between, and River would wait hours to find that out.
		var replacements []river.InsertManyParams
		for i, r := range results {
			if old := r.Job; r.UniqueSkippedAsDuplicate && old.State == rivertype.JobStateRunning && time.Since(*old.AttemptedAt) > req.Stale {
				args, _ := jobs[i].Args.(job)
				args.After = old.ID
				replacements = append(replacements, river.InsertManyParams{Args: args, InsertOpts: jobs[i].InsertOpts})
			}
		}
		jobs = replacements
	}
	return nil
}

// worker hands jobs to the receiver of their queue.
type worker struct {
	river.WorkerDefaults[job]
	receivers sync.Map // Of work.Receiver, by queue.
}

// Timeout is past that of most fires. River rescues no job that has none, and so
// would keep those of dead processes for ever. A fire that lasts longer goes on without its job.
func (*worker) Timeout(*river.Job[job]) time.Duration { return 2 * time.Hour }

func (w *worker) Work(ctx context.Context, j *river.Job[job]) error {
	found, _ := w.receivers.Load(j.Queue)
	r, ok := found.(work.Receiver)
	if !ok { // The host works this queue by name, and its scheduler is not running.
		return river.JobSnooze(time.Second)
	}
	if err := r.Work(ctx, j.Args.Unit); !errors.Is(err, work.ErrBusy) {
		return err
	}
	return river.JobSnooze(0)
}
