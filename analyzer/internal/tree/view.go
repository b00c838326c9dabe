package tree

import (
	"cmp"
	"io"
	"io/fs"
	"slices"
	"time"
)

// Open makes a tree an [fs.FS] that holds only what is listed in it.
func (t *Tree) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	if d := t.Dir(name); d != nil {
		open := &openDir{info: info{name: d.Name, mode: fs.ModeDir}}
		for _, sub := range d.Dirs {
			open.entries = append(open.entries, fs.FileInfoToDirEntry(info{name: sub.Name, mode: fs.ModeDir}))
		}
		for _, f := range d.Files {
			open.entries = append(open.entries, fs.FileInfoToDirEntry(info{name: f.Name, size: f.Size}))
		}
		return open, nil
	}
	f := t.File(name)
	if f == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	} else if f.Size > t.opts.MaxFileBytes {
		return nil, &fs.PathError{Op: "open", Path: name, Err: ErrTooLarge}
	}
	r, err := t.fsys.Open(cmp.Or(f.Target, f.Path))
	if err != nil {
		return nil, err
	}
	return openFile{r, info{name: f.Name, size: f.Size}}, nil
}

type info struct {
	name string
	size int64
	mode fs.FileMode
}

func (i info) Name() string               { return i.name }
func (i info) Size() int64                { return i.size }
func (i info) Mode() fs.FileMode          { return i.mode | 0o444 }
func (i info) ModTime() time.Time         { return time.Time{} }
func (i info) IsDir() bool                { return i.mode.IsDir() }
func (i info) Sys() any                   { return nil }
func (i info) Stat() (fs.FileInfo, error) { return i, nil }

type openFile struct {
	io.ReadCloser
	info
}

type openDir struct {
	info
	entries []fs.DirEntry
}

func (d *openDir) Read([]byte) (int, error) { return 0, fs.ErrInvalid }
func (d *openDir) Close() error             { return nil }

func (d *openDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.entries) == 0 {
		return nil, io.EOF
	} else if n <= 0 || n > len(d.entries) {
		n = len(d.entries)
	}
	page := slices.Clone(d.entries[:n])
	d.entries = d.entries[n:]
	return page, nil
}
