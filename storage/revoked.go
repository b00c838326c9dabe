package storage

import (
	"context"
	"time"
)

// Revoked lists signed things, such as the web page's sessions, that have been ended
// before they expire. Its keys name nobody.
type Revoked interface {
	// Add lists a key until a time, and drops those whose time is before now. A repeat does nothing.
	Add(ctx context.Context, key string, now, until time.Time) error
	// Has reports whether a key is listed.
	Has(ctx context.Context, key string) (bool, error)
}
