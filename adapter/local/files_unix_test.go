//go:build unix

package local_test

import (
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/local"
)

func (s *site) link(name, target string) { require.NoError(s.t, os.Symlink(target, s.path(name))) }

func TestLinksDoNotLeadOut(t *testing.T) {
	s := newSite(t, local.Config{})
	s.link("out", "../ws-old")
	s.link("absolute", s.path("../ws-old/private"))
	s.link("dangling", "../ws-old/new")
	s.link("loop", "loop")
	for _, path := range []string{"out/private", "absolute", "dangling", "out/new/deep", "missing/../out/private", "out/../x"} {
		s.fails("read_file", input{"path": path}, "outside the workspace")
		s.fails("list_dir", input{"path": path}, "outside the workspace")
		s.fails("write_file", input{"path": path, "content": "x"}, "outside the workspace")
		s.fails("command_execute", input{"command": "true", "cwd": path}, "outside the workspace")
	}
	s.fails("read_file", input{"path": "loop"}, "limit of 40 links")
	assert.Equal(t, "private", s.get("../ws-old/private"))
	assert.NoFileExists(t, s.path("../ws-old/new"))
}

func TestLinksAreFollowedBeforeDotDot(t *testing.T) {
	s := newSite(t, local.Config{})
	s.put("file", "top")
	s.put("a/file", "inner")
	s.put("a/b/keep", "")
	s.link("short", s.path("a/b"))
	s.link("alias", "short/../file")
	assert.Equal(t, "inner", s.ok("read_file", input{"path": "short/../file"}))
	s.ok("write_file", input{"path": "alias", "content": "new"})
	assert.Equal(t, "new", s.get("a/file"))
	assert.Equal(t, "top", s.get("file"))
	assert.Equal(t, "a/\nalias@\nfile\nshort@", s.ok("list_dir", nil))
}

func TestOddFiles(t *testing.T) {
	s := newSite(t, local.Config{})
	require.NoError(t, syscall.Mkfifo(s.path("pipe"), 0o600))
	s.put("two\nlines", "")
	s.fails("read_file", input{"path": "pipe"}, "not a regular file")
	s.fails("write_file", input{"path": "pipe", "content": "x"}, "not a regular file")
	s.fails("list_dir", input{"path": "pipe"}, "not a directory")
	assert.Equal(t, `"two\nlines"`+"\npipe", s.ok("list_dir", nil))
}

func TestWritesKeepModes(t *testing.T) {
	s := newSite(t, local.Config{})
	s.put("script", "old")
	require.NoError(t, os.Chmod(s.path("script"), 0o771))
	s.ok("write_file", input{"path": "script", "content": "new"})
	info, err := os.Stat(s.path("script"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o771), info.Mode())

	require.NoError(t, os.Chmod(s.path("script"), 0o444))
	s.fails("write_file", input{"path": "script", "content": "newer"}, "read-only")
	assert.Equal(t, "new", s.get("script"))
}

func TestReadersSeeWholeFiles(t *testing.T) {
	s := newSite(t, local.Config{})
	versions := []string{strings.Repeat("a", 40_000), strings.Repeat("b", 20_000)}
	s.put("file", versions[0])
	var wg sync.WaitGroup
	for _, content := range versions {
		wg.Go(func() {
			for range 20 {
				_, err := s.call(t.Context(), "write_file", input{"path": "file", "content": content})
				assert.NoError(t, err)
				text, err := s.call(t.Context(), "read_file", input{"path": "file"})
				assert.NoError(t, err)
				assert.Contains(t, versions, text)
			}
		})
	}
	wg.Wait()
	assert.Equal(t, "file", s.ok("list_dir", nil))
}
