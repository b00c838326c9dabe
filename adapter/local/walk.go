package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/gitignore"
	"github.com/steward/steward/internal/textfile"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

const maxIgnoreBytes = 1 << 20

// search walks the files beneath a call's path, in the order of their names. It
// follows no link, and leaves out what git ignores or the caller may not read.
type search struct {
	w       *Workspace
	start   string // Relative to the workspace, with forward slashes, as all paths here.
	written string // The start as the call gave it.
	base    string // The call's working directory.
	mayRead func(path string) bool

	// wanted and visit get a file's path from the start. A visit may return [fs.SkipAll].
	wanted func(below string) bool
	visit  func(rel, shown string) error

	entries int
}

func (w *Workspace) newSearch(ctx context.Context, name string) (*search, error) {
	start, err := w.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	base, err := w.locate(ctx, "")
	if err != nil {
		return nil, err
	}
	mayRead, err := permission.Readable(ctx)
	if err != nil {
		return nil, err
	}

	call, _ := tool.CallFrom(ctx)
	written := anchor(anchor(w.dir, call.Dir), name)
	return &search{w: w, start: filepath.ToSlash(start), written: written, base: base, mayRead: mayRead}, nil
}

// run searches the start even if git ignores it, since the caller has named it.
func (s *search) run(ctx context.Context) error {
	info, err := s.w.root.Stat(s.start)
	if err != nil {
		return err
	}

	switch {
	case info.IsDir():
		err = s.folder(ctx, s.start, s.inherited())
	case s.mayRead(s.written):
		err = s.visit(s.start, s.shown(s.start))
	default:
		err = errors.New("no rule lets you read it")
	}
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

// inherited returns the patterns of the folders above the start.
func (s *search) inherited() *gitignore.Patterns {
	ignored := s.patterns(nil, ".", ".git/info/exclude")
	if s.start == "." {
		return ignored
	}
	dir := "."
	for name := range strings.SplitSeq(s.start, "/") {
		ignored = s.patterns(ignored, dir, ".gitignore")
		dir = path.Join(dir, name)
	}
	// A pattern such as "build/**", which matches any name there, would leave nothing of what was asked for.
	if ignored.Match(s.start+"/?", "?", false) {
		return nil
	}
	return ignored
}

func (s *search) patterns(outer *gitignore.Patterns, dir, name string) *gitignore.Patterns {
	data, err := readSmall(s.w.root, path.Join(dir, name), maxIgnoreBytes)
	if err != nil {
		return outer // Most folders have none.
	}
	text, err := textfile.Decode([]byte(data))
	if err != nil {
		text = plainLines(data) // To git, patterns are bytes.
	}
	inner, _ := outer.With(dir, text) // Past the limit, more is searched and nothing is lost.
	return inner
}

func (s *search) folder(ctx context.Context, dir string, ignored *gitignore.Patterns) error {
	entries, err := s.list(dir)
	if err != nil && dir == s.start {
		return err
	}
	s.entries += len(entries)
	if s.entries > maxEntries {
		return fmt.Errorf("holds more than the limit of %d entries: name a folder within it", maxEntries)
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" }) {
		ignored = s.patterns(ignored, dir, ".gitignore")
	}

	for _, entry := range entries {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		rel := path.Join(dir, entry.Name())
		var err error
		switch {
		case entry.Name() == ".git" || entry.Name() == ".steward" || ignored.Match(rel, entry.Name(), entry.IsDir()):
		case entry.IsDir():
			err = s.folder(ctx, rel, ignored)
		case entry.Type().IsRegular():
			err = s.file(rel)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *search) list(dir string) ([]fs.DirEntry, error) {
	f, err := s.w.root.OpenFile(dir, os.O_RDONLY|noBlock, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	entries, err := f.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

func (s *search) file(rel string) error {
	below := rel
	if s.start != "." {
		below = rel[len(s.start)+1:]
	}
	// It is judged by way of the start as written, since a deny may name a link that leads there.
	if !s.wanted(below) || !s.mayRead(anchor(s.written, filepath.FromSlash(below))) {
		return nil
	}
	return s.visit(rel, s.shown(rel))
}

// shown returns a path as the caller would give it to read_file.
func (s *search) shown(rel string) string {
	name, err := filepath.Rel(s.base, filepath.FromSlash(rel))
	if err != nil {
		name = filepath.Join(s.w.dir, rel)
	}
	return printable(filepath.ToSlash(name))
}
