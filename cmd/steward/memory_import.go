package main

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/steward/steward/memory"
)

type memoryImportCmd struct {
	File string   `arg:"" help:"Messages as JSON Lines or a JSON list, an export of ChatGPT or Claude, a session of Claude Code, or - for standard input."`
	More []string `arg:"" optional:"" help:"Further files."`
	scopeFlag
}

func (c memoryImportCmd) Run(ctx context.Context, a *app) error {
	files := append([]string{c.File}, c.More...)
	for _, name := range files { // A misspelt name must not leave a new database behind.
		if _, err := os.Stat(name); err != nil && name != "-" {
			return err
		}
	}
	m, err := a.memory(ctx, create, nil)
	if err != nil {
		return err
	}

	var total memory.Imported
	var errs []error
	tell := everySecond()
	for _, name := range files {
		f, err := openInput(name)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if name == "-" {
			name = ""
		}
		n, err := m.Import(ctx, c.Scope, f, memory.ImportOptions{Name: name, Progress: func(n memory.Imported) {
			tell("Added %d so far; %d were there already.", total.Added+n.Added, total.Known+n.Known)
		}})
		errs = append(errs, err, f.Close())
		if n.Clashed > 0 {
			note("Left out %d, first line %d%s, because other items have their ids. An id must be unique in its scope.", n.Clashed, n.FirstClash, ofFile(name, files))
		}
		total = memory.Imported{
			Added: total.Added + n.Added, Known: total.Known + n.Known, Clashed: total.Clashed + n.Clashed,
			Empty: total.Empty + n.Empty, Bad: total.Bad + n.Bad, FirstClash: cmp.Or(total.FirstClash, n.FirstClash),
		}
	}

	err = errors.Join(errs...)
	switch {
	case total == memory.Imported{} && err != nil:
		return err
	case total == memory.Imported{}:
		note("Found no message.")
	case total.Empty > 0:
		note("Left out %d with no text.", total.Empty)
	}
	if total.Bad > 0 {
		err = errors.Join(err, errors.New("the other lines are stored: mend these and import the file again"))
	}
	return cmp.Or(a.print(total, func() { say("Added %d to scope %q; %d were there already.", total.Added, c.Scope, total.Known) }), err)
}

func ofFile(name string, among []string) string {
	if len(among) == 1 {
		return ""
	}
	return " of " + name
}

// openInput opens a history: a file, standard input for "-", or the conversations in a zip archive, as exports come.
func openInput(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	if !strings.EqualFold(filepath.Ext(name), ".zip") {
		return os.Open(name)
	}

	archive, err := zip.OpenReader(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var parts []io.Reader
	for _, f := range archive.File {
		// A large export has conversations-000.json and so on.
		if ok, _ := path.Match("conversations*.json", path.Base(f.Name)); !ok {
			continue
		}
		part, err := f.Open()
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", name, err), archive.Close())
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return nil, errors.Join(fmt.Errorf("%s has no conversations.json", name), archive.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(parts...), archive}, nil
}
