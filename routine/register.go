package routine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/scheduler"
)

// Report says what a reload found. Its lists hold ids.
type Report struct {
	Registered []string `json:"registered"` // Every routine that can now fire, changed or not.
	Skipped    []string `json:"skipped"`    // Those that are disabled.
	// Removed lists those that have just stopped firing, being gone or disabled.
	// They keep their history, and work that is under way goes on.
	Removed   []string          `json:"removed"`
	Suspended []string          `json:"suspended"` // Those whose file has become invalid, of which the same holds.
	Errors    []invalid.Problem `json:"errors"`
	Warnings  []invalid.Problem `json:"warnings"`
}

// Reload brings the schedules in line with the files. It deletes nothing, writes
// nothing for an unchanged routine, and leaves alone those in a folder that it
// cannot read. A bad file is in the report, and stops no other; the error is a store's.
func (s *Service) Reload(ctx context.Context) (Report, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	none, noProblems := []string{}, []invalid.Problem{}
	report := Report{none, none, none, none, noProblems, noProblems}
	var errs []error
	for _, w := range s.workspaces {
		errs = append(errs, s.reload(ctx, w, w.walk(), &report))
	}
	return report, errors.Join(errs...)
}

// reloadChanged reloads the workspaces whose files have changed, and logs the
// outcome. In the others it puts back what another process has undone.
func (s *Service) reloadChanged(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	scanned := 0
	defer func() { s.scanned.Store(int64(scanned)) }()
	for _, w := range s.workspaces {
		files := w.walk()
		scanned += len(files)
		if fingerprint(files) == w.files {
			if err := s.restore(ctx, w, files); err != nil {
				return err
			}
			continue
		}

		var report Report
		if err := s.reload(ctx, w, files, &report); err != nil {
			return err
		}
		for _, p := range report.Errors {
			s.cfg.Logger.ErrorContext(ctx, "bad routine", "problem", p.String())
		}
		s.cfg.Logger.InfoContext(ctx, "routines loaded", "workspace", w.Dir, "registered", len(report.Registered),
			"disabled", len(report.Skipped), "stopped", report.Removed, "suspended", report.Suspended)
	}
	return nil
}

// reload registers the files of one workspace. The caller holds s.mu.
func (s *Service) reload(ctx context.Context, w *workspace, files []file, report *Report) error {
	seen := fingerprint(files)
	c, err := s.newChanges(ctx, w, report)
	if err != nil {
		return err
	}

	var bad []file
	present := map[string]bool{}
	for _, f := range w.read(files) {
		if f.err == nil {
			f.err = c.register(f)
		}
		report.Warnings = append(report.Warnings, f.warnings...)
		if f.err != nil {
			bad = append(bad, f)
			report.Errors = append(report.Errors, w.problems(f)...)
			continue
		}
		present[w.scheduleID(f.routine.ID)] = true
	}
	for _, id := range slices.Sorted(maps.Keys(c.old)) {
		if !present[id] && !strings.HasSuffix(id, manualSuffix) {
			c.suspend(c.old[id], bad)
		}
	}

	if err := c.apply(ctx); err != nil {
		return fmt.Errorf("register the routines of %s: %w", w.Dir, err)
	}
	w.files = seen
	return nil
}

// restore registers again the routines that a process with older files has
// suspended or replaced. It suspends none itself, so two never take turns.
func (s *Service) restore(ctx context.Context, w *workspace, files []file) error {
	head, err := s.cfg.Stores.Events.Last(ctx)
	if err != nil || head <= w.compared {
		return err
	}
	changed, err := s.rescheduled(ctx, w, w.compared)
	if err != nil {
		return err
	}
	if !changed {
		w.compared = head
		return nil
	}

	c, err := s.newChanges(ctx, w, new(Report))
	if err != nil {
		return err
	}
	for _, f := range w.read(files) {
		old := c.old[w.scheduleID(f.routine.ID)]
		if f.err == nil && (old.Definition.Suspended == fileGone || old.Modified.Before(f.modified())) {
			_ = c.register(f) // The last reload reported what is wrong with it.
		}
	}
	return c.apply(ctx)
}

// changes is what one scan does to a workspace's schedules.
type changes struct {
	*Service
	w      *workspace
	head   int64 // The last event before old was read.
	old    map[string]stored
	report *Report

	defs   []scheduler.Definition
	events []event.Event
}

