package local

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/steward/steward/permission"
)

// Resolver is the [permission.Resolver] of this machine's disks. Its zero value
// is ready, and it needs no [Workspace].
type Resolver struct{}

// Resolve implements [permission.Resolver]. A link whose target is missing
// leads to that target, since writing to the link would create it.
func (Resolver) Resolve(path string) (permission.Resolved, error) {
	resolved, err := resolve(path)
	if err != nil {
		return permission.Resolved{}, pathError(path, err)
	}
	return permission.Resolved{Path: resolved, FoldsCase: foldsCase(resolved)}, nil
}

// foldsCase asks the disk, without writing to it: any system can mount a disk
// of either kind. The nearest name that exists and has a letter gives the answer.
func foldsCase(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if folds, known := probeCase(path); known {
			return folds
		}
		// A neighbour knows better than the parent, which may be a mount point.
		for _, name := range someNames(filepath.Dir(path)) {
			if folds, known := probeCase(filepath.Join(filepath.Dir(path), name)); known {
				return folds
			}
		}
	}
	return runtime.GOOS == "darwin" || runtime.GOOS == "windows"
}

func probeCase(path string) (folds, known bool) {
	dir, name := filepath.Split(path)
	other := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r ^ ('a' - 'A')
		}
		return r
	}, name)
	info, err := os.Lstat(path)
	if err != nil || other == name {
		return false, false
	}
	twin, err := os.Lstat(dir + other)
	return err == nil && os.SameFile(info, twin), true
}

func someNames(dir string) []string {
	// The final dot keeps anything but a directory from being opened.
	f, err := os.Open(dir + string(filepath.Separator) + ".")
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(8) // With none, the caller looks further up.
	return names
}
