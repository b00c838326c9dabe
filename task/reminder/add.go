package reminder

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/internal/timetext"
	"github.com/steward/steward/internal/zone"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/scheduler"
)

type addInput struct {
	At   string `json:"at,omitempty" jsonschema:"Once, at a date and time in the zone, such as 2026-03-02 09:00."`
	In   string `json:"in,omitempty" jsonschema:"Once, this long from now, such as 20m, 1h30m or 3d."`
	Cron string `json:"cron,omitempty" jsonschema:"Repeatedly, by five fields. Every Monday at 9 is: 0 9 * * MON"`
	Zone string `json:"zone,omitempty" jsonschema:"The user's IANA time zone, such as Europe/Berlin. Leave it out if you do not know it."`

	Message string         `json:"message,omitempty" jsonschema:"Text that is sent to the user as it is."`
	Task    string         `json:"task,omitempty" jsonschema:"The id of a stored task, whose answer is sent."`
	Inputs  map[string]any `json:"inputs,omitempty" jsonschema:"That task's inputs."`
	Prompt  string         `json:"prompt,omitempty" jsonschema:"Instructions for a model, whose answer is sent. It will not see this conversation."`
}

const (
	idPrefix     = "sched_" // Of the schedules that the tools have made.
	maxTextBytes = 16 << 10
)

func (s *Service) add(ctx context.Context, in addInput) (shown, error) {
	m, err := s.makerOf(ctx)
	if err != nil {
		return shown{}, err
	}
	s.adding.Lock()
	defer s.adding.Unlock()

	d := scheduler.Definition{ID: m.newID(), Description: runes.Line(cmp.Or(in.Message, in.Prompt, "Run task "+in.Task), 500)}
	if sc, err := s.cfg.Scheduler.Get(ctx, d.ID); !errors.Is(err, store.ErrNotFound) {
		return show(sc), err // The call was made before a crash.
	}

	d.When, err = s.when(ctx, m.Owner, in)
	if err != nil {
		return shown{}, err
	}
	d.Job, err = s.job(ctx, m, in)
	if err != nil {
		return shown{}, err
	}
	if err := s.makeRoom(ctx, m.Owner); err != nil {
		return shown{}, err
	}

	sc, err := s.cfg.Scheduler.Put(ctx, d)
	return show(sc), err
}

// newID is the same for a run's call that is repeated. The ids of a host's own calls may recur by chance.
func (m maker) newID() string {
	seed := rand.Text()
	if m.RunID != "" && m.ID != "" {
		seed = fmt.Sprintf("%q", []string{m.Owner, m.RunID, m.ID, string(m.Input)})
	}
	return fmt.Sprintf("%s%.10x", idPrefix, sha256.Sum256([]byte(seed)))
}

func given(values ...string) int {
	return len(slices.DeleteFunc(values, func(v string) bool { return strings.TrimSpace(v) == "" }))
}

var errNoZone = invalid.Field("zone", "is needed, and is not known for this user: give it, or ask them")

func (s *Service) when(ctx context.Context, owner string, in addInput) (scheduler.When, error) {
	if given(in.At, in.In, in.Cron) != 1 {
		return scheduler.When{}, invalid.Field("", "give exactly one of at, in and cron")
	}
	now := s.cfg.Clock.Now()
	if in.In != "" {
		wait, err := timetext.Duration(in.In)
		if err != nil || wait <= 0 {
			return scheduler.When{}, invalid.Field("in", "must be a duration such as 20m, 1h30m or 3d")
		}
		return scheduler.When{At: now.Add(wait).UTC()}, nil
	}

	name := cmp.Or(in.Zone, s.zoneOf(ctx, owner))
	if in.Cron != "" {
		when := scheduler.When{Cron: in.Cron, Zone: name}
		if name == "" {
			return when, errNoZone
		}
		return when, s.checkRate(when, now)
	}

	at, err := readTime(in.At, name)
	if err == nil && !at.After(now) {
		err = invalid.Field("at", "has passed: it is now %s", now.In(at.Location()).Format("Monday 2006-01-02 15:04 -07:00"))
	}
	return scheduler.When{At: at}, err
}

func (s *Service) zoneOf(ctx context.Context, owner string) string {
	if s.cfg.Zone != nil && s.cfg.Zone(owner) != "" {
		return s.cfg.Zone(owner)
	}
	if ofRun := zone.From(ctx); ofRun != nil {
		return ofRun.String()
	}
	return ""
}

