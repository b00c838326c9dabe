package steward

import (
	"context"
	"errors"
	"time"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/id"
	"github.com/steward/steward/port/store"
)

const attendEvery = 15 * time.Second

// Daemons returns the processes that are in [Steward.Run] on this database. One that was killed
// is listed for up to 45 s more. It returns [errors.ErrUnsupported] unless Stores.Health is a [store.Roll].
func (s *Steward) Daemons(ctx context.Context) ([]store.Daemon, error) {
	roll, ok := s.monitor.health.(store.Roll)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	return roll.Daemons(ctx, s.monitor.clock.Now())
}

// attend keeps this process on the roll until stop is called.
func (m *monitor) attend(ctx context.Context) (stop func()) {
	roll, ok := m.health.(store.Roll)
	if !ok {
		return func() {}
	}
	me := m.place
	me.ID = id.New("daemon", m.clock.Now())
	stay := func(ctx context.Context, term time.Duration) {
		now := m.clock.Now()
		me.Until = now.Add(term)
		_ = roll.Attend(ctx, me, now) // Whatever keeps it from writing, the real work reports.
	}

	stay(ctx, 3*attendEvery)
	stopRenewing := durable.Every(ctx, m.clock, attendEvery, func(ctx context.Context) { stay(ctx, 3*attendEvery) })
	return func() {
		stopRenewing()
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if m.health.Present() == nil {
			stay(leaving, 0)
		}
	}
}
