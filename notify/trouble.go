package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/steward/steward/port/event"
)

// repeatAfter is how long further failures of a thing are only counted.
const repeatAfter = 24 * time.Hour

// troubles are those that a batch's notices name, as they stand after the notices so far.
type troubles struct {
	open    map[string]Trouble
	changed map[string]bool
}

func (s *Service) openTroubles(ctx context.Context, notices []sourced) (troubles, error) {
	t := troubles{open: map[string]Trouble{}, changed: map[string]bool{}}
	names := map[string]bool{}
	for _, n := range notices {
		if n.Trouble != "" {
			names[n.Trouble] = true
		}
	}
	if len(names) == 0 {
		return t, nil
	}

	stored, err := s.cfg.Stores.Intake.Troubles(ctx, slices.Collect(maps.Keys(names)))
	maps.Copy(t.open, stored)
	return t, err
}

func (t troubles) isOpen(n Notice) bool {
	trouble, ok := t.open[n.Trouble]
	return ok && trouble.Cause == n.Cause
}

// gather counts a failure or ends a trouble, and returns what is told and to which of the channels.
func (t troubles) gather(n Notice, channels []string) (string, []string) {
	trouble, repeated := t.open[n.Trouble]
	t.changed[n.Trouble] = true

	if n.Type == Recovery {
		delete(t.open, n.Trouble)
		if n.Text == "" {
			return "", nil
		}
		return n.Text + "\n" + trouble.tally("It had"), trouble.Channels
	}

	if !repeated {
		trouble = Trouble{Name: n.Trouble, Owner: n.Owner, TaskID: n.TaskID, Since: n.Time}
	}
	trouble.Count++
	trouble.Cause = n.Cause

	if repeated && n.Time.Sub(trouble.ToldAt) < repeatAfter {
		// A channel that has been added since has yet to hear of it.
		channels = slices.DeleteFunc(channels, func(name string) bool { return slices.Contains(trouble.Channels, name) })
	} else {
		trouble.ToldAt = n.Time
	}
	trouble.Channels = unique(slices.Concat(trouble.Channels, channels))
	t.open[n.Trouble] = trouble

	if repeated {
		return n.Text + "\n" + trouble.tally("It has"), channels
	}
	return n.Text, channels
}

func (t Trouble) tally(subject string) string {
	since := t.Since.UTC().Format("2006-01-02 15:04 UTC")
	if t.Count == 1 {
		return fmt.Sprintf("%s failed once, at %s.", subject, since)
	}
	return fmt.Sprintf("%s failed %d times since %s.", subject, t.Count, since)
}

func (t troubles) changes() (open []Trouble, mended []string) {
	for _, name := range slices.Sorted(maps.Keys(t.changed)) {
		if trouble, ok := t.open[name]; ok {
			open = append(open, trouble)
		} else {
			mended = append(mended, name)
		}
	}
	return open, mended
}

// tellOfDelivery tells the other alert channels of one that fails, or works again.
// Gathering keeps two dead channels from telling each other for ever.
func (s *Service) tellOfDelivery(_ context.Context, e event.Event) ([]Notice, error) {
	var data DeliveryEvent
	if json.Unmarshal(e.Data, &data) != nil || data.Channel == "" {
		return nil, nil //nolint:nilerr // A routine has taken the type for an event of its own.
	}

	n := Notice{Trouble: "channel:" + data.Channel}
	if data.Status == Delivered {
		n.Type, n.Title = Recovery, "Channel "+data.Channel+" works again"
		n.Text = n.Title + "."
		return []Notice{n}, nil
	}

	n.Type, n.Title = Failure, "A delivery to channel "+data.Channel+" failed"
	n.Text = n.Title + "."
	if e.Owner == "" { // A service may quote the message that it refuses.
		n.Text = n.Title + ": " + data.Error
	}
	n.Text += "\nSend it again with: steward delivery retry " + e.Subject
	n.To = slices.DeleteFunc(slices.Clone(s.cfg.Alerts), func(name string) bool { return name == data.Channel })
	return []Notice{n}, nil
}
