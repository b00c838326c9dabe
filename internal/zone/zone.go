// Package zone loads time zones by the names that people write. It also carries a schedule's time zone to the runs that its fire starts,
// through whatever routines and workflows lie between.
package zone

import (
	"context"
	"time"
)

type key struct{}

// With returns a context whose work takes place in the named IANA zone. An empty name changes nothing.
func With(ctx context.Context, name string) context.Context {
	if name == "" {
		return ctx
	}
	return context.WithValue(ctx, key{}, name)
}

// From returns the zone of ctx's work, or nil if it has none.
func From(ctx context.Context) *time.Location {
	name, ok := ctx.Value(key{}).(string)
	if !ok {
		return nil
	}
	location, _ := Load(name) // Its schedule has loaded it before.
	return location
}
