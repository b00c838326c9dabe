package routine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/task"
)

// Why a routine's schedule is suspended. These are stored.
const (
	fileGone    = "its file is gone"
	fileInvalid = "its file is invalid"
)

// manualSuffix marks the schedule that holds the manual fires of a file which is
// not the registered routine, being disabled or an older copy.
const manualSuffix = ":manual"

// registration is the payload of a routine's schedule, and so of each of its
// fires: a fire runs the routine as it stood when the fire was made.
type registration struct {
	Routine  Routine   `json:"routine"`
	Path     string    `json:"path"`
	Modified time.Time `json:"modified,omitzero"` // When its file last said something else.
	// Listening is since when the routine has wanted the events that it wants now.
	Listening time.Time `json:"listening,omitzero"`
	Suspended bool      `json:"suspended,omitempty"` // How format 1 marks an invalid file.
}

// deaf reports whether no event fires the routine.
func (r registration) deaf() bool {
	return r.Suspended || !r.Routine.Enabled || r.Routine.Schedule.On == ""
}

func (w *workspace) definition(reg registration) (scheduler.Definition, error) {
	r := reg.Routine
	payload, err := jsonx.Marshal(reg)
	d := scheduler.Definition{
		ID: w.scheduleID(r.ID), Description: "Routine " + r.ID,
		Job:  scheduler.Job{Kind: w.kind(), Payload: payload, Timeout: r.timeLimit()},
		When: r.Schedule.When, CatchUp: r.Schedule.CatchUp, Overlap: r.Overlap, Retry: r.Retry, Keep: r.History,
	}
	if r.Schedule.On != "" { // Each event is a piece of work, which no other stands for.
		d.Overlap = cmp.Or(d.Overlap, scheduler.OverlapQueue)
	}
	if !r.Enabled {
		d.When = scheduler.When{OnDemand: true}
	}
	return d, err
}

// timeLimit returns the [scheduler.Job.Timeout] of the routine. Where it states
// none, the default must not cut short a target that has a limit of its own.
func (r Routine) timeLimit() time.Duration {
	var command struct{ TimeoutMs int64 }
	_ = json.Unmarshal(r.Target.Inputs, &command) // Most have no such input.
	switch {
	case r.Timeout > 0:
		return r.Timeout
	case r.Target.Workflow != nil, r.Target.Agent != nil, r.Target.Tool == task.ToolName:
		return -1
	case command.TimeoutMs > 0:
		return time.Hour + time.Duration(command.TimeoutMs)*time.Millisecond
	}
	return 0
}

// stored is a schedule of a workspace's, with its payload read.
type stored struct {
	scheduler.Schedule
	registration
}

func decode(sc scheduler.Schedule) stored {
	var reg registration
	_ = json.Unmarshal(sc.Job.Payload, &reg) // A damaged one is replaced.
	return stored{sc, reg}
}

func (s *Service) stored(ctx context.Context, w *workspace) (map[string]stored, error) {
	found := map[string]stored{}
	for sc, err := range store.All(ctx, func(ctx context.Context, p store.Paging) (store.Page[scheduler.Schedule], error) {
		return s.scheduler.List(ctx, scheduler.Query{Kind: w.kind(), Paging: p})
	}) {
		if err != nil {
			return nil, err
		}
		found[sc.ID] = decode(sc)
	}
	return found, nil
}

// listening returns the routines that events fire now.
func listening(all map[string]stored) (listeners []registration) {
	for _, id := range slices.Sorted(maps.Keys(all)) {
		sc := all[id]
		if !sc.deaf() && sc.Definition.Suspended == "" && !strings.HasSuffix(id, manualSuffix) {
			listeners = append(listeners, sc.registration)
		}
	}
	return listeners
}

// Prune removes, with their history, the routines whose file has been gone since
// before r.Before and that have no fire unfinished. It counts them.
func (s *Service) Prune(ctx context.Context, r store.Retention) (n int, _ error) {
	for _, w := range s.workspaces {
		all, err := s.stored(ctx, w)
		if err != nil {
			return n, err
		}
		for id, sc := range all {
			if sc.Definition.Suspended != fileGone || !sc.SuspendedAt.Before(r.Before) {
				continue
			}
			ids := []string{id}
			if _, ok := all[id+manualSuffix]; ok {
				ids = append(ids, id+manualSuffix)
			}
			unfinished, err := s.cfg.Stores.Scheduler.Fires.Unfinished(ctx, ids)
			if err == nil && unfinished[id]+unfinished[id+manualSuffix] == 0 {
				err = s.scheduler.Delete(ctx, ids...)
				n++
			}
			if err != nil && !errors.Is(err, store.ErrNotFound) { // Another process may have got there first.
				return n, err
			}
		}
	}
	return n, nil
}
