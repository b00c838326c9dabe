package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/task"
)

// narrator is an event.Sink that tells what happens, until enough fires have
// ended. The fires do not overlap, so it needs no lock.
type narrator struct {
	out       io.Writer
	tasks     *task.Service
	firesLeft int
	done      func()
	err       error
}

func (n *narrator) Emit(ctx context.Context, e event.Event) {
	switch e.Type {
	case "routine-triggered":
		fmt.Fprintf(n.out, "\nThe routine %q fires, and runs its task.\n", e.Subject)
	case task.NoticeResult:
		if call := data[task.CallEvent](e); !strings.HasPrefix(call.Error, "permission denied") {
			fmt.Fprintf(n.out, "  allowed   %s %s\n", call.Tool, call.Input)
		} else {
			fmt.Fprintf(n.out, "  denied    %s %s\n", call.Tool, call.Input)
		}
	case task.EventRunCompleted:
		run, err := n.tasks.GetRun(ctx, data[task.RunEvent](e).RunID)
		if run.Error != "" {
			err = errors.New(run.Error)
		}
		n.err = errors.Join(n.err, err)
		for line := range strings.Lines(run.Recalled) {
			if memory, ok := strings.CutPrefix(line, "- "); ok {
				fmt.Fprintf(n.out, "  recalled  %q\n", strings.TrimSpace(memory))
			}
		}
		fmt.Fprintf(n.out, "  answered  %q\n", run.Output)
	case "routine-completed":
		n.ended("The fire has completed.")
	case "routine-failed":
		n.ended(fmt.Sprintf("The fire is marked as failed, so that nobody overlooks this: %q", data[routine.Outcome](e).Error))
	}
}

func (n *narrator) ended(how string) {
	fmt.Fprintln(n.out, how)
	if n.firesLeft--; n.firesLeft == 0 {
		n.done()
	}
}

func data[T any](e event.Event) (v T) {
	_ = json.Unmarshal(e.Data, &v) // Each type of event has one type of data.
	return v
}
