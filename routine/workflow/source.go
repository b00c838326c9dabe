package workflow

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/port/invalid"
)

// Source says where a workflow is. Exactly one of Path, ID and Inline is set. The
// error for one that names no file wraps [fs.ErrNotExist].
type Source struct {
	// FS holds the file, its entry module and its subworkflows. A subworkflow
	// is found by its id, or else in a folder of that name beside its parent's.
	// It may be nil for an inline workflow that has neither.
	FS     fs.FS
	Path   string          // Of a WORKFLOW.md or its folder, within FS.
	ID     string          // Stands for .workflows/<id>/WORKFLOW.md.
	Inline json.RawMessage // What a file's front matter would hold.
	Base   string          // The folder of an inline workflow's entry; empty means the top of FS.
}

const fileName = "WORKFLOW.md"

// errNotFound is wrapped, beside an [*invalid.Error], when a [Source] names no file.
var errNotFound = errors.New("no such workflow")

type notFound struct{ error }

func (e notFound) Unwrap() []error { return []error{e.error, errNotFound, fs.ErrNotExist} }

func pathOf(id string) string { return path.Join(".workflows", id, fileName) }

// Load reads a workflow as it is written, without its entry module or its
// subworkflows; [Engine.Check] reads those too. A malformed file gives an
// [*invalid.Error] that lists every problem with its line.
func Load(src Source) (*Workflow, error) {
	switch {
	case len(src.Inline) > 0 && src.Path+src.ID == "":
		return parseJSON(path.Join(src.Base, "(inline)"), src.Inline, false)
	case len(src.Inline) > 0 || (src.Path == "") == (src.ID == ""):
		return nil, invalid.Field("workflow", "needs exactly one of a path, an id and an inline definition")
	case src.ID != "" && !idPattern.MatchString(src.ID):
		return nil, invalid.Field("workflow", "%.80q is not the id of a workflow, which has %s", src.ID, idForm)
	}
	file := path.Clean(cmp.Or(src.Path, pathOf(src.ID)))
	if src.FS == nil || !fs.ValidPath(file) {
		return nil, notFound{invalid.Field("workflow", "%q lies outside the folder that workflows are read from", file)}
	}
	if info, err := fs.Stat(src.FS, file); err == nil && info.IsDir() {
		file = path.Join(file, fileName)
	}
	data, err := readFile(src.FS, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound{invalid.Field("workflow", "there is no file %s", file)}
	} else if err != nil {
		return nil, err
	}
	doc, err := yamldoc.ParseFrontMatter(file, data)
	if err != nil {
		return nil, err
	}
	return parse(file, doc, false)
}

func readFile(fsys fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(fsys, name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, invalid.Field("", "%s is not a regular file", name)
	case info.Size() > yamldoc.MaxBytes:
		return nil, invalid.Field("", "%s is larger than the limit of %d MiB", name, yamldoc.MaxBytes>>20)
	}
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, yamldoc.MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return data, nil
}

// parseJSON reads a definition that has no lines of its own.
func parseJSON(file string, data []byte, fromEntry bool) (w *Workflow, err error) {
	doc, err := yamldoc.Parse("definition.json", data)
	if err == nil {
		w, err = parse(file, doc, fromEntry)
	}
	if bad, ok := errors.AsType[*invalid.Error](err); ok {
		for i := range bad.Problems {
			bad.Problems[i].File, bad.Problems[i].Line = file, 0
		}
	}
	if err != nil {
		return nil, err
	}
	for i := range w.warnings {
		w.warnings[i].Line = 0
	}
	for _, s := range w.all {
		s.at.Line = 0
	}
	return w, nil
}
