package task

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/steward/steward/internal/secret"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/task/internal/view"
)

// Session is a run as its [Agent] sees it. It is a [tool.Dispatcher] whose calls
// pass the guard and are recorded, and it is safe for concurrent use. It is of
// no use once the run has ended.
type Session struct {
	svc     *Service
	id      string
	owner   string
	task    Task
	limits  Limits
	lease   work.Lease
	guard   *permission.Session
	ctx     context.Context // Ends when the run must stop; an agent's calls may have shorter ones.
	cancel  context.CancelCauseFunc
	hider   *secret.Hider // Of its password inputs.
	opening []event.Event // Stored, and not yet emitted.
	done    chan struct{} // Closed when the outcome is stored, or cannot be.

	took    sync.Map   // The time.Duration of each call that has ended and not been told of, by its key.
	calling sync.Mutex // Held for the whole of a tool call, so that at most one is in flight.

	mu       sync.Mutex
	run      Run
	messages []llm.Message
	saved    int       // How many of the messages are stored.
	since    time.Time // Up to when run.Checkpoint.ActiveMS counts.
	children children
	halted   error // Why the run cannot go on.
	closed   bool

	briefing  *briefing // Set before the agent first runs, and then never changed.
	briefed   bool      // Whether it is stored.
	view      view.View
	summaries []string // Those that are yet to be stored in the transcript.
	draft     []byte   // What has streamed since the last reply was stored.
	interlude bool     // Whether the last reply was to a request for a summary.
}

func (s *Service) newSession(t Task, run Run, lease work.Lease, messages []llm.Message) *Session {
	limits := t.Limits.or(s.cfg.Limits)
	if run.Checkpoint.TokenCap > 0 {
		limits.Tokens = min(limits.Tokens, run.Checkpoint.TokenCap)
	}
	session := &Session{
		svc: s, id: run.ID, owner: run.Owner, task: t, limits: limits, lease: lease, done: make(chan struct{}),
		run: run, messages: messages, saved: len(messages), since: s.cfg.Clock.Now(), hider: run.hider(),
	}

	session.view.Configured = limits.Context
	_ = json.Unmarshal(run.Checkpoint.View, &session.view.State) // With none, the whole transcript is shown.
	if b, _ := detachNotes(messages); b != nil {
		session.setBriefing(b)
		session.briefed = true
	}
	return session
}

// Task returns the revision that is being run.
func (s *Session) Task() Task { return s.task }

// Run returns the run as it stands, with its scope and thread id.
func (s *Session) Run() Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.run
}

// System returns the run's instructions: when and where it is and what it may do,
// the workspace's AGENTS.md, its skills, and the task's own. They never change.
func (s *Session) System() string { return s.briefing.System }

// Messages returns the conversation as a model is to see it. It starts with what
// was recalled, the prompt and any summary of older turns, and large results are
// shortened. The caller does not change the messages.
func (s *Session) Messages() []llm.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view.Messages(s.transcript())
}

// transcript returns the messages with what was recalled. The caller holds s.mu.
func (s *Session) transcript() []llm.Message {
	if s.run.Recalled == "" {
		return s.messages
	}
	messages := slices.Clone(s.messages)
	messages[0] = llm.User(s.run.Recalled + "\n\n" + messages[0].Text())
	return messages
}

// Tools lists the tools that the run may see now, its own included.
func (s *Session) Tools(ctx context.Context) ([]tool.Spec, error) {
	specs, err := s.guard.Tools(ctx)
	if err != nil {
		return nil, err
	}
	specs = slices.DeleteFunc(specs, func(spec tool.Spec) bool { return s.owns(spec.Name) })
	for _, name := range s.briefing.Own {
		specs = append(specs, s.ownSpec(name))
	}
	return specs, nil
}

// ModelRequest returns what to ask a model next: the run's instructions, the tools
// that it started with, and its conversation. Call it for each turn, and return its error:
// the run has spent its budget.
//
// When the window is nearly full it returns a request for a summary instead, which
// the agent asks and records like any other. That reply has no calls, so the agent
// returns, and is run again.
func (s *Session) ModelRequest(ctx context.Context) (llm.Request, error) {
	if err := s.afford(ctx); err != nil {
		return llm.Request{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interlude = false
	if len(s.openCalls()) > 0 { // Nothing may come between them and their results.
		return llm.Request{System: s.view.System, Tools: s.view.Tools, Messages: s.view.Messages(s.transcript())}, nil
	}
	return s.view.Request(s.transcript()), nil
}

// Progress sends a piece of the reply that is under way to the sink, as a
// [NoticeDelta], and adds it to [Service.Draft]. It suits [llm.Stream]. A run with a
// password streams nothing, since no single piece would be seen to hold it.
func (s *Session) Progress(d llm.Delta) {
	s.mu.Lock()
	silent := s.hider != nil || s.view.Summarizing()
	if d.Kind == llm.DeltaRestart {
		s.draft = nil
	} else if d.Kind == llm.DeltaText && !silent {
		s.draft = append(s.draft, d.Text...)
	}
	s.mu.Unlock()
	if !silent && s.svc.cfg.Sink != nil {
		s.svc.cfg.Sink.Emit(s.ctx, event.New(NoticeDelta, s.id, s.svc.now(), DeltaEvent{RunID: s.id, Kind: d.Kind, Text: d.Text}).For(s.owner))
	}
}

// Err returns why the run cannot go on, or nil: it must wait for an approval,
// has met a limit, or was cancelled.
func (s *Session) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.halted
}

// halt records the first reason for which the run cannot go on, and returns it.
// The caller holds s.mu.
func (s *Session) halt(err error) error {
	if s.halted == nil {
		s.halted = err
		s.cancel(err)
	}
	return s.halted
}

// close keeps an agent that outlives its run from doing anything more. The caller holds s.mu.
func (s *Session) close() {
	s.closed = true
	if s.halted == nil {
		s.halted = errEnded
	}
}
