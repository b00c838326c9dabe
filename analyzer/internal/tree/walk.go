package tree

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/steward/steward/internal/gitignore"
)

const (
	defaultMaxEntries   = 200_000
	defaultMaxFileBytes = 2 << 20
	maxDepth            = 64
)

// Options bound a walk. Zero means the default.
type Options struct {
	MaxEntries   int
	MaxFileBytes int64
	Sensitive    []string // Further patterns, as in .gitignore.
	Concurrent   bool     // The file system may be used by several goroutines at once.
	Withheld     []string // Further sensitive paths; a folder's ends in a slash.
}

// visit is a folder that is yet to be listed, with the patterns in force there.
type visit struct {
	dir                          *Dir
	depth                        int
	ignored, generated, vendored *gitignore.Patterns
}

type walker struct {
	*Tree
	queue     []visit
	links     []*File
	sensitive *gitignore.Patterns
	withheld  map[string]bool
	room      int
}

// Walk lists fsys breadth first. It fails only if the root cannot be read.
func Walk(ctx context.Context, fsys fs.FS, opts Options) (*Tree, error) {
	opts.MaxEntries = cmp.Or(opts.MaxEntries, defaultMaxEntries)
	opts.MaxFileBytes = cmp.Or(opts.MaxFileBytes, defaultMaxFileBytes)
	root := &Dir{Path: ".", Name: "."}
	w := walker{Tree: &Tree{Root: root, fsys: fsys, opts: opts, byPath: map[string]*Dir{}}, room: opts.MaxEntries}
	w.sensitive = w.parsePatterns(nil, root, strings.ToLower(strings.Join(opts.Sensitive, "\n")))
	w.withheld = map[string]bool{}
	for _, p := range opts.Withheld {
		w.withheld[strings.TrimSuffix(p, "/")] = true
	}
	w.queue = []visit{{dir: root}}
	if data, err := w.Metadata(".git/info/exclude"); err == nil {
		w.queue[0].ignored = w.parsePatterns(nil, root, Decode(data))
	}
	for ahead := []listing{}; len(w.queue) > 0 && w.room >= 0; w.queue, ahead = w.queue[1:], ahead[1:] {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		if len(ahead) == 0 {
			ahead = w.readAhead()
		}
		v, entries, err := w.queue[0], ahead[0].entries, ahead[0].err
		if err != nil && v.dir == root {
			return nil, fmt.Errorf("read the root folder: %w", cause(err))
		} else if err != nil {
			w.Unreadable(v.dir.Path, err)
		}
		w.list(v, entries)
	}
	if w.room < 0 {
		w.Partial = true
		w.Warn("partial", "", "the repository has more than the limit of %d files and folders; only the shallowest were seen", opts.MaxEntries)
	}
	w.followLinks()
	return w.Tree, nil
}

func (w *walker) list(v visit, entries []fs.DirEntry) {
	d := v.dir
	if isOutput(d, entries) {
		w.Generated = append(w.Generated, d.Path+"/")
		return
	}
	w.Dirs, w.byPath[d.Path] = append(w.Dirs, d), d
	if d.Parent != nil {
		d.Parent.Dirs = append(d.Parent.Dirs, d)
	}
	if text := w.control(d, entries, ".gitignore"); text != "" {
		v.ignored = w.parsePatterns(v.ignored, d, text)
	}
	if text := w.control(d, entries, ".gitattributes"); text != "" {
		v.generated = w.parsePatterns(v.generated, d, marked(text, "linguist-generated"))
		v.vendored = w.parsePatterns(v.vendored, d, marked(text, "linguist-vendored"))
	}
	if len(entries) > w.room { // Of a folder that does not fit, keep what says most.
		entries = slices.Clone(entries)
		slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return rank(a) - rank(b) })
		defer func() { slices.SortFunc(d.Files, func(a, b *File) int { return byName(a, b.Name) }) }()
	}
	for _, e := range entries {
		if w.room--; w.room < 0 {
			return
		}
		name := e.Name()
		p := join(d.Path, name)
		switch {
		case name == ".git" || name == ".hg" || name == ".svn":
		case w.isSensitive(p, name, d.Name, e.IsDir()):
			if e.IsDir() {
				p += "/"
			}
			w.Sensitive = append(w.Sensitive, p)
		case e.IsDir():
			w.folder(v, &Dir{Path: p, Name: name, Parent: d})
		case !v.ignored.Match(p, name, false):
			w.file(v, &File{Path: p, Name: name, Dir: d}, e)
		}
	}
}

func (w *walker) folder(v visit, d *Dir) {
	ignored := v.ignored.Match(d.Path, d.Name, true)
	switch {
	case isToolFolder(d.Name) || ignored && (isOutputName(d) || isIgnoredOutput(d.Name)):
		w.Generated = append(w.Generated, d.Path+"/")
	case ignored:
	case v.depth == maxDepth:
		w.Partial = true
		w.Warn("partial", d.Path, "is deeper than the limit of %d folders", maxDepth)
	default:
		d.Generated, d.vendored = d.Parent.Generated, d.Parent.vendored || v.vendored.Match(d.Path, d.Name, true)
		if !d.Generated && (holdsGenerated(d) || v.generated.Match(d.Path, d.Name, true)) {
			d.Generated = true
			w.Generated = append(w.Generated, d.Path+"/")
		}
		w.queue = append(w.queue, visit{d, v.depth + 1, v.ignored, v.generated, v.vendored})
	}
}

func (w *walker) file(v visit, f *File, e fs.DirEntry) {
	if e.Type()&fs.ModeSymlink != 0 {
		w.links = append(w.links, f)
		return
	} else if !e.Type().IsRegular() { // Opening a pipe could wait for ever.
		return
	}
	info, err := e.Info()
	if err != nil {
		w.Unreadable(f.Path, err)
		return
	}
	f.Size, f.Generated, f.Vendored = info.Size(), f.Dir.Generated, f.Dir.vendored || v.vendored.Match(f.Path, f.Name, false)
	if !f.Generated && (isGeneratedFile(f.Name) || v.generated.Match(f.Path, f.Name, false)) {
		f.Generated = true
		w.Generated = append(w.Generated, f.Path)
	}
	f.Dir.Files, w.Files = append(f.Dir.Files, f), append(w.Files, f)
}

// control reads one of git's own files. Like git, it follows no link to one.
func (w *walker) control(d *Dir, entries []fs.DirEntry, name string) string {
	i, ok := slices.BinarySearchFunc(entries, name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
	if !ok || !entries[i].Type().IsRegular() {
		return ""
	}
	text, _ := w.Text(&File{Path: join(d.Path, name), Size: 4096})
	return text
}

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}
