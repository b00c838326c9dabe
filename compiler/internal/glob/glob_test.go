package glob_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/compiler/internal/glob"
)

func TestOverlap(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"src/**", "**/*.go"}: true, {"a*/x", "*b/x"}: true, {"A.go", "a.go"}: true, {"{a/b,c}/*", "a/b/*"}: true,
		{"src/a/**", "src/ab/**"}: false, {"**/*.go", "**/*.ts"}: false, {"*.go", "a/*.go"}: false, {`\[id\].ts`, "i.ts"}: false,
	} {
		assert.Equal(t, want, glob.Overlap(pair[0], pair[1]), pair)
	}
}

func TestOverlapAndCoversAgreeWithMatching(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(parts ...string) string {
		path := make([]string, 1+random.IntN(3))
		for i := range path {
			path[i] = parts[random.IntN(len(parts))]
		}
		return strings.Join(path, "/")
	}
	wild := []string{"a", "b", "ab", "*", "**", "a*", "*b", "?", "[ab]", "{a,b/a}"}
	for range 100_000 {
		a, b, name := draw(wild...), draw(wild...), draw("a", "b", "ab")
		if !glob.Match([]string{b}, name) {
			continue
		}
		if glob.Match([]string{a}, name) {
			require.True(t, glob.Overlap(a, b), "%s and %s match %s", a, b, name)
		} else {
			require.False(t, glob.Covers(a, b), "%s misses %s of %s", a, name, b)
		}
	}
}

func TestCheck(t *testing.T) {
	for _, bad := range []string{"", "/etc/x", "../x", "a/../../x", "{..,a}/x", "-rf", ".git/config", "C:/x", "~/x", "a[", "a/"} {
		assert.Error(t, glob.Check(bad), bad)
	}
	assert.NoError(t, glob.Check(".github/**/*.{yml,yaml}"))
}
