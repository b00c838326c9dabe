package analyzer

import (
	"io/fs"
	"strings"

	"github.com/steward/steward/analyzer/internal/tree"
)

const (
	maxRefHops      = 5
	maxGitFileBytes = 64 << 20 // packed-refs and reftables grow with the number of tags.
)

// RefTables reads the refs of a repository that keeps them in git's binary
// format. Package adapter/git/reftable implements it.
type RefTables interface {
	// Ref returns a ref as a loose file would hold it: a hash, or "ref: " and a
	// name. One that was deleted is found, and empty. read gives a file of the git folder.
	Ref(read func(file string) ([]byte, error), name string) (value string, found bool, err error)
}

// revision reads the checked-out commit from git's own files.
func revision(t *tree.Tree, src Source) string {
	dirs := []gitDir{{t, src.RefTables, src.FS, ".git/"}}
	if len(src.GitDirs) > 0 {
		dirs = nil
		for _, fsys := range src.GitDirs {
			dirs = append(dirs, gitDir{t, src.RefTables, fsys, ""})
		}
	}
	lookUp := func(name string) string {
		for _, dir := range dirs {
			if value, found := dir.ref(name); found {
				return value
			}
		}
		return ""
	}
	value := lookUp("HEAD")
	for range maxRefHops {
		ref, ok := strings.CutPrefix(value, "ref: ")
		if !ok || !strings.HasPrefix(ref, "refs/") || !fs.ValidPath(ref) {
			break
		}
		value = lookUp(ref)
	}
	if len(value) != 40 && len(value) != 64 || strings.Trim(value, "0123456789abcdef") != "" {
		return ""
	}
	return value
}

// gitDir is a folder in which git keeps refs.
type gitDir struct {
	tree   *tree.Tree // Takes the warnings.
	tables RefTables
	fsys   fs.FS
	prefix string
}

func (d gitDir) read(name string) ([]byte, error) {
	return tree.ReadPlain(d.fsys, d.prefix+name, maxGitFileBytes)
}

func (d gitDir) ref(name string) (value string, found bool) {
	if _, err := d.read("reftable/tables.list"); err == nil {
		return d.refInTables(name)
	}
	if data, err := d.read(name); err == nil {
		return strings.TrimSpace(string(data)), true
	}
	packed, _ := d.read("packed-refs") // There may be none.
	for line := range strings.Lines(string(packed)) {
		if hash, ref, _ := strings.Cut(strings.TrimSpace(line), " "); ref == name {
			return hash, true
		}
	}
	return "", false
}

// refInTables ends the search if the tables cannot be read, since another folder would give another commit.
func (d gitDir) refInTables(name string) (value string, found bool) {
	if d.tables == nil {
		d.tree.Warn(string(WarnUnreadable), ".git", "keeps its refs in tables, so the revision is unknown: set Source.RefTables")
		return "", true
	}
	value, found, err := d.tables.Ref(d.read, name)
	if err != nil {
		d.tree.Warn(string(WarnUnreadable), ".git", "has a table of refs that cannot be read, so the revision is unknown: %v", err)
		return "", true
	}
	return value, found
}
