package analyzer_test

import (
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/steward/steward/analyzer"
)

// repo makes a file system of names and texts, given in turn.
func repo(pairs ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		fsys[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return fsys
}

func link(target string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
}

func analyzeWith(t *testing.T, cfg analyzer.Config, fsys fs.FS) analyzer.Profile {
	t.Helper()
	a, err := analyzer.New(cfg)
	require.NoError(t, err)
	p, err := a.Analyze(t.Context(), analyzer.Source{FS: fsys, Root: "/src/shop"})
	require.NoError(t, err)
	return p
}

func analyze(t *testing.T, fsys fs.FS) analyzer.Profile {
	t.Helper()
	return analyzeWith(t, analyzer.Config{}, fsys)
}

func each[T any](items []T, text func(T) string) []string {
	texts := []string{}
	for _, item := range items {
		texts = append(texts, text(item))
	}
	return texts
}

func frameworks(p analyzer.Profile) []string {
	return slices.Sorted(slices.Values(each(p.Frameworks, func(f analyzer.Framework) string { return f.Framework })))
}

func managers(p analyzer.Profile) []string {
	return each(p.PackageManagers, func(m analyzer.PackageManager) string { return m.Name })
}

func rules(p analyzer.Profile) []string {
	return each(p.Rules, func(r analyzer.Rule) string { return r.Source })
}

func warnings(p analyzer.Profile) []string {
	return each(p.Warnings, func(w analyzer.Warning) string { return string(w.Code) + " " + w.Path })
}

// recorder notes what is opened, and refuses some of it.
type recorder struct {
	fs.ReadLinkFS
	opened, refused []string
}

func (r *recorder) Open(name string) (fs.File, error) {
	if r.opened = append(r.opened, name); slices.Contains(r.refused, name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return r.ReadLinkFS.Open(name)
}
