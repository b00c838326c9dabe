package task

import (
	"context"
	"slices"

	"github.com/steward/steward/port/llm"
)

// children is what the runs that a tool call started have spent and been refused.
// It joins the run with the call's result, and so counts once however often the
// call is resumed.
type children struct {
	usage    llm.Usage
	repeated int     // See [Checkpoint.Repeated].
	cost     float64 // See [Purse.Spent].
	denied   []Denial
}

// parentKey is the context key of the session whose tool call is being made.
type parentKey struct{}

func parentFrom(ctx context.Context) (*Session, bool) {
	s, ok := ctx.Value(parentKey{}).(*Session)
	return s, ok
}

// tokensLeft returns the most that a run which is started under ctx may use. Zero means no cap.
func tokensLeft(ctx context.Context) int {
	s, ok := parentFrom(ctx)
	if !ok {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	spent := s.run.spent() + s.children.usage.Total() - s.children.repeated
	return max(1, s.limits.Tokens-spent)
}

// reportToParent counts an ended run against the one whose tool call started it, if any.
func reportToParent(ctx context.Context, child Run) {
	s, ok := parentFrom(ctx)
	if !ok || !child.Status.Ended() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.children.usage = s.children.usage.Add(child.Usage)
	s.children.repeated += child.Checkpoint.Repeated
	s.children.cost += child.Checkpoint.Purse.Spent
	s.children.denied = append(s.children.denied, child.Denied...)
}

// adoptChildren moves what was reported into the run. The caller holds s.mu.
func (s *Session) adoptChildren() {
	s.run.Usage = s.run.Usage.Add(s.children.usage)
	s.run.Checkpoint.Repeated += s.children.repeated
	s.run.Checkpoint.Purse.Spent += s.children.cost
	s.run.Denied = append(slices.Clip(s.run.Denied), s.children.denied...)
	s.children = children{}
}
