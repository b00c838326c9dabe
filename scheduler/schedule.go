package scheduler

import (
	"cmp"
	"encoding/json"
	"time"
	"unicode/utf8"

	"github.com/steward/steward/internal/field"
	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/owner"
	"github.com/steward/steward/port/invalid"
)

// Definition is what the maker of a schedule writes. ID, Job.Kind and When are required.
type Definition struct {
	ID          string `json:"id"`
	Description string `json:"description,omitempty"`
	Job         Job    `json:"job"`
	When        When   `json:"when"`

	CatchUp      CatchUp `json:"catchup,omitempty"`       // Empty means that the latest time fires unless it is too late; see [CatchUp].
	CatchUpLimit int     `json:"catchup_limit,omitempty"` // The most fires that CatchUpAll makes up; zero means 24.
	Overlap      Overlap `json:"overlap,omitempty"`       // Empty means OverlapSkip.
	Retry        Retry   `json:"retry,omitzero"`
	PauseAfter   int     `json:"pause_after,omitempty"` // Failed fires in a row that pause the schedule; zero means never.
	Keep         Keep    `json:"keep,omitzero"`

	// Suspended, if not empty, says why the schedule is not to fire for now, by time
	// or by hand. Unlike a pause it is its maker's word, and loses no time: putting
	// the definition without it goes on as after downtime.
	Suspended string `json:"suspended,omitempty"`
}

// Job is what a schedule does.
type Job struct {
	Kind    string          `json:"kind"`              // Selects the [Handler].
	Payload json.RawMessage `json:"payload,omitempty"` // The handler's to read.
	Scope   string          `json:"scope,omitempty"`   // What it belongs to, such as a task's memory scope.
	Owner   string          `json:"owner,omitempty"`   // Whose it is, if anybody's.
	// Timeout bounds an attempt, anew after each stored wait. Zero means one
	// hour, and a negative one that the handler bounds itself.
	Timeout time.Duration `json:"timeout_ns,omitempty"`
}

// CatchUp says what becomes of the times that passed while no scheduler ran.
// Those that do not fire are recorded as missed, in one row.
//
// By default the latest time still fires until half the way to the next: for 12
// hours at most, and never for less than [Config.Grace]. That of a When.At always does.
type CatchUp string

// The ways to catch up.
const (
	CatchUpSkip CatchUp = "skip" // None fires later than [Config.Grace].
	CatchUpOne  CatchUp = "one"  // The latest fires.
	CatchUpAll  CatchUp = "all"  // The latest CatchUpLimit fire, in order.
)

// Overlap says what becomes of a fire that falls due while another of the same
// schedule is unfinished.
type Overlap string

// The ways to treat an overlap.
const (
	OverlapSkip  Overlap = "skip"  // It is recorded as skipped.
	OverlapQueue Overlap = "queue" // It runs after those before it.
	OverlapAllow Overlap = "allow" // It runs at once, unless the schedule has half of the workers: then it queues.
)

// Backoff says how the pauses between attempts grow.
type Backoff string

// The ways in which pauses grow, from a first of d.
const (
	Fixed       Backoff = "fixed"       // d, d, d
	Linear      Backoff = "linear"      // d, 2d, 3d
	Exponential Backoff = "exponential" // d, 2d, 4d
)

// Retry says how often a fire is tried. The zero value tries once.
type Retry struct {
	Attempts int           `json:"attempts,omitempty"` // In total.
	Backoff  Backoff       `json:"backoff,omitempty"`  // Empty means Exponential.
	Initial  time.Duration `json:"-"`                  // The first pause; zero means one minute.
	Max      time.Duration `json:"-"`                  // The longest; zero means one hour, or Initial if that is longer.
}

func (r *Retry) fields() any {
	type plain Retry
	return &struct {
		*plain
		Initial *jsonx.Duration `json:"initial,omitzero"`
		Max     *jsonx.Duration `json:"max,omitzero"`
	}{(*plain)(r), (*jsonx.Duration)(&r.Initial), (*jsonx.Duration)(&r.Max)}
}

// MarshalJSON writes the keys initial and max as text, such as "1m0s".
func (r Retry) MarshalJSON() ([]byte, error) { return json.Marshal(r.fields()) }

