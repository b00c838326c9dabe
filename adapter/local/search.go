package local

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/steward/steward/port/invalid"
)

const (
	maxPatternBytes  = 4096
	maxGlobSpecials  = 8 // Matching backtracks over each "{" and "**".
	maxShownLine     = 500
	maxSearchedLine  = 16 << 20
	leftOutOfSearch  = "Files that git ignores, or that you may not read, are left out."
	binaryProbeBytes = 8000 // As far as git looks.
)

// findings is the lines of a result, up to a size.
type findings struct {
	text  strings.Builder
	limit int
	full  bool
}

// add returns [fs.SkipAll] once there is no more room.
func (f *findings) add(line string) error {
	if f.text.Len() > 0 && f.text.Len()+len(line) > f.limit {
		f.full = true
		return fs.SkipAll
	}
	f.text.WriteString(line + "\n")
	return nil
}

func (f *findings) String() string {
	switch {
	case f.full:
		return f.text.String() + "[Cut off: there is more. Narrow the pattern or the path.]"
	case f.text.Len() == 0:
		return "[Nothing matches. " + leftOutOfSearch + "]"
	}
	return strings.TrimSuffix(f.text.String(), "\n")
}

type globInput struct {
	Pattern string `json:"pattern" jsonschema:"Such as **/*.go or src/*.{ts,tsx}. A * stays within one name, and ** spans folders."`
	Path    string `json:"path,omitempty" jsonschema:"The folder at which the pattern starts. Leave it out for the working directory."`
}

func (w *Workspace) glob(ctx context.Context, in globInput) (string, error) {
	pattern, err := checkGlob("pattern", in.Pattern)
	if err != nil {
		return "", err
	}
	if _, err := w.locateDir(ctx, in.Path); err != nil {
		return "", err
	}
	s, err := w.newSearch(ctx, in.Path)
	if err != nil {
		return "", err
	}

	found := findings{limit: w.maxOutput}
	s.wanted = func(below string) bool { return doublestar.MatchUnvalidated(pattern, below) }
	s.visit = func(_, shown string) error { return found.add(shown) }
	if err := s.run(ctx); err != nil {
		return "", pathError(in.Path, err)
	}
	if found.text.Len() == 0 && !strings.Contains(pattern, "/") && !strings.Contains(pattern, "**") {
		// Unlike grep's glob, this one is anchored, and a model would conclude that there are no such files.
		return found.String() + "\n[Subfolders were not searched: for that, write **/" + pattern + "]", nil
	}
	return found.String(), nil
}

func checkGlob(field, pattern string) (string, error) {
	pattern = strings.TrimPrefix(pattern, "./")
	switch {
	case pattern == "":
		return "", invalid.Field(field, "is empty")
	case len(pattern) > maxPatternBytes || strings.Count(pattern, "{")+strings.Count(pattern, "**") > maxGlobSpecials:
		return "", invalid.Field(field, `is past the limit of %d bytes, or of %d "{" and "**"`, maxPatternBytes, maxGlobSpecials)
	case pattern[0] == '/' || strings.HasPrefix(pattern, "../"):
		return "", invalid.Field(field, `must lie within "path": give the folder there`)
	case !doublestar.ValidatePattern(pattern):
		return "", invalid.Field(field, `has a "[" or "{" that is not closed`)
	case strings.HasSuffix(pattern, "/"):
		return pattern + "**", nil
	}
	return pattern, nil
}

type grepInput struct {
	Pattern string `json:"pattern" jsonschema:"A regular expression in RE2 syntax, tried on each line. Start it with (?i) to ignore case."`
	Path    string `json:"path,omitempty" jsonschema:"A file or folder. Leave it out for the working directory."`
	Glob    string `json:"glob,omitempty" jsonschema:"Only files that match, such as *.go at any depth or src/**/*.ts. A leading ! leaves them out."`
}

