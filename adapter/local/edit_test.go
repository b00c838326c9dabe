package local_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/steward/steward/adapter/local"
)

func utf16(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestEditKeepsAllButWhatItReplaces(t *testing.T) {
	s := newSite(t, local.Config{})
	for name, c := range map[string]struct{ file, old, new, want string }{
		"plain":            {"a\nb\nc", "b", "x\ny", "a\nx\ny\nc"},
		"CRLF":             {"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"},
		"CRLF as read":     {"a\r\nb\r\n", "a\r\nb\r\n", "x\r\n", "x\r\n"},
		"from a line end":  {"a\r\nb\r\nc", "\nb", "", "a\r\nc"},
		"last line":        {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		"mixed":            {"a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"},
		"mark":             {"\uFEFFa\nb", "a", "x", "\uFEFFx\nb"},
		"mark as read":     {"\uFEFFa\nb", "\uFEFFa", "x", "\uFEFFx\nb"},
		"UTF-16":           {utf16(t, "é\r\nb\r\n"), "é", "😀\nx", utf16(t, "😀\r\nx\r\nb\r\n")},
		"Latin-1":          {"caf\xe9 a\n", " a", " b", "caf\xe9 b\n"},
		"no pattern in it": {"f(a.*)", "(a.*)", "$1", "f$1"},
	} {
		s.put("f", c.file)
		assert.Equal(t, "Replaced 1 occurrence in f.", s.ok("edit_file", input{"path": "f", "old": c.old, "new": c.new}), name)
		assert.Equal(t, c.want, s.get("f"), name)
	}

	s.put("f", "a\r\nb\r\na\r\n")
	assert.Equal(t, "Replaced 2 occurrences in f.", s.ok("edit_file", input{"path": "f", "old": "a\n", "new": "aa\n\n", "all": true}))
	assert.Equal(t, "aa\r\n\r\nb\r\naa\r\n\r\n", s.get("f"))
}

func TestAnUnclearEditChangesNothing(t *testing.T) {
	s := newSite(t, local.Config{})
	const text = "one\n\tif x {\none\nzzz\n"
	s.put("f", text)
	for old, want := range map[string]string{
		"one": "occurs 2 times, first at lines 1 and 3", "zz": "occurs 2 times", "two": "does not occur: read",
		"    if x {": "other spaces", "": "is empty", "new": "is the same",
	} {
		s.fails("edit_file", input{"path": "f", "old": old, "new": "new"}, want)
	}
	s.fails("edit_file", input{"path": "f", "old": "one"}, "new: is required")
	assert.Equal(t, text, s.get("f"))

	s.put("binary", "a\x00b")
	s.fails("edit_file", input{"path": "binary", "old": "a", "new": "b"}, "binary file")
	s.fails("edit_file", input{"path": "none", "old": "a", "new": "b"}, `"none"`)
	s.fails("edit_file", input{"path": "../ws-old/private", "old": "p", "new": "b"}, "outside the workspace")
}

func TestEditsAtOnceAreAllKept(t *testing.T) {
	s := newSite(t, local.Config{})
	s.put("f", "<0><1><2><3><4><5><6><7>")
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			_, err := s.call(t.Context(), "edit_file", input{"path": "f", "old": fmt.Sprintf("<%d>", i), "new": "x"})
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	assert.Equal(t, "xxxxxxxx", s.get("f"))
}

func TestReadingLines(t *testing.T) {
	s := newSite(t, local.Config{MaxOutput: 64})
	s.put("f", "one\r\ntwo\nthree")
	s.put("wide", utf16(t, "one\ntwo\n"))
	assert.Equal(t, "two\n", s.ok("read_file", input{"path": "f", "line": 2, "lines": 1}))
	assert.Equal(t, "two\nthree", s.ok("read_file", input{"path": "f", "line": 2}))
	assert.Equal(t, "one\r\n", s.ok("read_file", input{"path": "f", "lines": 1}))
	assert.Equal(t, "three", s.ok("read_file", input{"path": "f", "line": 3, "lines": 9}))
	assert.Equal(t, "two\n", s.ok("read_file", input{"path": "wide", "line": 2}))
	s.fails("read_file", input{"path": "f", "line": 4}, "has only 3 lines")
	s.fails("read_file", input{"path": "wide", "line": 3}, "has only 2 lines")
	s.fails("read_file", input{"path": "f", "line": 1, "offset": 2}, "cannot go with")

	forty := strings.Repeat("x", 39) + "\n"
	s.put("long", forty+forty+strings.Repeat("y", 70_000)+"\nend")
	assert.Equal(t, forty+"[Cut off. Go on with line 2.]", s.ok("read_file", input{"path": "long", "line": 1}))
	assert.Contains(t, s.ok("read_file", input{"path": "long", "line": 3}), "line 3 is longer than 64 bytes")
	assert.Equal(t, "end", s.ok("read_file", input{"path": "long", "line": 4}))
}
