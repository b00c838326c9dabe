package local_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"

	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/port/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	dir, _ := os.MkdirTemp("", "workspace")
	defer os.RemoveAll(dir)

	workspace, err := local.Open(local.Config{Dir: dir})
	if err != nil {
		panic(err)
	}
	defer workspace.Close()
	tools, err := tool.NewRegistry(workspace.Tools()...)
	if err != nil {
		panic(err)
	}
	for _, call := range []tool.Call{
		{Name: "write_file", Input: json.RawMessage(`{"path": "notes/today.md", "content": "Ship it."}`)},
		{Name: "read_file", Input: json.RawMessage(`{"path": "notes/today.md"}`)},
		{Name: "read_file", Input: json.RawMessage(`{"path": "../other"}`)},
	} {
		result, err := tools.Dispatch(context.Background(), call)
		if err != nil {
			result.Content = err.Error()
		}
		fmt.Println(result.Content)
	}
	// Output:
	// Wrote 8 bytes to notes/today.md.
	// Ship it.
	// "../other": is outside the workspace
}

type input = map[string]any

// site is a workspace, with a sibling "ws-old" that must stay out of reach.
type site struct {
	t       *testing.T
	dir     string
	callDir string
	tools   tool.Dispatcher
}

func newSite(t *testing.T, cfg local.Config) *site {
	t.Helper()
	cfg.Dir = filepath.Join(t.TempDir(), "ws")
	require.NoError(t, os.Mkdir(cfg.Dir, 0o755))
	cfg.Sandbox.CacheDir = t.TempDir()
	w, err := local.Open(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, w.Close()) })
	tools, err := tool.NewRegistry(append(w.Tools(), w.CommandTools()...)...)
	require.NoError(t, err)
	s := &site{t: t, dir: w.Dir(), tools: tools}
	s.put("../ws-old/private", "private")
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) put(name, content string) {
	require.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	require.NoError(s.t, os.WriteFile(s.path(name), []byte(content), 0o644))
}

func (s *site) get(name string) string {
	data, err := os.ReadFile(s.path(name))
	require.NoError(s.t, err)
	return string(data)
}

func (s *site) call(ctx context.Context, name string, in input) (string, error) {
	data, err := json.Marshal(in)
	if err != nil {
		return "", err
	}
	result, err := s.tools.Dispatch(ctx, tool.Call{Name: name, Input: data, Dir: s.callDir})
	return result.Content, err
}

func (s *site) ok(name string, in input) string {
	s.t.Helper()
	text, err := s.call(s.t.Context(), name, in)
	require.NoError(s.t, err)
	return text
}

func (s *site) fails(name string, in input, want string) {
	s.t.Helper()
	_, err := s.call(s.t.Context(), name, in)
	assert.ErrorContains(s.t, err, want)
}

// pages follows the offsets that a tool gives, and returns each part.
func (s *site) pages(name, path string) []string {
	cut := regexp.MustCompile(`\n\[Cut off: .* offset (\d+)\.\]$`)
	var parts []string
	for offset := 0; ; {
		text := s.ok(name, input{"path": path, "offset": offset})
		parts = append(parts, cut.ReplaceAllString(text, ""))
		next := cut.FindStringSubmatch(text)
		if next == nil {
			return parts
		}
		offset, _ = strconv.Atoi(next[1])
	}
}

func TestPathsStartAtTheCallsDirectory(t *testing.T) {
	s := newSite(t, local.Config{})
	s.put("a", "top")
	s.put("sub/a", "sub")
	for _, s.callDir = range []string{s.path("sub"), "sub"} {
		assert.Equal(t, "sub", s.ok("read_file", input{"path": "a"}))
		assert.Equal(t, "top", s.ok("read_file", input{"path": "../a"}))
		assert.Equal(t, "top", s.ok("read_file", input{"path": s.path("a")}))
		assert.Equal(t, "a", s.ok("list_dir", nil))
	}
	s.callDir = s.path("../ws-old")
	s.fails("read_file", input{"path": s.path("a")}, "working directory")
	s.fails("shell", input{"command": "true"}, "outside the workspace")
}

func TestLongFilesComeInParts(t *testing.T) {
	s := newSite(t, local.Config{MaxOutput: 65})
	text := strings.Repeat("aé€😀\r\n", 90)
	for name, order := range map[string]unicode.Endianness{"le": unicode.LittleEndian, "be": unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		s.put(name, wide)
	}
	s.put("utf8", text)
	for _, name := range []string{"utf8", "le", "be"} {
		parts := s.pages("read_file", name)
		assert.Greater(t, len(parts), 10)
		assert.Equal(t, text, strings.Join(parts, ""), name)
	}
}

func TestLongListingsComeInParts(t *testing.T) {
	s := newSite(t, local.Config{MaxOutput: 64})
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprintf("dir%02d/", i))
		require.NoError(t, os.Mkdir(s.path(names[i]), 0o755))
	}
	parts := s.pages("list_dir", ".")
	assert.Len(t, parts, 5)
	assert.Equal(t, strings.Join(names, "\n"), strings.Join(parts, "\n"))
	assert.Equal(t, "[The directory is empty.]", s.ok("list_dir", input{"path": "dir00"}))
}

func TestBadFileCalls(t *testing.T) {
	s := newSite(t, local.Config{})
	s.put("dir/file", "kept")
	s.put("image", "\x89PNG\x00\x00")
	s.put("latin", "caf\xe9")
	assert.Equal(t, "caf\uFFFD\n[Bytes that are not UTF-8 are shown as \uFFFD.]", s.ok("read_file", input{"path": "latin"}))
	s.fails("read_file", input{"path": "image"}, `"image": is a binary file of 6 bytes`)
	s.fails("read_file", input{"path": "dir"}, "is a directory")
	s.fails("read_file", input{"path": "latin", "offset": 5}, "past its end")
	s.fails("read_file", input{"path": "latin", "offset": -1}, "offset: is negative")
	s.fails("read_file", input{"path": "a\x00"}, "NUL")
	s.fails("read_file", input{"path": strings.Repeat("a/", 3000)}, "limit of 4096 bytes")
	s.fails("read_file", input{"path": "../ws-old/private"}, "outside the workspace")
	s.fails("list_dir", input{"path": "latin"}, "is not a directory")
	s.fails("list_dir", input{"path": "dir", "offset": 1}, "past the last")
	s.fails("write_file", input{"path": "dir/file"}, "content")
	s.fails("write_file", input{"path": "dir", "content": ""}, "is a directory")
	s.fails("write_file", input{"path": "new/", "content": ""}, "must name a file")
	s.fails("write_file", input{"path": "dir/file/x", "content": ""}, `"dir/file/x"`)
	assert.Equal(t, "kept", s.get("dir/file"))
	_, err := s.call(t.Context(), "read_file", input{"path": "nothing"})
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestBadConfig(t *testing.T) {
	_, err := local.Open(local.Config{Dir: filepath.Join(t.TempDir(), "nothing")})
	assert.ErrorIs(t, err, os.ErrNotExist)
	_, err = local.Open(local.Config{MaxOutput: -1, Env: []string{"=x"}})
	assert.ErrorContains(t, err, "MaxOutput: ")
	assert.ErrorContains(t, err, "Env[0]: ")
}