func (s *Service) newChanges(ctx context.Context, w *workspace, report *Report) (*changes, error) {
	head, err := s.cfg.Stores.Events.Last(ctx)
	if err != nil {
		return nil, err
	}
	old, err := s.stored(ctx, w)
	return &changes{Service: s, w: w, head: head, old: old, report: report}, err
}

// register takes in a valid file. A disabled routine keeps a schedule that it has, and gets none.
func (c *changes) register(f file) error {
	r := f.routine
	old, known := c.old[c.w.scheduleID(r.ID)]
	if c.w.stale(f, old.registration) {
		c.report.Warnings = append(c.report.Warnings, invalid.Problem{
			File: c.w.name(f.path), Message: "is older than the copy that another process of this workspace has registered, which stays: update it, or touch it",
		})
		return nil
	}

	if r.Enabled {
		if err := c.checkTimes(r, old); err != nil {
			return err
		}
		c.report.Registered = append(c.report.Registered, r.ID)
	} else {
		c.report.Skipped = append(c.report.Skipped, r.ID)
		if !known {
			return nil
		}
		if old.Routine.Enabled {
			c.report.Removed = append(c.report.Removed, r.ID)
		}
	}
	d, err := c.w.definition(c.registration(f, old.registration))
	c.defs = append(c.defs, d)
	return err
}

// suspend stops a routine whose file is gone or is among the bad ones.
func (c *changes) suspend(old stored, bad []file) {
	id, d := old.Routine.ID, old.Definition
	i := slices.IndexFunc(bad, func(f file) bool { return f.covers(old.Path) })
	switch {
	case old.Error != "", i >= 0 && bad[i].unreadable:
		return
	case i < 0:
		d.Suspended = fileGone
	default:
		d.Suspended = fileInvalid
		c.report.Suspended = append(c.report.Suspended, id)
	}
	if d.Suspended == old.Definition.Suspended {
		return
	}

	c.defs = append(c.defs, d)
	if i < 0 {
		c.report.Removed = append(c.report.Removed, id)
	} else {
		c.events = append(c.events, event.New(EventSuspended, id, c.now(), Outcome{RoutineID: id, Error: bad[i].err.Error()}))
	}
}

func (c *changes) apply(ctx context.Context) error {
	if err := c.startWatching(ctx, c.w); err != nil {
		return err
	}
	for _, d := range c.defs {
		if err := c.keepEvents(ctx, c.w, c.old[d.ID], d.Suspended != ""); err != nil {
			return err
		}
	}
	if _, err := c.scheduler.PutAll(ctx, c.defs); err != nil {
		return err
	}

	for _, d := range c.defs {
		c.old[d.ID] = decode(scheduler.Schedule{Definition: d})
	}
	c.w.listeners, c.w.compared = listening(c.old), c.head
	return c.emit(ctx, c.events...)
}

// stale reports whether a file is an older copy than the one that is registered.
// Only a named workspace has several copies.
func (w *workspace) stale(f file, old registration) bool {
	return w.Name != "" && f.modified().Before(old.Modified) && !jsonx.Equal(f.routine, old.Routine)
}

// checkTimes refuses a new rule that has no time left, as the scheduler would the whole batch.
func (s *Service) checkTimes(r Routine, old stored) error {
	when := r.Schedule.When
	if when.RRule == "" || jsonx.Equal(when, old.When) {
		return nil
	}
	next, err := when.Next(s.now(), 1)
	if err == nil && len(next) == 0 {
		return invalid.Field("schedule.rrule", "never fires: it has no time left")
	}
	return err
}

func (s *Service) registration(f file, old registration) registration {
	reg := registration{Routine: f.routine, Path: f.path, Modified: f.modified()}
	if jsonx.Equal(f.routine, old.Routine) { // Touching a file is no change.
		reg.Modified = old.Modified
	}

	now, was := f.routine.Schedule, old.Routine.Schedule
	switch {
	case reg.deaf():
	case old.deaf() || now.On != was.On || !sameFilter(now.Filter, was.Filter):
		reg.Listening = s.now().Truncate(time.Millisecond)
	default:
		reg.Listening = old.Listening
	}
	return reg
}

func sameFilter(a, b json.RawMessage) bool { return bytes.Equal(a, b) || jsonx.Equal(a, b) }
