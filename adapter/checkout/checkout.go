// Package checkout lets plans be carried out in the git repositories on this
// machine's disks. It joins adapter/git and adapter/local for one plan at a time.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/steward/steward/adapter/git"
	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/adapter/sandbox"
	"github.com/steward/steward/compiler/execute"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/port/tool"
)

// Sites is the [execute.Sites] of this machine. Its zero value is ready to use.
type Sites struct {
	Sandbox sandbox.Config // For checks, and for the commands of a model that works on a node.
}

// Open opens a site's repository, and its folder for worktrees with the file and
// command tools. That folder is by default steward/worktrees in the user's cache.
func (s Sites) Open(ctx context.Context, site record.Site) (execute.Place, error) {
	repo, err := git.Open(ctx, site.Repo)
	if err != nil {
		return execute.Place{}, err
	}
	dir, err := makeFolder(site.Worktrees)
	if err != nil {
		return execute.Place{}, fmt.Errorf("make a folder for worktrees: %w", err)
	}
	trees, err := local.Open(local.Config{Dir: dir, Env: site.Env, Sandbox: s.Sandbox})
	if err != nil {
		return execute.Place{}, err
	}
	tools, err := tool.NewRegistry(slices.Concat(trees.Tools(), trees.CommandTools())...)
	if err != nil {
		return execute.Place{}, errors.Join(err, trees.Close())
	}
	return execute.Place{Git: repo.Worktrees(), Dir: trees.Dir(), Tools: tools, Resolver: trees, Run: trees.Run, Close: trees.Close}, nil
}

// makeFolder makes the folder for worktrees, away from the user's files.
func makeFolder(named string) (string, error) {
	if named != "" {
		return named, os.MkdirAll(named, 0o700)
	}
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cache, "steward", "worktrees")
	if err == nil && os.MkdirAll(dir, 0o700) == nil {
		return dir, nil
	}

	// With no home, the folder must still be the same next time, and ours alone.
	dir = filepath.Join(os.TempDir(), fmt.Sprintf("steward-worktrees-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is no folder: name another for the worktrees", dir)
	}
	return dir, os.Chmod(dir, 0o700) //nolint:gosec // It is a folder, and this fails if it is another user's.
}
