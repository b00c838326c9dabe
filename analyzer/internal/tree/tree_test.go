package tree_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/analyzer/internal/tree"
)

func TestGitignore(t *testing.T) {
	for _, c := range []struct{ patterns, ignored, kept string }{
		{"*.log\n!keep.log", "a.log d/b.log", "keep.log d/keep.log a.logs"},
		{"/top\nd/x", "top d/x", "d/top e/d/x"},
		{"tmp/", "tmp/a d/tmp/a", "e/tmp"},
		{"d/\n!d/a", "d/a", "a"},
		{"d/**\n!d/a", "d/b d/e/a", "d/a"},
		{"d/*\n!d/e/", "d/b", "d/e/a"},
		{"**/x/y\na/**/z", "x/y d/x/y a/z a/b/c/z", "d/a/z"},
		{"[Bb]in\nf?o\n*.py[!x]", "bin d/Bin foo a.pyc", "pin fo a.pyx"},
		{"{a,b}\n\\#c\n#d\n\\!e", "{a,b} #c !e", "a #d"},
		{"\ufeffa  \r\nb\r\n", "a b", "c"},
	} {
		fsys := fstest.MapFS{"sub/.gitignore": {Data: []byte(c.patterns)}}
		for name := range strings.FieldsSeq(c.ignored + " " + c.kept) {
			fsys["sub/"+name], fsys[name] = &fstest.MapFile{}, &fstest.MapFile{}
		}
		listed, err := tree.Walk(t.Context(), fsys, tree.Options{})
		require.NoError(t, err)
		for name := range strings.FieldsSeq(c.ignored) {
			assert.Nil(t, listed.File("sub/"+name), "%q ignores %s", c.patterns, name)
			assert.NotNil(t, listed.File(name), "it has no say above its folder")
		}
		for name := range strings.FieldsSeq(c.kept) {
			assert.NotNil(t, listed.File("sub/"+name), "%q keeps %s", c.patterns, name)
		}
	}
}

func TestAConcurrentWalkKeepsTheOrder(t *testing.T) {
	fsys := fstest.MapFS{}
	for i := range 300 {
		fsys[fmt.Sprintf("d%d/e%d/f", i, i%7)] = &fstest.MapFile{}
	}
	paths := func(concurrent bool) (found []string) {
		listed, err := tree.Walk(t.Context(), fsys, tree.Options{MaxEntries: 700, Concurrent: concurrent})
		require.NoError(t, err)
		for _, f := range listed.Files {
			found = append(found, f.Path)
		}
		return found
	}
	assert.Len(t, paths(true), 100)
	assert.Equal(t, paths(false), paths(true))
}

func TestATreeIsAFileSystem(t *testing.T) {
	listed, err := tree.Walk(t.Context(), fstest.MapFS{"a": {Data: []byte("a")}, "d/b": {}, "d/e/c": {}, "d/.env": {}}, tree.Options{})
	require.NoError(t, err)
	assert.NoError(t, fstest.TestFS(listed, "a", "d/b", "d/e/c"))
}
