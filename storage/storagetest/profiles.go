package storagetest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/port/store"
)

// ProfileCache checks an empty [analyzer.Cache].
func ProfileCache(t *testing.T, cache analyzer.Cache) {
	ctx, root := t.Context(), "../"+awkward
	_, err := cache.Get(ctx, root)
	require.ErrorIs(t, err, store.ErrNotFound)

	for _, fingerprint := range []string{"first", "second"} {
		entry := func() analyzer.CacheEntry {
			return analyzer.CacheEntry{Inputs: []string{awkward}, Fingerprint: fingerprint, Profile: analyzer.Profile{
				Rules: []analyzer.Rule{{Source: "AGENTS.md", Directives: []analyzer.Directive{{Text: awkward}}}},
			}}
		}
		put := entry()
		require.NoError(t, cache.Put(ctx, root, put))
		put.Inputs[0] = "changed by the caller"
		for range 2 {
			got, err := cache.Get(ctx, root)
			require.NoError(t, err)
			require.Equal(t, entry(), got)
			got.Profile.Rules[0].Source = "changed by the caller"
		}
	}
	_, err = cache.Get(ctx, "another")
	require.ErrorIs(t, err, store.ErrNotFound)
}
