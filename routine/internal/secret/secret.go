// Package secret lets a workflow keep its routine's secrets from those who are
// not the workflow's author: models, and whoever answers or signals a step.
package secret

import "context"

// Key is the context key of a [Holder].
type Key struct{}

// Holder has the secrets that a fire's calls may name.
type Holder interface {
	// Defuse breaks the references to them in text or JSON.
	Defuse(content string) string
}

// Withhold returns a context in whose calls no secret is filled in.
func Withhold(ctx context.Context) context.Context { return context.WithValue(ctx, Key{}, nil) }

// Defuse returns content with no reference that a call under ctx would have filled in.
func Defuse(ctx context.Context, content string) string {
	if h, ok := ctx.Value(Key{}).(Holder); ok {
		return h.Defuse(content)
	}
	return content
}
