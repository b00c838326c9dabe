package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/textfile"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/routine/workflow/internal/expr"
)

// Entries loads entry modules. adapter/js has the one for JavaScript.
type Entries interface {
	// Load evaluates a module. It reads that and every import before it returns.
	Load(ctx context.Context, e Entry) (Module, error)
}

// Entry is a module to load. Names are paths within the workflow's folder.
type Entry struct {
	Name string
	Read func(name string) (string, error)
}

// Module is a loaded entry. It is safe for concurrent use.
type Module interface {
	// Definition returns the default export, with {"$function": name} in place of each function.
	Definition() json.RawMessage
	// Call runs the function of that name as a transform, and returns its value as JSON.
	Call(ctx context.Context, function string, s Scope) (json.RawMessage, error)
}

// loadEntry returns the workflow that manifest's entry defines, and the files that it is made of.
func loadEntry(ctx context.Context, entries Entries, fsys fs.FS, manifest *Workflow) (*Workflow, map[string]string, error) {
	files, dir := map[string]string{}, path.Dir(manifest.file)
	module, err := entries.Load(ctx, Entry{Name: path.Clean(manifest.Entry), Read: func(name string) (string, error) {
		if !fs.ValidPath(name) || fsys == nil {
			return "", fmt.Errorf("%s lies outside the workflow's folder", name)
		} else if len(files) == maxEntryFiles {
			return "", fmt.Errorf("imports more than the limit of %d files", maxEntryFiles)
		}
		data, err := readFile(fsys, path.Join(dir, name))
		if err == nil {
			files[name], err = textfile.Decode(data)
		}
		return files[name], err
	}})

	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	var merged json.RawMessage
	if err == nil {
		merged, err = overlay(manifest, module.Definition())
	}
	if err != nil {
		return nil, nil, manifest.entryProblem("%v", err)
	}
	w, err := parseJSON(path.Join(dir, manifest.Entry), merged, true)
	if err == nil {
		w.module, err = module, reconcile(manifest, w)
	}
	return w, files, err
}

func (w *Workflow) entryProblem(format string, args ...any) *invalid.Error {
	return &invalid.Error{Problems: []invalid.Problem{{File: w.file, Field: "entry", Message: fmt.Sprintf(format, args...)}}}
}

// overlay returns an entry's definition, with the manifest's value for each top-level key that it lacks.
func overlay(manifest *Workflow, definition json.RawMessage) (json.RawMessage, error) {
	entry, err := jsontree.Parse(definition)
	if err != nil || entry.Get("id") == nil || entry.Get("steps") == nil {
		return nil, errors.Join(errors.New("its default export must be an object with an id and steps"), err)
	}
	base, err := jsontree.Parse(manifest.raw)
	if err != nil {
		return nil, err
	}
	members := slices.DeleteFunc(entry.Children, func(m *jsontree.Node) bool { return m.Key == "entry" })
	entry = expr.Object(members...)
	for _, m := range base.Children {
		if entry.Get(m.Key) == nil {
			members = append(members, m)
		}
	}
	return expr.Object(members...).JSON(), nil
}

// reconcile checks that an entry has the id, and the top-level ids and kinds, of its manifest.
func reconcile(manifest, entry *Workflow) error {
	if entry.ID != manifest.ID {
		return manifest.entryProblem("has the id %q, and the manifest %q", entry.ID, manifest.ID)
	}
	describe := func(w *Workflow, i int) string {
		if i >= len(w.steps.steps) {
			return "missing"
		}
		return fmt.Sprintf("%q (%s)", w.steps.steps[i].id, w.steps.steps[i].kind)
	}
	for i := range max(len(manifest.steps.steps), len(entry.steps.steps)) {
		if a, b := describe(entry, i), describe(manifest, i); a != b {
			return manifest.entryProblem("step %d is %s in the entry, and %s in the manifest", i+1, a, b)
		}
	}
	return checkApprovers(manifest, entry)
}
