package permission

import (
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/steward/steward/permission/internal/shell"
)

const maxPath = 4096

// Resolver says where paths really lead. Implementations are safe for concurrent use.
type Resolver interface {
	// Resolve follows the links in an absolute path one component at a time, so
	// that ".." leaves the directory that a link leads to. The path has not been
	// cleaned. What lies beyond its last existing component is kept as written.
	Resolve(path string) (Resolved, error)
}

// Resolved is where a path leads.
type Resolved struct {
	Path      string // Absolute, clean and free of links.
	FoldsCase bool   // Whether the file system there ignores case.
}

// place is a path that a call touches, absolute and with forward slashes.
type place struct {
	written string
	real    string // Empty if it could not be resolved.
	folds   bool
	// glob holds the further components of a path that the shell will expand.
	glob []string
	// under, if set, makes the place stand for what lies beneath it, as that file of a command reaches it.
	under *shell.File
}

// spellings returns the path as written and, if that differs, as resolved.
func (p *place) spellings() []string {
	both := []string{p.written, p.real}
	if p.real == "" || p.real == p.written {
		return both[:1]
	}
	return both
}

// unknownHome stands for the home directory when the host has not named it.
const unknownHome = "/~"

func cleanPath(p string) string { return path.Clean(filepath.ToSlash(p)) }

func isAbs(p string) bool { return strings.HasPrefix(p, "/") || filepath.IsAbs(p) }

// anchor joins a relative path to a directory, leaving any ".." to be resolved.
func anchor(dir, p string) string {
	switch p = filepath.ToSlash(p); {
	case isAbs(p):
		return p
	case p == "":
		return dir
	}
	return strings.TrimSuffix(dir, "/") + "/" + p
}

func locate(r Resolver, abs string) place {
	p := place{written: path.Clean(abs)}
	switch {
	case strings.ContainsRune(abs, 0):
	case r == nil:
		p.real = p.written
	default:
		if to, err := r.Resolve(filepath.FromSlash(abs)); err == nil {
			p.real, p.folds = cleanPath(to.Path), to.FoldsCase
		}
	}
	return p
}

// foldCase maps the spellings that a case-blind file system equates to one.
func foldCase(s string) string { return strings.Map(foldRune, norm.NFC.String(s)) }

// beneath returns p relative to dir, comparing whole components. It is empty
// for dir itself.
func beneath(p, dir string, folds bool) (rel string, ok bool) {
	if p == "" || dir == "" {
		return "", false
	}
	if folds {
		p, dir = foldCase(p), foldCase(dir)
	}
	if dir == "/" {
		return strings.TrimPrefix(p, "/"), true
	}
	if rel, ok = strings.CutPrefix(p, dir); !ok || rel == "" {
		return "", ok
	}
	return strings.CutPrefix(rel, "/")
}

func isBeneath(p, dir string, folds bool) bool {
	_, ok := beneath(p, dir, folds)
	return ok
}

// inside reports whether p lies in dir both as written and as resolved.
func (p *place) inside(dir *place) bool {
	return isBeneath(p.real, dir.real, p.folds) &&
		(isBeneath(p.written, dir.written, p.folds) || isBeneath(p.written, dir.real, p.folds))
}

// touches reports whether p lies in dir either as written or as resolved.
func (p *place) touches(dir *place) bool {
	return isBeneath(p.real, dir.real, p.folds) || isBeneath(p.written, dir.written, p.folds)
}
