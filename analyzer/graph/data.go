package graph

import (
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/steward/steward/analyzer/internal/lang"
)

// embedding is a pattern of files that a source file has compiled in.
type embedding struct {
	pattern string // From the repository's root.
	by      *file
}

var (
	goEmbed     = regexp.MustCompile(`(?m)^[ \t]*//go:embed (.+)`)
	rustInclude = regexp.MustCompile(`\binclude(?:_str|_bytes)?!\(\s*"([^"]+)"`)
	// dataFolder matches the folders of what tests read, and never import.
	dataFolder = regexp.MustCompile(`^(?i:testdata|test[-_]?(?:data|files|cases)|(?:__)?(?:fixtures?|snapshots?|mocks)(?:__)?|goldens?)$`)
)

func (g *Graph) addEmbeddings(f *file, text string) {
	var patterns []string
	switch {
	case f.Language == "go" && strings.Contains(text, "//go:embed"):
		for _, m := range goEmbed.FindAllStringSubmatch(text, -1) {
			patterns = append(patterns, strings.Fields(m[1])...)
		}
	case f.Language == "rust" && strings.Contains(text, "include"):
		for _, m := range rustInclude.FindAllStringSubmatch(text, -1) {
			patterns = append(patterns, m[1])
		}
	}
	for _, pattern := range patterns {
		pattern = strings.TrimPrefix(strings.Trim(pattern, "\"`"), "all:")
		g.embeddings = append(g.embeddings, embedding{path.Join(path.Dir(f.Path), pattern), f})
	}
}

// readers returns the files that use the one at p as data: those that embed it, or else the tests that it lies among.
func (g *Graph) readers(p string) (found []string) {
	for _, e := range g.embeddings {
		if doublestar.MatchUnvalidated(e.pattern, p) || doublestar.MatchUnvalidated(e.pattern+"/**", p) {
			found = append(found, e.by.Path)
		}
	}

	folders := strings.Split(path.Dir(p), "/")
	for i, name := range folders {
		isData := lang.Of(p) == "" || lang.Markup(lang.Of(p))
		switch {
		case dataFolder.MatchString(name):
			return append(found, g.testsAround(path.Join(append([]string{"."}, folders[:i]...)...))...)
		case lang.TestFolder(name) && isData && !dataFolder.MatchString(path.Base(path.Dir(p))):
			return append(found, g.testsAround(path.Join(folders[:i+1]...))...)
		}
	}
	return found
}

// testsAround returns the tests in or below a folder, or those of the nearest above it that has any. Go's read only their own.
func (g *Graph) testsAround(dir string) (tests []string) {
	for _, f := range g.byFolder[dir] {
		if f.Test && f.Language == "go" {
			tests = append(tests, f.Path)
		}
	}
	if len(tests) > 0 {
		return tests
	}
	for _, f := range g.below(dir) {
		if f.Test && !f.unbuilt {
			tests = append(tests, f.Path)
		}
	}
	if len(tests) == 0 && dir != "." {
		return g.testsAround(path.Dir(dir))
	}
	return tests
}