// UnmarshalJSON reads what [Retry.MarshalJSON] writes.
func (r *Retry) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, r.fields()) }

// Keep says how many ended fires of a schedule are kept. A negative number keeps all.
type Keep struct {
	Failed int `json:"failed,omitempty"` // Zero means 30.
	Others int `json:"others,omitempty"` // Completed ones, and as many that were skipped or missed; zero means 100.
}

func (k Keep) orDefault() Keep {
	return Keep{Failed: cmp.Or(k.Failed, 30), Others: cmp.Or(k.Others, 100)}
}

// Schedule is a stored definition and where it stands.
type Schedule struct {
	Definition
	NextAt      time.Time `json:"next_at,omitzero"` // Zero if it is paused, on demand, or has no time left.
	LastAt      time.Time `json:"last_at,omitzero"` // The latest time that has been dealt with.
	Paused      bool      `json:"paused"`
	Failures    int       `json:"failures"`            // How many fires in a row have failed.
	RestUntil   time.Time `json:"rest_until,omitzero"` // Until when its times are skipped; see [Blocked].
	SuspendedAt time.Time `json:"suspended_at,omitzero"`
	HeldAt      time.Time `json:"held_at,omitzero"` // Its NextAt, while it is suspended.
	Ahead       time.Time `json:"ahead,omitzero"`   // Its LastAt when the clock was last found to have been set back.
	// Error says why the schedule cannot be read. Putting its definition again mends it.
	Error string `json:"error,omitempty"`

	Since     time.Time `json:"since"` // When its When was set, which stands in for a zero From.
	CreatedAt time.Time `json:"created_at"`
	Version   int64     `json:"version"` // Rises with every change.
}

const (
	maxDescriptionBytes = 8 << 10
	maxPayloadBytes     = 4 << 20
	maxCatchUp          = 1000
)

// Validate returns an [invalid.Error] that lists everything wrong with d, or
// nil. It does not say whether d has a time left, which depends on the day.
func (d Definition) Validate() error {
	var bad invalid.Error
	bad.Merge("id", requiredName(d.ID))
	bad.Merge("job.kind", requiredName(d.Job.Kind))
	bad.Merge("job.scope", field.Name(d.Job.Scope))
	bad.Merge("job.owner", owner.Check(d.Job.Owner))
	bad.Merge("job.payload", checkPayload(d.Job.Payload))
	bad.Merge("description", field.Text(d.Description, maxDescriptionBytes))
	bad.Merge("suspended", field.Text(d.Suspended, maxDescriptionBytes))
	_, err := d.When.series(time.Unix(0, 0))
	bad.Merge("when", err)

	bad.Merge("", field.OneOf("catchup", cmp.Or(d.CatchUp, CatchUpSkip), CatchUpSkip, CatchUpOne, CatchUpAll))
	bad.Merge("", field.OneOf("overlap", cmp.Or(d.Overlap, OverlapSkip), OverlapSkip, OverlapQueue, OverlapAllow))
	bad.Merge("", field.OneOf("retry.backoff", cmp.Or(d.Retry.Backoff, Fixed), Fixed, Linear, Exponential))
	if d.CatchUpLimit < 0 || d.CatchUpLimit > maxCatchUp {
		bad.Add("catchup_limit", "must be from 0 to the limit of %d", maxCatchUp)
	}
	if d.Retry.Attempts < 0 || d.Retry.Initial < 0 || d.Retry.Max < 0 {
		bad.Add("retry", "attempts, initial and max must not be negative")
	}
	if d.PauseAfter < 0 {
		bad.Add("pause_after", "must not be negative")
	}
	return bad.Err()
}

func requiredName(s string) error {
	if s == "" {
		return invalid.Field("", "is empty")
	}
	return field.Name(s)
}

func checkPayload(raw json.RawMessage) error {
	switch {
	case len(raw) > maxPayloadBytes:
		return invalid.Field("", "is larger than the limit of %d MiB", maxPayloadBytes>>20)
	case len(raw) > 0 && (!json.Valid(raw) || !utf8.Valid(raw)):
		return invalid.Field("", "is not valid JSON")
	}
	return nil
}
