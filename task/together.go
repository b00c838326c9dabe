package task

import (
	"context"
	"slices"
	"sync"

	"github.com/steward/steward/internal/durable/call"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

const maxTogether = 8

// DispatchAll makes the calls that [Session.Record] returned, and records their
// results in that order. Neighbours that only read, and need nobody's approval,
// run side by side. A call that fails is in the transcript, for the model to read,
// so the error is that of [Session.Err].
func (s *Session) DispatchAll(ctx context.Context, calls []tool.Call) error {
	for len(calls) > 0 && s.Err() == nil {
		n := s.dispatchTogether(ctx, calls)
		if n == 0 {
			_, _ = s.Dispatch(ctx, calls[0])
			n = 1
		}
		calls = calls[n:]
	}
	return s.Err()
}

// dispatchTogether makes the first calls side by side, if two or more can be, and counts them.
func (s *Session) dispatchTogether(ctx context.Context, calls []tool.Call) int {
	if len(calls) < 2 {
		return 0
	}
	s.calling.Lock()
	defer s.calling.Unlock()
	ctx, cancel := s.bound(ctx)
	defer cancel()

	group := s.readers(ctx, calls[:min(len(calls), maxTogether)])
	if len(group) < 2 {
		return 0
	}

	// The reply is stored first. None is marked as in flight: a call that changes
	// nothing is simply made again after a crash.
	if s.step(ctx, func() {}) != nil {
		return len(group)
	}
	results := make([]call.Result, len(group))
	errs := make([]error, len(group))
	var running sync.WaitGroup
	for i, c := range group {
		running.Go(func() {
			results[i], errs[i] = s.make(ctx, c, func(ctx context.Context, _ call.Mark) error {
				s.notify(ctx, NoticeCall, c, nil)
				return context.Cause(s.ctx)
			})
		})
	}
	running.Wait()

	for i, c := range group {
		if s.Err() == nil {
			_, _ = s.settle(ctx, c, results[i], errs[i])
		}
	}
	return len(group)
}

// readers returns the first of the calls, as far as they are open, only read, and are allowed outright.
func (s *Session) readers(ctx context.Context, calls []tool.Call) (group []openCall) {
	specs, err := s.guard.Tools(ctx)
	if err != nil {
		return nil // Making the call reports it.
	}
	s.mu.Lock()
	open := s.openCalls()
	s.mu.Unlock()

	for _, c := range calls {
		reads := slices.ContainsFunc(specs, func(spec tool.Spec) bool { return spec.Name == c.Name && spec.ReadOnly && !spec.Resumes })
		i := slices.IndexFunc(open, func(o openCall) bool { return o.ID == c.ID && o.Name == c.Name && alike(o.Input, c.Input) })
		if !reads || i < 0 || s.owns(c.Name) {
			break
		}
		decision, err := s.guard.Check(ctx, c)
		if err != nil || decision.Verdict != permission.Allow {
			break
		}
		group = append(group, open[i])
		open = slices.Delete(open, i, i+1)
	}
	return group
}
