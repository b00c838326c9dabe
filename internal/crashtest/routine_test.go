package crashtest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/task/ledger"
)

const failingRoutine = `---
schema: routine/v1
id: nightly
description: It fails.
schedule: {kind: event, on: night}
target: {tool: pay}
on_failure: {create_work_item: true, fire_event: nightly.failed}
---`

// routineHost dies in its tool or at the event that point names.
func routineHost(w world, point string) steward.Config {
	policy, _ := permission.NewPolicy(permission.Rule{Effect: permission.Allow, Tool: "pay"})
	at := func(here string) {
		if here == point {
			die()
		}
	}
	return steward.Config{
		Stores: w.stores, Policy: policy, Permission: permission.Config{Dir: w.dir},
		Sink:    event.SinkFunc(func(_ context.Context, e event.Event) { at(e.Type) }),
		Routine: routine.Config{Workspaces: []routine.Workspace{{Dir: w.dir, FS: fstest.MapFS{".routines/nightly/ROUTINE.md": {Data: []byte(failingRoutine)}}}}},
		Tools: []tool.Tool{{Spec: tool.Spec{Name: "pay"}, Handler: func(context.Context, tool.Call) (tool.Result, error) {
			defer at("tool")
			return tool.Result{}, errors.Join(w.effect("paid"), errors.New("declined"))
		}}},
	}
}

func routineVictim(ctx context.Context, w world, point string) error {
	s, err := steward.New(routineHost(w, point))
	if err != nil {
		return err
	}
	_, err = s.Routines.Reload(ctx)
	if err = errors.Join(err, s.Routines.Publish(ctx, "night", nil)); err != nil {
		return err
	}
	return s.Run(ctx)
}

func TestKillWhileAFailureIsRouted(t *testing.T) {
	for _, point := range []string{"routine-triggered", "tool", "schedule_fire_ended", "nightly.failed", "ledger_entry_opened"} {
		t.Run(point, func(t *testing.T) {
			w := newWorld(t)
			killed(t, w.start(t, "routine", point))
			cfg := routineHost(w, "")
			cfg.Clock = porttest.NewClock(time.Now().Add(time.Minute))
			s, err := steward.New(cfg)
			require.NoError(t, err)
			require.NoError(t, s.Tick(t.Context()))

			items, err := s.Ledger.List(t.Context(), ledger.Query{})
			require.NoError(t, err)
			require.Len(t, items.Entries, 1)
			assert.NotContains(t, items.Entries[0].Notes, " | ", "it has one note")
			assert.Equal(t, point == "tool", strings.Contains(items.Entries[0].Notes, "interrupted"))
			assert.Len(t, w.effects(), 1)
			events, err := s.Events.Read(t.Context(), event.Query{Types: []string{"routine-triggered", "routine-failed", "nightly.failed"}})
			require.NoError(t, err)
			assert.Len(t, events, 3)
		})
	}
}