func (w *Workspace) grep(ctx context.Context, in grepInput) (string, error) {
	if in.Pattern == "" || len(in.Pattern) > maxPatternBytes {
		return "", invalid.Field("pattern", "must have from 1 to the limit of %d bytes", maxPatternBytes)
	}
	pattern, err := regexp.Compile(in.Pattern)
	if err != nil {
		return "", invalid.Field("pattern", `%v; RE2 has no lookaround, and a literal "(" is written "\("`, err)
	}
	wanted, err := fileFilter(in.Glob)
	if err != nil {
		return "", err
	}
	s, err := w.newSearch(ctx, in.Path)
	if err != nil {
		return "", err
	}

	g := grepper{w: w, pattern: pattern, found: findings{limit: w.maxOutput}, reader: bufio.NewReaderSize(nil, 64<<10), buffer: make([]byte, 64<<10)}
	s.wanted = wanted
	s.visit = func(rel, shown string) error { return g.file(ctx, rel, shown) }
	if err := s.run(ctx); err != nil {
		return "", pathError(in.Path, err)
	}
	return g.found.String(), nil
}

// fileFilter reads a glob as ripgrep does: one with no slash is for a name at any depth.
func fileFilter(glob string) (func(below string) bool, error) {
	if glob == "" {
		return func(string) bool { return true }, nil
	}
	glob, negated := strings.CutPrefix(glob, "!")
	anchored := strings.Contains(glob, "/")
	glob, err := checkGlob("glob", glob)
	if err != nil {
		return nil, err
	}
	return func(below string) bool {
		if !anchored {
			below = path.Base(below)
		}
		return doublestar.MatchUnvalidated(glob, below) != negated
	}, nil
}

// grepper searches one file after another with the same buffers.
type grepper struct {
	w       *Workspace
	pattern *regexp.Regexp
	found   findings
	reader  *bufio.Reader
	buffer  []byte
}

// file says so in the findings if it cannot search all of a file, since silence would mean no match.
func (g *grepper) file(ctx context.Context, rel, shown string) error {
	err := g.scan(ctx, rel, shown)
	switch {
	case err == nil || errors.Is(err, fs.SkipAll) || ctx.Err() != nil:
		return err
	case errors.Is(err, bufio.ErrTooLong):
		err = fmt.Errorf("has a line longer than the limit of %d MiB", maxSearchedLine>>20)
	}
	return g.found.add(fmt.Sprintf("[Not searched to its end: %v]", pathError(shown, err)))
}

func (g *grepper) scan(ctx context.Context, rel, shown string) error {
	f, _, err := g.w.openRegular(rel)
	if err != nil {
		return err
	}
	defer f.Close()

	g.reader.Reset(asText(f))
	start, _ := g.reader.Peek(binaryProbeBytes) // A failure to read shows again below.
	if bytes.IndexByte(start, 0) >= 0 {
		return nil
	}

	lines := bufio.NewScanner(g.reader)
	lines.Buffer(g.buffer, maxSearchedLine)
	for n := 1; lines.Scan(); n++ {
		if n%4096 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !g.pattern.Match(lines.Bytes()) {
			continue
		}
		if err := g.found.add(fmt.Sprintf("%s:%d:%s", shown, n, g.excerpt(lines.Bytes()))); err != nil {
			return err
		}
	}
	return lines.Err()
}

// excerpt keeps of a long line, such as minified code has, the part round its first match.
func (g *grepper) excerpt(line []byte) string {
	if len(line) <= maxShownLine {
		return strings.ToValidUTF8(string(line), "\uFFFD")
	}
	from := max(0, g.pattern.FindIndex(line)[0]-maxShownLine/4)
	to := min(len(line), from+maxShownLine)

	text := strings.ToValidUTF8(string(line[from:to]), "")
	if from > 0 {
		text = "…" + text
	}
	if to < len(line) {
		text += "…"
	}
	return text
}
