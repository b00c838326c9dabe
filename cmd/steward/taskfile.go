package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

type taskFile struct {
	File string `arg:"" help:"A task file, a Claude Code command file or a SKILL.md; - for standard input."`
}

func (f taskFile) read() (task.Definition, error) {
	data, err := readFile(f.File)
	if err != nil {
		return task.Definition{}, err
	}
	d, warnings, err := task.Import(placed(f.File), data)
	for _, w := range warnings {
		note("steward: warning: %s", w)
	}
	return d, err
}

// placed returns a file's name with the folders that tell what it is, where the user stands in those.
func placed(name string) string {
	abs, err := filepath.Abs(name)
	if err != nil || name == "-" {
		return name
	}
	hidden := func(part string) bool {
		return strings.Contains(filepath.ToSlash(abs), part) && !strings.Contains(filepath.ToSlash(name), part)
	}
	if hidden(".claude/commands/") || strings.EqualFold(filepath.Clean(name), "SKILL.md") {
		return abs
	}
	return name
}

type taskPutCmd struct {
	Paths []string `arg:"" name:"file" help:"Task files, Claude Code command files, SKILL.md files, or folders of them."`
}

// Run stores nothing unless every file is valid.
func (c taskPutCmd) Run(ctx context.Context, a *app) error {
	definitions, err := c.read()
	if err != nil {
		return err
	}
	s, err := a.open(ctx, create)
	if err != nil {
		return err
	}

	tasks := make([]task.Task, len(definitions))
	for i, d := range definitions {
		tasks[i], err = s.Tasks.Put(ctx, d)
		if err != nil {
			return fmt.Errorf("task %q: %w", d.ID, err)
		}
	}
	a.warnOfMissingChannels(tasks...)
	if err := warnOfMissingTools(ctx, s, tasks...); err != nil {
		return err
	}
	return a.print(tasks, func() {
		for _, t := range tasks {
			saySaved(t)
		}
	})
}

func (c taskPutCmd) read() (definitions []task.Definition, _ error) {
	var files []string
	for _, path := range c.Paths {
		found, err := taskFilesIn(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}

	var problems []error
	fileOf := map[string]string{}
	for _, name := range files {
		d, err := taskFile{name}.read()
		if d.ID == "" {
			d.ID = task.FileID(name) // A generated id would make a new task at each put.
		}
		other, taken := fileOf[d.ID]
		switch {
		case err != nil:
			problems = append(problems, err)
		case d.ID == "":
			problems = append(problems, fmt.Errorf("%s: id: is missing, and the file's name gives none: rename it with Latin letters or digits", name))
		case taken && filepath.Clean(other) != filepath.Clean(name):
			problems = append(problems, fmt.Errorf("%s: id: %q is also that of %s", name, d.ID, other))
		case !taken:
			fileOf[d.ID] = name
			definitions = append(definitions, d)
		}
	}
	return definitions, errors.Join(problems...)
}

// notTasks are Markdown files that lie beside tasks and are none.
var notTasks = []string{"readme.md", "agents.md", "claude.md", "changelog.md", "license.md", "contributing.md", "routine.md", "workflow.md"}

// taskFilesIn returns a file itself, or the Markdown files beneath a folder. Of a
// skill's folder it takes only SKILL.md, since the rest is that skill's material.
func taskFilesIn(root string) (files []string, _ error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, nil //nolint:nilerr // Reading it says what is wrong, and "-" is no path.
	}

	err := fs.WalkDir(os.DirFS(root), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path, name := filepath.Join(root, rel), strings.ToLower(entry.Name())
		hidden := rel != "." && name[0] == '.' && name != ".claude" && name != ".agents" || name == "node_modules"

		_, noSkill := os.Stat(filepath.Join(path, "SKILL.md")) // It follows a link, as which skills are often installed.
		switch {
		case hidden:
		case noSkill == nil:
			files = append(files, filepath.Join(path, "SKILL.md"))
		case entry.IsDir():
			return nil
		case filepath.Ext(name) == ".md" && !slices.Contains(notTasks, name):
			files = append(files, path)
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if err == nil && files == nil {
		err = fmt.Errorf("%s holds no task file", root)
	}
	return files, err
}

type taskTryCmd struct {
	taskFile
	inputFlags
}

func (taskTryCmd) Help() string {
	return "The run is real: its tools act, within the file's grants and your rules. Nothing of it is stored, and nothing is delivered."
}

func (c taskTryCmd) Run(ctx context.Context, a *app) error {
	d, err := c.taskFile.read()
	if err != nil {
		return err
	}
	if d.ID == "" {
		d.ID = task.FileID(c.File)
	}
	inputs, err := c.inputFlags.read(task.Task{Definition: d})
	if err != nil {
		return err
	}
	if err := a.requireModelFor(d); err != nil {
		return err
	}

	cfg, err := a.config(ctx, a.toSpend()|attended|narrated)
	if err != nil {
		return err
	}
	run, err := steward.Try(ctx, cfg, inmem.New(), d, inputs)
	return a.printOutcome(run, err)
}
