// Package tree lists a repository once, and is the only way to its contents. It
// leaves out what is ignored or sensitive, so that nothing above it can read that.
package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/internal/textfile"
)

// Tree is the listing of a repository. It is not safe for concurrent use.
type Tree struct {
	Root      *Dir
	Dirs      []*Dir   // Shallow ones first.
	Files     []*File  // Shallow ones first.
	Sensitive []string // Paths; a folder's ends in a slash.
	Generated []string // Likewise.
	Problems  []Problem
	Partial   bool

	fsys   fs.FS
	opts   Options
	byPath map[string]*Dir
}

// Dir is a folder. Its methods take nil as an empty one.
type Dir struct {
	Path, Name string
	Parent     *Dir
	Dirs       []*Dir  // By name.
	Files      []*File // By name.
	Generated  bool    // It holds generated or vendored code.
	vendored   bool
}

// File is a regular file, or a link to one inside the root.
type File struct {
	Path, Name string
	Dir        *Dir
	Size       int64
	Target     string // Where a link leads; empty for other files.
	Generated  bool
	// Vendored is what .gitattributes says. Projects say it of their own code too, to
	// keep that out of their language statistics, so it means no more than that.
	Vendored bool
}

// Problem is something that had to be passed over. Its codes are those of the
// profile's warnings.
type Problem struct{ Code, Path, Message string }

// Warn records a problem.
func (t *Tree) Warn(code, path, format string, args ...any) {
	t.Problems = append(t.Problems, Problem{code, path, fmt.Sprintf(format, args...)})
}

// Dir returns the folder at p, or nil.
func (t *Tree) Dir(p string) *Dir { return t.byPath[p] }

// File returns the file at the clean path p, or nil.
func (t *Tree) File(p string) *File {
	if i := strings.LastIndexByte(p, '/'); i >= 0 {
		return t.byPath[p[:i]].File(p[i+1:])
	}
	return t.Root.File(p)
}

// Sub returns the folder at a path below d, or nil.
func (d *Dir) Sub(p string) *Dir {
	for name := range strings.SplitSeq(p, "/") {
		if d == nil {
			return nil
		}
		i, ok := slices.BinarySearchFunc(d.Dirs, name, func(d *Dir, name string) int { return strings.Compare(d.Name, name) })
		if !ok {
			return nil
		}
		d = d.Dirs[i]
	}
	return d
}

// File returns the first of the files at these paths below d that exists, or nil.
func (d *Dir) File(paths ...string) *File {
	for _, name := range paths {
		in := d
		if i := strings.LastIndexByte(name, '/'); i >= 0 {
			in, name = d.Sub(name[:i]), name[i+1:]
		}
		if in == nil {
			continue
		}
		if i, ok := slices.BinarySearchFunc(in.Files, name, byName); ok {
			return in.Files[i]
		}
	}
	return nil
}

func byName(f *File, name string) int { return strings.Compare(f.Name, name) }

// Glob returns the files below d that match a [path.Match] pattern.
func (d *Dir) Glob(pattern string) []*File {
	if d == nil {
		return nil
	}
	first, rest, deeper := strings.Cut(pattern, "/")
	star := strings.IndexAny(first, "*?[")
	var found []*File
	switch {
	case star < 0 && deeper:
		return d.Sub(first).Glob(rest)
	case star < 0:
		if f := d.File(first); f != nil {
			return []*File{f}
		}
	case deeper:
		for _, sub := range d.Dirs {
			if ok, _ := path.Match(first, sub.Name); ok {
				found = append(found, sub.Glob(rest)...)
			}
		}
	default:
		i, _ := slices.BinarySearchFunc(d.Files, first[:star], byName)
		for ; i < len(d.Files) && strings.HasPrefix(d.Files[i].Name, first[:star]); i++ {
			if ok, _ := path.Match(first, d.Files[i].Name); ok {
				found = append(found, d.Files[i])
			}
		}
	}
	return found
}

// Up yields d and then the folders above it.
func (d *Dir) Up() iter.Seq[*Dir] {
	return func(yield func(*Dir) bool) {
		for at := d; at != nil && yield(at); {
			at = at.Parent
		}
	}
}

// Within reports whether p is dir or lies below it.
func Within(p, dir string) bool {
	return dir == "." || strings.HasPrefix(p, dir) && (len(p) == len(dir) || p[len(dir)] == '/')
}

// ErrTooLarge means that a file is over the size limit.
var ErrTooLarge = errors.New("is larger than the limit")

// Bytes returns a file's content.
func (t *Tree) Bytes(f *File) ([]byte, error) {
	limit := t.opts.MaxFileBytes
	if f.Size <= limit {
		// The file may have grown since it was listed.
		if data, err := t.Head(f, limit+1); err != nil || int64(len(data)) <= limit {
			return data, err
		}
	}
	return nil, fmt.Errorf("%w of %d bytes", ErrTooLarge, limit)
}

// Head returns at most the first n bytes of a file.
func (t *Tree) Head(f *File, n int64) ([]byte, error) {
	name := f.Path
	if f.Target != "" {
		name = f.Target
	}
	r, err := t.fsys.Open(name)
	if err != nil {
		return nil, cause(err)
	}
	defer r.Close()
	buf := bytes.NewBuffer(make([]byte, 0, min(f.Size, n)+bytes.MinRead))
	_, err = buf.ReadFrom(io.LimitReader(r, n))
	return buf.Bytes(), cause(err)
}

// Text returns a file as UTF-8 with "\n" line endings. If it cannot, it records
// why and returns false.
func (t *Tree) Text(f *File) (string, bool) {
	data, err := t.Bytes(f)
	if err != nil {
		t.Unreadable(f.Path, err)
	}
	return Decode(data), err == nil
}

// Unreadable records that reading the file or folder at p failed.
func (t *Tree) Unreadable(p string, err error) {
	if errors.Is(err, ErrTooLarge) {
		t.Warn("too_large", p, "%v, and was not read", err)
	} else {
		t.Warn("unreadable", p, "cannot be read: %v", cause(err))
	}
}

// Decode is [textfile.Decode], except that it replaces what is not UTF-8: a
// Latin-1 name in a comment is no reason to lose a file.
func Decode(data []byte) string {
	text, err := textfile.Decode(data)
	if err != nil {
		text, _ = textfile.Decode(bytes.ReplaceAll(bytes.ToValidUTF8(data, []byte("\ufffd")), []byte{0}, nil))
	}
	return text
}

// cause drops the path from an error, since it may be one on the host.
func cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
