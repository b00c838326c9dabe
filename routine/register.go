package routine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/scheduler"
)

// registration is the payload of a routine's schedule, and so of each of its
// fires: a fire runs the routine as it stood when the fire was made.
type registration struct {
	Routine Routine `json:"routine"`
	Path    string  `json:"path"`
	// Listening is since when the routine has wanted the events that it wants now.
	Listening time.Time `json:"listening,omitzero"`
	Suspended bool      `json:"suspended,omitempty"` // Its file has become invalid.
}

// deaf reports whether no event fires the routine.
func (r registration) deaf() bool { return r.Suspended || r.Routine.Schedule.On == "" }

// manualSuffix marks the schedule that holds the manual fires of a disabled routine.
const manualSuffix = ":manual"

func (w *workspace) definition(reg registration, manual bool) (scheduler.Definition, error) {
	r := reg.Routine
	payload, err := jsonx.Marshal(reg)
	d := scheduler.Definition{
		ID: w.scheduleID(r.ID), Description: "Routine " + r.ID,
		Job:  scheduler.Job{Kind: w.kind(), Payload: payload, Timeout: r.Timeout},
		When: r.Schedule.When, CatchUp: r.Schedule.CatchUp, Overlap: r.Overlap, Retry: r.Retry, Keep: r.History,
	}
	if manual {
		d.ID += manualSuffix
	}
	if manual || reg.Suspended {
		d.When = scheduler.When{OnDemand: true}
	}
	return d, err
}

// Report says what a reload found. Its lists hold ids.
type Report struct {
	Registered []string          `json:"registered"` // Every routine that can now fire, changed or not.
	Skipped    []string          `json:"skipped"`    // Those that are disabled.
	Removed    []string          `json:"removed"`    // Those that lost their schedule and history, being gone or disabled.
	Suspended  []string          `json:"suspended"`  // Those whose file has become invalid. They keep their history.
	Errors     []invalid.Problem `json:"errors"`
	Warnings   []invalid.Problem `json:"warnings"`
}

// Reload brings the schedules in line with the files. It writes nothing for an
// unchanged routine, and leaves alone those in a folder that it cannot read. A
// bad file is in the report, and stops no other; the error is a store's.
func (s *Service) Reload(ctx context.Context) (Report, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	none, noProblems := []string{}, []invalid.Problem{}
	report := Report{none, none, none, none, noProblems, noProblems}
	var errs []error
	for _, w := range s.workspaces {
		_, err := s.reload(ctx, w, w.walk(), &report)
		errs = append(errs, err)
	}
	return report, errors.Join(errs...)
}

// reloadChanged reloads the workspaces whose files have changed, and logs the outcome.
func (s *Service) reloadChanged(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.workspaces {
		files := w.walk()
		if fingerprint(files) == w.files {
			continue
		}
		var report Report
		if _, err := s.reload(ctx, w, files, &report); err != nil {
			return err
		}
		for _, p := range report.Errors {
			s.cfg.Logger.ErrorContext(ctx, "bad routine", "problem", p.String())
		}
		s.cfg.Logger.InfoContext(ctx, "routines loaded", "workspace", w.Dir, "registered", len(report.Registered),
			"disabled", len(report.Skipped), "removed", report.Removed, "suspended", report.Suspended)
	}
	return nil
}

// stored is a schedule of a workspace's, with its payload read.
type stored struct {
	scheduler.Schedule
	registration
}

func (s *Service) stored(ctx context.Context, w *workspace) (map[string]stored, error) {
	found := map[string]stored{}
	for sc, err := range store.All(ctx, func(ctx context.Context, p store.Paging) (store.Page[scheduler.Schedule], error) {
		return s.scheduler.List(ctx, scheduler.Query{Kind: w.kind(), Paging: p})
	}) {
		if err != nil {
			return nil, err
		}
		var reg registration
		_ = json.Unmarshal(sc.Job.Payload, &reg) // A damaged one is replaced or removed.
		found[sc.ID] = stored{sc, reg}
	}
	return found, nil
}

// reload registers the files of one workspace, and returns them read. The caller holds s.mu.
func (s *Service) reload(ctx context.Context, w *workspace, files []file, report *Report) ([]file, error) {
	seen := fingerprint(files)
	old, err := s.stored(ctx, w)
	if err != nil {
		return nil, err
	}
	var wanted []registration
	var bad []file
	keep := map[string]bool{}
	for i := range w.read(files) {
		f := &files[i]
		id := w.scheduleID(f.routine.ID)
		if f.err == nil && f.routine.Enabled {
			f.err = s.checkTimes(f.routine, old[id])
		}
		report.Warnings = append(report.Warnings, f.warnings...)
		switch {
		case f.err != nil:
			bad, report.Errors = append(bad, *f), append(report.Errors, w.problems(*f)...)
			continue
		case f.routine.Enabled:
			wanted, keep[id] = append(wanted, s.registration(*f, old[id].registration)), true
			report.Registered = append(report.Registered, f.routine.ID)
		default:
			report.Skipped = append(report.Skipped, f.routine.ID)
		}
		keep[id+manualSuffix] = true
	}

	var gone []string
	var untouched []registration
	var events []event.Event
	for id, o := range old {
		i := slices.IndexFunc(bad, func(f file) bool { return f.covers(o.Path) })
		switch manual := strings.HasSuffix(id, manualSuffix); {
		case keep[id], i >= 0 && manual:
		case i < 0:
			if gone = append(gone, id); !manual {
				report.Removed = append(report.Removed, o.Routine.ID)
			}
		case bad[i].unreadable:
			untouched = append(untouched, o.registration)
		default:
			if !o.Suspended {
				events = append(events, event.New(EventSuspended, o.Routine.ID, s.now(), Outcome{RoutineID: o.Routine.ID, Error: bad[i].err.Error()}))
			}
			o.Suspended = true
			wanted, report.Suspended = append(wanted, o.registration), append(report.Suspended, o.Routine.ID)
		}
	}
	slices.Sort(report.Removed)
	slices.Sort(report.Suspended)
	if err := s.apply(ctx, w, wanted, gone, events); err != nil {
		return nil, fmt.Errorf("register the routines of %s: %w", w.Dir, err)
	}
	w.files, w.listeners = seen, slices.DeleteFunc(append(wanted, untouched...), registration.deaf)
	return files, nil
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
	reg := registration{Routine: f.routine, Path: f.path}
	if now, was := f.routine.Schedule, old.Routine.Schedule; now.On != "" {
		if reg.Listening = old.Listening; old.Suspended || now.On != was.On || !bytes.Equal(now.Filter, was.Filter) {
			reg.Listening = s.now().Truncate(time.Millisecond)
		}
	}
	return reg
}

func (s *Service) apply(ctx context.Context, w *workspace, wanted []registration, gone []string, events []event.Event) (err error) {
	defs := make([]scheduler.Definition, len(wanted))
	for i, reg := range wanted {
		if defs[i], err = w.definition(reg, false); err != nil {
			return err
		}
	}
	if _, err := s.scheduler.PutAll(ctx, defs); err != nil {
		return err
	}
	for _, id := range gone {
		if err := s.scheduler.Delete(ctx, id); err != nil && !errors.Is(err, store.ErrNotFound) { // Another process may have got there first.
			return err
		}
	}
	return s.emit(ctx, events...)
}
