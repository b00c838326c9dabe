package requirement

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/internal/textfile"
)

// maxSpecFiles limits those of one spec, and so the reading of a folder that is none.
const maxSpecFiles = 500

// mainFiles hold the criteria of a spec-kit or Kiro spec, or the purpose of an OpenSpec change.
var mainFiles = []string{"proposal.md", "spec.md", "requirements.md", "bugfix.md"}

// ReadSpec reads a spec-kit, Kiro or OpenSpec folder: its criteria, its tasks.md
// as the steps, and its other files as reading. A folder of such folders gives
// them all, one after the other. fsys is the repository, and dir a path in it.
//
// The warnings are those of [Requirement.WithTasks].
func ReadSpec(fsys fs.FS, dir string) (_ Requirement, warnings []string, err error) {
	if mainFile(fsys, dir) != "" {
		return readOneSpec(fsys, dir)
	}
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return Requirement{}, nil, err
	}

	var specs []Requirement
	for _, entry := range entries {
		inner := path.Join(dir, entry.Name())
		if mainFile(fsys, inner) == "" {
			continue
		}
		r, more, err := readOneSpec(fsys, inner)
		if err != nil {
			return Requirement{}, nil, err
		}
		specs, warnings = append(specs, r), append(warnings, more...)
	}
	if len(specs) == 0 {
		return Requirement{}, nil, textfile.In(dir, errors.New("is no spec's folder: it has none of "+strings.Join(mainFiles, ", ")))
	}
	r, err := Join(specs...)
	return r, warnings, err
}

func mainFile(fsys fs.FS, dir string) string {
	for _, name := range mainFiles {
		if _, err := fs.Stat(fsys, path.Join(dir, name)); err == nil {
			return path.Join(dir, name)
		}
	}
	return ""
}

func readOneSpec(fsys fs.FS, dir string) (r Requirement, warnings []string, err error) {
	files, err := specFiles(fsys, dir)
	if err != nil {
		return r, nil, err
	}
	main := mainFile(fsys, dir)
	deltas := slices.DeleteFunc(slices.Clone(files), func(f string) bool { return !strings.HasPrefix(f, path.Join(dir, "specs")+"/") })
	if path.Base(main) == "proposal.md" {
		r, err = readChange(fsys, main, deltas)
	} else {
		r, err = readRequirement(fsys, main)
	}
	if err != nil {
		return r, nil, err
	}
	r.ID = cmp.Or(r.ID, strings.Trim(path.Base(dir), "."))
	r.ReadFirst = files

	tasks := path.Join(dir, "tasks.md")
	if !slices.Contains(files, tasks) {
		return r, nil, nil
	}
	data, err := readLimited(fsys, tasks)
	if err != nil {
		return r, nil, err
	}
	return r.WithTasks(tasks, data)
}

func specFiles(fsys fs.FS, dir string) (files []string, err error) {
	err = fs.WalkDir(fsys, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name != dir && entry.IsDir() && (entry.Name() == "checklists" || entry.Name()[0] == '.'):
			return fs.SkipDir // Checklists judge the spec, not the code.
		case len(files) == maxSpecFiles:
			return textfile.In(dir, fmt.Errorf("has more than the limit of %d files: name its spec file instead", maxSpecFiles))
		case !entry.IsDir() && entry.Name()[0] != '.':
			files = append(files, name)
		}
		return nil
	})
	return files, err
}

func readLimited(fsys fs.FS, name string) ([]byte, error) {
	if info, err := fs.Stat(fsys, name); err == nil && (info.Size() > maxFileBytes || !info.Mode().IsRegular()) {
		return nil, textfile.In(name, fmt.Errorf("must be a file within the limit of %d MiB", maxFileBytes>>20))
	}
	return fs.ReadFile(fsys, name)
}

func readRequirement(fsys fs.FS, name string) (Requirement, error) {
	data, err := readLimited(fsys, name)
	if err != nil {
		return Requirement{}, err
	}
	return Parse(name, data)
}

// readChange reads an OpenSpec change, whose proposal says why and whose delta specs say what must hold.
func readChange(fsys fs.FS, proposal string, deltas []string) (Requirement, error) {
	var parts []Requirement
	for _, name := range slices.DeleteFunc(deltas, func(name string) bool { return path.Ext(name) != ".md" }) {
		part, err := readLoosely(fsys, name)
		if err != nil {
			return Requirement{}, err
		}
		if len(part.Criteria) > 0 { // One that only removes requirements has none.
			part.ID = path.Base(path.Dir(name))
			parts = append(parts, part)
		}
	}
	about, err := readLoosely(fsys, proposal)
	if err != nil {
		return Requirement{}, err
	}
	if len(parts) == 0 {
		return readRequirement(fsys, proposal)
	}

	r := union(parts)
	r.ID = about.ID
	r.Title = cmp.Or(about.Title, strings.ReplaceAll(path.Base(path.Dir(proposal)), "-", " "))
	r.Objective = cmp.Or(about.Objective, r.Title)
	r.Constraints = append(about.Constraints, r.Constraints...)
	r, err = r.Normalize()
	return r, textfile.In(proposal, err)
}

// readLoosely reads a file that may lack an objective or criteria.
func readLoosely(fsys fs.FS, name string) (Requirement, error) {
	data, err := readLimited(fsys, name)
	if err != nil {
		return Requirement{}, err
	}
	text, err := decode(name, data)
	if err != nil {
		return Requirement{}, err
	}
	r, err := readText(name, text)
	return r, textfile.In(name, err)
}
