//go:build unix

package local_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/permission"
)

func TestResolver(t *testing.T) {
	s := newSite(t, local.Config{})
	s.put("a/b/file", "")
	s.link("short", "a/b")
	s.link("dangling", "short/new")
	_, err := os.Stat(s.path("A"))
	folds := err == nil
	for path, want := range map[string]string{
		"short/file": "a/b/file", "short/..": "a", "./short//new/123/": "a/b/new/123",
		"dangling": "a/b/new", "missing/../short": "a/b", "short/file/x": "a/b/file/x",
	} {
		got, err := local.Resolver{}.Resolve(s.dir + "/" + path)
		require.NoError(t, err)
		assert.Equal(t, permission.Resolved{Path: s.path(want), FoldsCase: folds}, got, path)
	}
	_, err = local.Resolver{}.Resolve("relative")
	assert.ErrorContains(t, err, "not a full path")
}

func TestResolverAgreesWithTheKernel(t *testing.T) {
	s := newSite(t, local.Config{})
	s.put("a/b/a/file", "")
	s.link("b", "a/b")
	s.link("a/a", "../b/a")
	s.link("a/b/b", s.path("a/a")+"/..")
	random, compared := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		path := s.dir
		for range 1 + random.IntN(6) {
			path += "/" + []string{"a", "b", "a", "b", "..", "."}[random.IntN(6)]
		}
		want, err := os.Stat(path)
		if err != nil {
			continue
		}
		resolved, err := local.Resolver{}.Resolve(path)
		require.NoError(t, err)
		got, err := os.Lstat(resolved.Path)
		require.NoError(t, err)
		assert.True(t, os.SameFile(want, got), path)
		assert.Equal(t, filepath.Clean(resolved.Path), resolved.Path)
		compared++
	}
	assert.Greater(t, compared, 200)
}

func TestTheGuardJudgesTheFileThatIsOpened(t *testing.T) {
	s := newSite(t, local.Config{})
	s.put("docs/page", "public")
	s.put("private/page", "private")
	s.put("private/sub/keep", "")
	s.link("docs/link", "../private/sub")
	policy, err := permission.NewPolicy(
		permission.Rule{Effect: permission.Allow, Tool: "read_file", Pattern: "docs/**"},
		permission.Rule{Effect: permission.Deny, Tool: "read_file", Pattern: "private/**"})
	require.NoError(t, err)
	s.tools, err = permission.New(permission.Config{Tools: s.tools, Policy: policy, Dir: s.dir, Resolver: local.Resolver{}})
	require.NoError(t, err)

	assert.Equal(t, "public", s.ok("read_file", input{"path": "docs/page"}))
	for _, path := range []string{"docs/link/../page", "docs/missing/../link/../page"} {
		s.fails("read_file", input{"path": path}, "private/**")
	}
}
