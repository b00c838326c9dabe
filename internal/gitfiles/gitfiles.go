// Package gitfiles asks git which files a repository has. It runs git on behalf
// of the host, so it lets nothing in the repository's configuration run a program.
package gitfiles

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/steward/steward/internal/childenv"
	"github.com/steward/steward/internal/runes"
)

const (
	timeout   = time.Minute
	maxCached = 16 // Repositories.
)

// Top returns the top of the work tree that holds dir, or "" if none does.
func Top(dir string) string {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

// Indexed lists the files of a work tree's index, from its top. With untracked
// set, it adds those that are not ignored.
func Indexed(top string, untracked bool) ([]string, error) {
	args := []string{"ls-files", "-z", "--cached"}
	if untracked {
		args = append(args, "--others", "--exclude-standard")
	}
	out, err := git(top, "", args...)
	return names(out), err
}

// History remembers the files that repositories have ever had, so that it need
// read only new commits. Its zero value is ready, and it is safe for concurrent use.
type History struct {
	mu    sync.Mutex
	known map[string]*past
}

type past struct {
	tips  []string
	files map[string]bool
}

// Files lists, sorted, every file of any commit that a reference or its log leads to.
func (h *History) Files(top string) ([]string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.known[top] == nil {
		if h.known == nil || len(h.known) == maxCached {
			h.known = map[string]*past{}
		}
		h.known[top] = &past{files: map[string]bool{}}
	}

	p := h.known[top]
	out, err := git(top, "", "rev-list", "--no-walk", "--all", "--reflog")
	if err != nil {
		return nil, err
	}
	tips := slices.Sorted(strings.FieldsSeq(out))
	if !slices.Equal(tips, p.tips) {
		err = p.advance(top, tips)
	}
	return slices.Sorted(maps.Keys(p.files)), err
}

func (p *past) advance(top string, tips []string) error {
	var wanted strings.Builder
	for _, tip := range tips {
		wanted.WriteString(tip + "\n")
	}
	for _, tip := range p.tips {
		wanted.WriteString("^" + tip + "\n")
	}
	commits, err := git(top, wanted.String(), "rev-list", "--ignore-missing", "--stdin")
	if err != nil {
		return err
	}

	added, err := git(top, commits, "diff-tree", "--stdin", "-r", "-c", "-z", "--root", "--no-commit-id", "--no-renames", "--name-only", "--diff-filter=A")
	if err != nil {
		return err
	}
	for _, name := range names(added) {
		p.files[name] = true
	}
	p.tips = tips
	return nil
}

func names(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

func git(top, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false"}, args...)...) //nolint:gosec // The arguments are constants.
	cmd.Dir = top
	cmd.Stdin = strings.NewReader(input)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr

	// A partial clone would fetch what it lacks, by whatever program its configuration names.
	cmd.Env = slices.DeleteFunc(childenv.Without(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1", "GIT_OPTIONAL_LOCKS=0")

	out, err := cmd.Output()
	if ctx.Err() != nil {
		return "", fmt.Errorf("git %s took longer than the limit of %v", args[0], timeout)
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, runes.Clip(strings.TrimSpace(stderr.String()), 300))
	}
	return string(out), nil
}
