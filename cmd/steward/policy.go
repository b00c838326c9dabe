package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/steward/steward"
	"github.com/steward/steward/permission"
)

// loadPolicy reads the --policy files into cfg, and protects them from tools.
func (a *app) loadPolicy(cfg *steward.Config) error {
	var files []permission.File
	for _, name := range a.Policy {
		if name == "" { // STEWARD_POLICY is set, but to nothing.
			continue
		}
		data, err := readFile(name)
		if err != nil {
			return fmt.Errorf("--policy: %w", err)
		}
		abs, err := filepath.Abs(name)
		if err != nil {
			return fmt.Errorf("--policy: %w", err)
		}
		files = append(files, permission.File{Name: name, Data: data, Dir: cfg.Workspace.Dir()})
		cfg.Permission.Protected = append(cfg.Permission.Protected, abs)
	}
	policy, warnings, err := permission.ParsePolicy(files...)
	for _, w := range warnings {
		note("steward: warning: %s", w)
	}
	cfg.Policy = policy
	return err
}

// addToPolicy adds rules to a policy file, which it makes if need be. The new
// content is written to a lock file that then replaces the old, so that a reader
// never sees half of it and two writers cannot lose each other's rules.
func addToPolicy(name, workspace string, rules []permission.Rule) (err error) {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	lock, err := os.OpenFile(name+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is being changed by another process: try again, or remove %s.lock if there is none", name, name)
	} else if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_, _ = lock.Close(), os.Remove(lock.Name()) // The first error says more.
		}
	}()
	var data []byte
	if info, err := os.Stat(name); err == nil {
		if data, err = readFile(name); err != nil {
			return err
		}
		if err := os.Chmod(lock.Name(), info.Mode().Perm()); err != nil {
			return err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if data, err = (permission.File{Name: name, Data: data, Dir: workspace}).WithRules(rules...); err != nil {
		return err
	}
	_, err = lock.Write(data)
	if err := cmp.Or(err, lock.Sync(), lock.Close()); err != nil {
		return err
	}
	return os.Rename(lock.Name(), name)
}
