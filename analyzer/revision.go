package analyzer

import (
	"io/fs"
	"strings"

	"github.com/steward/steward/analyzer/internal/tree"
)

const (
	maxRefHops      = 5
	maxGitFileBytes = 64 << 20 // packed-refs grows with the number of tags.
)

// revision reads the checked-out commit from git's own files.
func revision(t *tree.Tree, src Source) string {
	dirs, prefix := src.GitDirs, ""
	if len(dirs) == 0 {
		dirs, prefix = []fs.FS{src.FS}, ".git/"
	}
	read := func(name string) string {
		for _, dir := range dirs {
			if data, err := tree.ReadPlain(dir, prefix+name, maxGitFileBytes); err == nil {
				return strings.TrimSpace(string(data))
			}
		}
		return ""
	}
	value := read("HEAD")
	for range maxRefHops {
		ref, ok := strings.CutPrefix(value, "ref: ")
		if !ok || !strings.HasPrefix(ref, "refs/") || !fs.ValidPath(ref) {
			break
		}
		if ref == "refs/heads/.invalid" {
			t.Warn(string(WarnUnreadable), ".git", "keeps its refs in the reftable format, so the revision is unknown")
		}
		if value = read(ref); value == "" {
			value = packed(read("packed-refs"), ref)
		}
	}
	if len(value) != 40 && len(value) != 64 || strings.Trim(value, "0123456789abcdef") != "" {
		return ""
	}
	return value
}

func packed(refs, ref string) string {
	for line := range strings.Lines(refs) {
		if hash, name, _ := strings.Cut(strings.TrimSpace(line), " "); name == ref {
			return hash
		}
	}
	return ""
}
