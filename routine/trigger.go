package routine

import (
	"context"
	"fmt"
	"slices"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/scheduler"
)

// Trigger reloads the routine's workspace, fires the routine whatever its
// schedule and even if it is disabled, and returns when the fire ends or waits.
// It needs no running service. dir picks the workspace; empty means the first
// that has the id. A fire that failed is no error of Trigger's.
func (s *Service) Trigger(ctx context.Context, dir, id string) (scheduler.Fire, error) {
	scheduleID, err := s.scheduleToTrigger(ctx, dir, id)
	if err != nil {
		return scheduler.Fire{}, err
	}
	f, err := s.scheduler.Trigger(ctx, scheduler.Trigger{ScheduleID: scheduleID})
	if err != nil {
		return scheduler.Fire{}, err
	}
	return s.scheduler.Await(ctx, f.ID)
}

func (s *Service) scheduleToTrigger(ctx context.Context, dir, id string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var report Report
	for _, w := range s.workspaces {
		if dir != "" && dir != w.Dir {
			continue
		}
		files, err := s.reload(ctx, w, w.walk(), &report)
		if err != nil {
			return "", err
		}
		i := slices.IndexFunc(files, func(f file) bool { return f.err == nil && f.routine.ID == id })
		if i < 0 {
			continue
		} else if files[i].routine.Enabled {
			return w.scheduleID(id), nil
		}
		d, err := w.definition(registration{Routine: files[i].routine, Path: files[i].path}, true)
		if err == nil {
			_, err = s.scheduler.Put(ctx, d)
		}
		return d.ID, err
	}
	err := fmt.Errorf("routine %q: %w", id, store.ErrNotFound)
	if len(report.Errors) > 0 {
		err = fmt.Errorf("%w, unless it is among these bad files:\n%w", err, &invalid.Error{Problems: report.Errors})
	}
	return "", err
}
