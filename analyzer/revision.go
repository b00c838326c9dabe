package analyzer

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/steward/steward/analyzer/internal/reftable"
	"github.com/steward/steward/analyzer/internal/tree"
)

const (
	maxRefHops      = 5
	maxGitFileBytes = 64 << 20 // packed-refs and reftables grow with the number of tags.
	maxRefTables    = 100      // Git keeps their number logarithmic.
)

// revision reads the checked-out commit from git's own files.
func revision(t *tree.Tree, src Source) string {
	dirs := []gitDir{{t, src.FS, ".git/"}}
	if len(src.GitDirs) > 0 {
		dirs = nil
		for _, fsys := range src.GitDirs {
			dirs = append(dirs, gitDir{t, fsys, ""})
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
	fsys   fs.FS
	prefix string
}

func (d gitDir) read(name string) ([]byte, error) {
	return tree.ReadPlain(d.fsys, d.prefix+name, maxGitFileBytes)
}

func (d gitDir) ref(name string) (value string, found bool) {
	if list, err := d.read("reftable/tables.list"); err == nil {
		return d.refInTables(strings.Fields(string(list)), name)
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

// refInTables asks the newest table first. One that cannot be read ends the
// search, since an older one would give an older commit.
func (d gitDir) refInTables(files []string, name string) (value string, found bool) {
	for _, file := range slices.Backward(files[max(0, len(files)-maxRefTables):]) {
		var table []byte
		err := fs.ErrInvalid
		if file = "reftable/" + file; fs.ValidPath(file) {
			table, err = d.read(file)
		}
		if err == nil {
			value, found, err = reftable.Find(table, name)
		}
		if err != nil {
			d.tree.Warn(string(WarnUnreadable), ".git", "has a table of refs that cannot be read, so the revision is unknown: %v", err)
			return "", true
		} else if found {
			return value, true
		}
	}
	return "", false
}
