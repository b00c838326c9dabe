package storagetest

import (
	"testing"
	"time"
)

// revoked checks the optional port [storage.Stores.Revoked].
func revoked(t *testing.T, open Open) {
	cases(t, open, map[string]func(env){
		"a key is listed until its time has passed": func(e env) {
			if e.Revoked == nil {
				return
			}
			has := func(key string) bool {
				listed, err := e.Revoked.Has(e.ctx, key)
				e.NoError(err)
				return listed
			}
			now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
			e.False(has("a"))
			e.NoError(e.Revoked.Add(e.ctx, "a", now, now.Add(time.Hour)))
			e.NoError(e.Revoked.Add(e.ctx, "a", now, now.Add(time.Hour)))
			e.NoError(e.Revoked.Add(e.ctx, "b", now.Add(time.Minute), now.Add(3*time.Hour)))
			e.True(has("a"))
			e.False(has("A"))

			e.NoError(e.Revoked.Add(e.ctx, "c", now.Add(2*time.Hour), now.Add(3*time.Hour)))
			e.False(has("a"))
			e.True(has("b"))
		},
	})
}