func readTime(text, zoneName string) (time.Time, error) {
	if !strings.Contains(text, ":") {
		return time.Time{}, invalid.Field("at", "must be a date with a time of day, such as 2026-03-02 09:00")
	}
	location, err := zone.Load(zoneName)
	if err != nil {
		return time.Time{}, invalid.Field("zone", "%v", err)
	}
	at, err := timetext.Time(text, location)
	if err != nil {
		return at, invalid.Field("at", "%v", err)
	}
	if _, err := timetext.Time(text, nil); err != nil && zoneName == "" { // It has no offset of its own.
		return at, errNoZone
	}
	return at, nil
}

// checkRate looks at more times than a day can hold, since each day of a cron has the same.
func (s *Service) checkRate(when scheduler.When, now time.Time) error {
	times, err := when.Next(now, min(int(25*time.Hour/s.cfg.MinInterval), 1500)+8)
	if err != nil {
		return err
	}
	for i := 1; i < len(times); i++ {
		if gap := times[i].Sub(times[i-1]); gap < s.cfg.MinInterval {
			return invalid.Field("cron", "has times %v apart, and the limit is one every %v", gap, s.cfg.MinInterval)
		}
	}
	return nil
}

func (s *Service) job(ctx context.Context, m maker, in addInput) (scheduler.Job, error) {
	switch {
	case given(in.Message, in.Task, in.Prompt) != 1:
		return scheduler.Job{}, invalid.Field("", "give exactly one of message, task and prompt")
	case len(in.Inputs) > 0 && in.Task == "":
		return scheduler.Job{}, invalid.Field("inputs", "are only for a task")
	case len(m.Input) > maxTextBytes:
		return scheduler.Job{}, invalid.Field("", "is larger than the limit of %d KiB", maxTextBytes>>10)
	}

	p := payload{Text: in.Message, Deliver: m.deliver}
	channels := s.cfg.Notify.Reach(p.notice(m.Owner))
	if in.Task != "" {
		return s.taskJob(ctx, m, channels)
	}
	if len(channels) == 0 || !s.cfg.Notify.Active() {
		return scheduler.Job{}, errors.New("nothing was scheduled, since no channel is configured that reaches this user")
	}
	if in.Prompt != "" {
		return s.promptJob(ctx, m, in.Prompt, channels)
	}

	data, err := jsonx.Marshal(p)
	return scheduler.Job{Kind: jobKind, Payload: data, Scope: m.Scope, Owner: m.Owner}, err
}

// makeRoom holds an owner to the limits, and removes what has fired for the last time.
func (s *Service) makeRoom(ctx context.Context, owner string) error {
	all, err := s.schedulesOf(ctx, owner)
	if err != nil {
		return err
	}

	now := s.cfg.Clock.Now()
	var live, recent int
	for _, sc := range all {
		isRecent := now.Sub(sc.CreatedAt) < time.Hour
		if isRecent {
			recent++
		}
		if !isSpent(sc) {
			live++
		} else if !isRecent {
			if err := s.removeIfDone(ctx, sc); err != nil {
				return err
			}
		}
	}

	if live >= s.cfg.MaxSchedules {
		return fmt.Errorf("the user has the limit of %d schedules: cancel one first", s.cfg.MaxSchedules)
	}
	if recent >= s.cfg.MaxSchedules {
		return fmt.Errorf("the user has made the limit of %d schedules in an hour", s.cfg.MaxSchedules)
	}
	return nil
}

func isSpent(sc scheduler.Schedule) bool {
	return !sc.When.At.IsZero() && sc.NextAt.IsZero() && !sc.Paused
}

// removeIfDone waits a day after the fire's end, by when its failure has been told.
func (s *Service) removeIfDone(ctx context.Context, sc scheduler.Schedule) error {
	f, ended, err := s.cfg.Scheduler.LastOutcome(ctx, sc.ID)
	if err != nil || !ended || !strings.HasPrefix(sc.ID, idPrefix) || s.cfg.Clock.Now().Sub(f.FinishedAt) < 24*time.Hour {
		return err
	}
	if err := s.cfg.Scheduler.Delete(ctx, sc.ID); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}
