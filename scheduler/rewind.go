package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/steward/steward/port/store"
)

// rewind finds the schedules that a clock which was wrongly ahead has left far in
// the future. It looks at the first pass, and whenever the clock has been set back.
func (s *Scheduler) rewind(ctx context.Context) (time.Time, error) {
	now := s.now()
	last := s.lastLook.Load()
	if last == nil || now.Before(last.Add(-s.cfg.Grace)) {
		for _, kind := range s.kinds {
			if err := s.rewindKind(ctx, kind); err != nil {
				return time.Time{}, fmt.Errorf("check schedules against the clock: %w", err)
			}
		}
	}
	s.lastLook.Store(&now)
	return time.Time{}, nil
}

func (s *Scheduler) rewindKind(ctx context.Context, kind string) error {
	var ahead []string
	for sc, err := range store.All(ctx, func(ctx context.Context, p store.Paging) (store.Page[Schedule], error) {
		return s.List(ctx, Query{Kind: kind, Paging: p})
	}) {
		if err != nil {
			return err
		}
		if _, is := sc.rewound(s.now(), s.cfg.Grace); is {
			ahead = append(ahead, sc.ID)
		}
	}

	_, err := s.change(ctx, ahead, func(_ int, sc *Schedule, now time.Time) (string, error) {
		next, is := sc.rewound(now, s.cfg.Grace)
		if !is {
			return "", nil
		}
		*sc = next
		return EventSaved, nil
	})
	return err
}

// rewound returns a schedule as it stands by the present clock, and whether it
// would otherwise pass over a time. It may pass over the last that it fired, so
// that a small correction repeats nothing.
func (sc Schedule) rewound(now time.Time, grace time.Duration) (Schedule, bool) {
	if sc.usable(sc.ID) != nil || sc.Paused || sc.Suspended != "" || sc.When.OnDemand {
		return sc, false
	}
	// Other machines' clocks may be a little ahead, and be right.
	soon := now.Add(grace)
	if sc.Since.After(soon) {
		sc.Since = now
	}
	series, err := sc.When.series(sc.Since)
	if err != nil {
		return sc, false
	}
	next, ok := series(soon)
	if !ok || next.Equal(sc.LastAt) || !sc.NextAt.IsZero() && !next.Before(sc.NextAt) {
		return sc, false
	}

	sc.NextAt, _ = series(now)
	sc.RestUntil = time.Time{}
	if sc.LastAt.After(now) {
		sc.Ahead, sc.LastAt = sc.LastAt, time.Time{}
	}
	return sc, true
}
