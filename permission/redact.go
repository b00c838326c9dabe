package permission

import (
	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/internal/secret"
)

const (
	maxShown  = 300  // Bytes of a command, path or URL in an explanation.
	maxLogged = 4096 // Bytes of an input in the log.
)

func redact(s string) string { return secret.Redact(s) }

// excerpt redacts the start of s. It looks further than it keeps, so that a
// secret which straddles the cut is still recognised.
func excerpt(s string, limit int) string {
	return runes.Clip(redact(runes.Clip(s, 2*limit+1024)), limit)
}

func shown(s string) string { return excerpt(s, maxShown) }
