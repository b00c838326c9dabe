package compiler

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/compiler/internal/glob"
	"github.com/steward/steward/compiler/internal/testfile"
	"github.com/steward/steward/port/invalid"
)

// application returns the folder of work that names no files: the application
// that the profile is narrowed to, or the only one, or else the repository.
func (j *job) application() string {
	p := j.Profile
	if p.Scope == "" && len(p.Applications) == 1 && !slices.ContainsFunc(p.Packages, func(pkg analyzer.Package) bool {
		return !glob.Covers(under(p.Applications[0].Root), under(pkg.Root))
	}) {
		return p.Applications[0].Root
	}
	return cmp.Or(p.Scope, ".")
}

func (j *job) secrets() []string { return profileGlobs(j.Profile.SensitivePaths) }

// generated returns folders only: a lock file changes with the work that needs it.
func (j *job) generated() []string {
	return slices.DeleteFunc(profileGlobs(j.Profile.GeneratedPaths), func(g string) bool { return !strings.HasSuffix(g, "/**") })
}

func profileGlobs(paths []string) (globs []string) {
	for _, p := range paths {
		pattern := glob.Escape(p)
		if strings.HasSuffix(p, "/") {
			pattern = under(p)
		}
		if glob.Check(pattern) == nil {
			globs = append(globs, pattern)
		}
	}
	return globs
}

// given returns the globs of a list of files that the author wrote.
func (j *job) given(files []string) (globs []string) {
	for _, f := range files {
		switch info := j.stat(path.Clean(f)); {
		case info != nil && !info.IsDir():
			globs = append(globs, glob.Escape(path.Clean(f)))
		case info != nil || strings.HasSuffix(f, "/") || f == ".":
			globs = append(globs, path.Join(f, "**"))
		default:
			globs = append(globs, strings.TrimPrefix(f, "./"))
		}
	}
	return globs
}

func (j *job) checkGivenFiles() error {
	var bad invalid.Error
	checkGlobs(&bad, "files", j.given(j.Requirement.Files)...)
	for i, s := range j.Requirement.Stories {
		checkGlobs(&bad, fmt.Sprintf("stories[%d].files", i), j.given(s.Files)...)
	}
	for i, s := range j.Requirement.Steps {
		checkGlobs(&bad, fmt.Sprintf("steps[%d].files", i), j.given(s.Files)...)
	}
	return bad.Err()
}

// scope returns the files that a piece of work may change. If the text says
// where all of it lies, they are just those. If it says so of a part, the rest is
// given room in the same folders; and if it names no code, in the application.
func (j *job) scope(w *work) []string {
	if len(w.files) > 0 {
		return w.files
	}
	named := j.mentions(w.title + "\n" + w.description)
	complete := len(named) > 0
	if !complete {
		complete = !slices.ContainsFunc(w.parts(), func(it item) bool { return len(it.files) == 0 && !it.incidental() })
	}
	for _, it := range w.parts() {
		named = appendNew(named, it.files...)
	}
	if complete && slices.ContainsFunc(named, isCode) || complete && len(named) > 0 && len(w.tasks) > 0 {
		return j.withTests(named)
	}
	if files := j.given(j.Requirement.Files); len(files) > 0 {
		return appendNew(files, named...)
	}
	if !slices.ContainsFunc(named, isCode) {
		named = appendNew(named, j.mentions(j.Requirement.Objective)...)
	}
	scope := j.withTests(named)
	for _, pattern := range named {
		if dir := folder(pattern); isCode(pattern) && dir != "." {
			scope = appendNew(scope, under(dir))
		}
	}
	if !slices.ContainsFunc(named, func(p string) bool { return isCode(p) && folder(p) != "." }) {
		w.unplaced = true
		return tidy(append(named, under(j.application())))
	}
	if len(w.tasks) == 0 {
		j.warn("Some criteria of %s name no files, yet it owns only the folders of the files that are named. Name the others too if they lie elsewhere.", w.id)
	}
	return scope
}

func isCode(pattern string) bool {
	return !proseFile.MatchString(pattern) && (testfile.IsSource(pattern) || strings.HasSuffix(pattern, "*"))
}

// folder returns the deepest folder that holds all that a glob matches.
func folder(pattern string) string {
	parts, literal := glob.Prefix(pattern)
	if literal {
		parts = parts[:len(parts)-1]
	}
	return cmp.Or(strings.Join(parts, "/"), ".")
}

// tidy sorts globs, and drops those that another covers.
func tidy(globs []string) []string {
	globs = slices.Compact(slices.Sorted(slices.Values(globs)))
	folders := slices.DeleteFunc(slices.Clone(globs), func(g string) bool { return !strings.HasSuffix(g, "**") })
	globs = slices.DeleteFunc(globs, func(inner string) bool {
		return slices.ContainsFunc(folders, func(outer string) bool {
			return outer != inner && glob.Covers(outer, inner) && !glob.Covers(inner, outer)
		})
	})
	if len(globs) > maxGlobs {
		return []string{"**"}
	}
	return globs
}

// withTests adds the tests that go with each file, whether or not they exist yet.
func (j *job) withTests(globs []string) []string {
	all := slices.Clone(globs)
	for _, pattern := range globs {
		parts, literal := glob.Prefix(pattern)
		if !literal || !isCode(pattern) || testfile.Is(pattern) {
			continue
		}
		dir, ext := path.Dir(pattern), path.Ext(pattern)
		stem, before := strings.TrimSuffix(path.Base(pattern), ext), len(all)
		if j.Graph != nil {
			for _, test := range j.Graph.TestsFor(strings.Join(parts, "/")) {
				if strings.Contains(strings.ToLower(path.Base(test)), strings.ToLower(stem)) {
					all = append(all, glob.Escape(test))
				}
			}
		}
		if len(all) == before {
			all = append(all, j.conventionalTests(dir, stem, ext)...)
		}
	}
	return all
}

func (j *job) conventionalTests(dir, stem, ext string) []string {
	app := glob.Escape(j.application())
	switch ext {
	case ".go":
		return []string{path.Join(dir, stem+"_test.go")}
	case ".ts", ".tsx", ".js", ".jsx", ".mjs":
		return []string{path.Join(dir, stem+".test"+ext), path.Join(dir, stem+".spec"+ext), path.Join(dir, "__tests__", stem+".test"+ext)}
	case ".vue", ".svelte":
		return []string{path.Join(dir, stem+".test.*"), path.Join(dir, stem+".spec.*")}
	case ".py":
		return []string{path.Join(dir, "test_"+stem+ext), path.Join(app, "tests/**", "test_"+stem+ext)}
	case ".rb":
		return []string{path.Join(app, "spec/**", stem+"_spec.rb"), path.Join(app, "test/**", stem+"_test.rb")}
	case ".java", ".kt", ".scala":
		return []string{path.Join(strings.Replace(dir, "src/main", "src/test", 1), stem+"Test"+ext)}
	case ".php", ".cs":
		return []string{path.Join(app, "tests/**", stem+"Test*"+ext)}
	}
	return nil
}

// testScope returns the part of a scope in which tests can be written.
func testScope(scope []string) []string {
	tests := slices.DeleteFunc(slices.Clone(scope), func(g string) bool { return !testfile.Is(g) && !strings.HasSuffix(g, "**") })
	if len(tests) == 0 {
		return scope
	}
	return tests
}

func overlaps(a, b []string) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return glob.Overlap(x, y) })
	})
}
