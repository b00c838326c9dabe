package reftable

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Git 2.56 wrote these, in blocks of 256 bytes: one commit, with the branches
// main and b1 to b30, and the annotated tag v1.
var tables = map[string]struct{ commit, tag string }{
	"testdata/sha1.ref": {"cd0181d11133c3c85b6a4a718d00f9380012b794", "4ebf06641ac5380831929041c8681476fb0d6892"},
	"testdata/sha256.ref": {
		"59bbd66fd8e8a072bb34abb01818b97596b662a829f22bb1c380d1c0dfbf0bac", "eacd0b9cd5d7c6d8e45a31cdc1a44c7dd5f4a7d1c7a4654ababa50134c8a390e",
	},
}

func TestFind(t *testing.T) {
	for file, ids := range tables {
		table, err := os.ReadFile(file)
		require.NoError(t, err)
		refs := map[string]string{"HEAD": "ref: refs/heads/main", "refs/heads/main": ids.commit, "refs/tags/v1": ids.tag, "refs/heads/b": "", "refs/z": ""}
		for i := range 30 {
			refs[fmt.Sprint("refs/heads/b", i+1)] = ids.commit
		}
		for name, want := range refs {
			value, found, err := find(table, name)
			require.NoError(t, err, name)
			assert.Equal(t, want, value, name)
			assert.Equal(t, want != "", found, name)
		}
	}
}

func TestDamage(t *testing.T) {
	table, err := os.ReadFile("testdata/sha1.ref")
	require.NoError(t, err)
	for i := range table {
		if value, _, err := find(table[:i], "refs/tags/v1"); err == nil {
			require.Equal(t, tables["testdata/sha1.ref"].tag, value, "cut at %d", i)
		}
		for _, b := range []byte{0, 0x7f, 0xff} {
			damaged := slices.Clone(table)
			damaged[i] = b
			require.NotPanics(t, func() { _, _, _ = find(damaged, "refs/z") }, "byte %d", i)
		}
	}
}

func TestTheNewestTableDecides(t *testing.T) {
	good, err := os.ReadFile("testdata/sha1.ref")
	require.NoError(t, err)
	for list, want := range map[string]string{"bad\ngood\n": "ref: refs/heads/main", "good\nbad\n": "", "good\ngone\n": "", "good\n../good\n": ""} {
		files := fstest.MapFS{
			"reftable/tables.list": {Data: []byte(list)},
			"reftable/good":        {Data: good},
			"reftable/bad":         {Data: []byte("REFT")},
		}
		value, _, err := Reader{}.Ref(files.ReadFile, "HEAD")
		assert.Equal(t, want, value, list)
		assert.Equal(t, want == "", err != nil, list)
	}
}
