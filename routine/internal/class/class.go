// Package class names the kinds of failure that a routine's retry.on selects.
package class

import (
	"context"
	"errors"

	"github.com/steward/steward/internal/durable/call"
	"github.com/steward/steward/port/llm"
)

// Steward's own classes.
const (
	Timeout     = "timeout"
	Exit        = "exit"        // A command failed.
	Interrupted = "interrupted" // The process died during a call.
	Unavailable = "unavailable" // A model is overloaded or out of reach.
	Account     = "account"     // A model's key is refused, or its quota spent.
)

// classified is an error of a class. A host's tools may return such errors too.
type classified interface {
	error
	FailureClass() string
}

type marked struct {
	error
	class string
}

func (e marked) FailureClass() string { return e.class }

// Mark gives err a class, and hides what it wraps.
func Mark(class string, err error) error { return marked{err, class} }

// Of returns the class of err, or "" if it has none.
func Of(err error) string {
	switch c, ok := errors.AsType[classified](err); {
	case ok:
		return c.FailureClass()
	case errors.Is(err, call.ErrInterrupted):
		return Interrupted
	case errors.Is(err, context.DeadlineExceeded):
		return Timeout
	case errors.Is(err, llm.ErrQuota), errors.Is(err, llm.ErrUnauthorized):
		return Account
	case errors.Is(err, llm.ErrUnavailable):
		return Unavailable
	}
	return ""
}
