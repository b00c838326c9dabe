package web

import (
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// diffLine is one line of a unified diff.
type diffLine struct{ Class, Text string }

// diffOf compares two texts. Unless they are whole files, how they end is not told.
func diffOf(before, after string, files bool) []diffLine {
	if !files {
		before, after = before+"\n", after+"\n"
	}
	patch := string(diff.Diff("before", []byte(before), "after", []byte(after)))
	_, hunks, differs := strings.Cut(patch, "\n@@")
	if !differs {
		return nil
	}
	return diffLines("@@" + hunks)
}

func diffLines(patch string) (lines []diffLine) {
	inHunk := false
	for line := range strings.Lines(patch) {
		class := ""
		switch {
		case strings.HasPrefix(line, "diff "):
			class, inHunk = "hunk", false
		case strings.HasPrefix(line, "@@"):
			class, inHunk = "hunk", true
		case !inHunk:
			class = "hunk"
		case line[0] == '+':
			class = "added"
		case line[0] == '-':
			class = "removed"
		}
		lines = append(lines, diffLine{class, strings.TrimSuffix(line, "\n")})
	}
	return lines
}
