package command

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/steward/steward/analyzer/internal/tree"
	"github.com/steward/steward/internal/secret"
)

const maxCIFiles = 40

var (
	shipping = set("release, deploy, publish, nightly, stale, codeql, docs, pages, winget, benchmark, benchmarks")
	// narrowing options pick out some of a suite, or make it report to a CI service.
	narrowing = set("-k, -t, -run, --grep, --filter, --tests, --shard, --test, --target, --manifest-path, --name, --example, --package, -p, -pl, --doc")
)

// CIFiles returns the files that define how changes are checked.
func CIFiles(t *tree.Tree) (files []*tree.File) {
	for _, glob := range []string{
		".github/workflows/*.y*ml", ".forgejo/workflows/*.y*ml", ".gitea/workflows/*.y*ml", ".gitlab-ci.yml", ".circleci/config.yml",
		".travis.yml", "azure-pipelines.yml", "bitbucket-pipelines.yml", ".buildkite/pipeline.yml", ".drone.yml", ".woodpecker.yml",
	} {
		for _, f := range t.Root.Glob(glob) {
			if len(files) < maxCIFiles && !slices.ContainsFunc(nameWords(f.Name), func(w string) bool { return shipping[w] }) {
				files = append(files, f)
			}
		}
	}
	return files
}

// fromCI returns the commands that CI runs.
func (f *finder) fromCI() (found []Command) {
	for _, file := range CIFiles(f.Tree) {
		text, _ := f.Load(file)
		has := func(words ...string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
		}
		if file.Dir.Name == "workflows" && (!has("run:") || !has("pull_request", "push", "workflow_call")) {
			continue
		}
		f.steps(f.yaml(file, text), f.Tree.Root, func(script string, dir *tree.Dir) {
			found = append(found, f.fromText(script, dir, file.Path)...)
		})
	}
	return found
}

// steps finds the scripts in any of the CI services' formats, which differ in
// little but their keys.
func (f *finder) steps(n *yaml.Node, dir *tree.Dir, yield func(string, *tree.Dir)) {
	if n == nil {
		return
	}
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			f.steps(item, dir, yield)
		}
		return
	}
	if runner := field(n, "runs-on"); runner != nil && strings.HasPrefix(runner.Value, "windows") {
		return
	}
	for _, set := range []*yaml.Node{field(n, "defaults", "run", "working-directory"), field(n, "working-directory"), field(n, "workingDirectory")} {
		if set != nil {
			dir = f.folder(f.Tree.Root, set.Value)
		}
	}
	for key, value := range entries(n) {
		switch key {
		case "with", "env", "on", "strategy", "services", "defaults":
		case "run", "script", "command", "commands", "bash":
			if lines := scalars(value); len(lines) > 0 && dir != nil {
				yield(strings.Join(lines, "\n"), dir)
				continue
			}
			fallthrough
		default:
			f.steps(value, dir, yield)
		}
	}
}

// fromText returns the commands in a script that anyone could run as they stand.
func (f *finder) fromText(script string, dir *tree.Dir, source string) (found []Command) {
	// An expression of the CI service becomes a variable, so that the rest parses.
	script = strings.ReplaceAll(strings.ReplaceAll(script, "${{", "${X:-"), "}}", "}")
	for _, c := range f.calls(script, dir) {
		if c.text == "" || c.dir == nil || f.Set.Sample(c.dir) || !f.general(c) {
			continue
		}
		e := f.judgeCall(c.words, c.dir)
		if e.unfit || e.rewrites || e.ecosystem == "" || !f.runsIn(e.ecosystem, c) || secret.RedactProse(c.text) != c.text {
			continue // What hands over to a task has no ecosystem, and is listed as that task.
		}
		for kind, runner := range e.runners {
			if runner != "" {
				found = append(found, Command{Kind(kind), c.dir, c.dir, portable(c.text), runner, source, e.findsNoTests(Kind(kind)), e.ecosystem})
			}
		}
	}
	return found
}

var (
	installedAt = regexp.MustCompile(`^(?:/|~/|\$HOME/)\S*/`)
	builtBefore = regexp.MustCompile(` --no-(?:build|restore)\b`)
)

// portable takes out of a command what holds only on its author's machine, or after an earlier step of a job.
func portable(text string) string {
	text = installedAt.ReplaceAllString(text, "")
	if strings.HasPrefix(text, "dotnet ") {
		text = builtBefore.ReplaceAllString(text, "")
	}
	return text
}

// general reports whether a call runs a whole suite, and names only what exists.
func (f *finder) general(c call) bool {
	if strings.HasPrefix(c.words[0], "docker") || c.words[0] == "sudo" {
		return false
	}
	for i, word := range c.words[1:] {
		name, _, _ := strings.Cut(word, "=")
		if narrowing[name] || strings.ContainsAny(word, "<>[") || strings.Contains(word, "::") || strings.HasPrefix(word, "+") || path.IsAbs(word) {
			return false
		}
		at := path.Join(c.dir.Path, strings.TrimSuffix(word, "..."))
		file := f.Tree.File(at)
		if file != nil && i > 0 && strings.Contains(strings.ToLower(file.Name), "test") && strings.Contains(word, "/") && !strings.HasSuffix(word, "proj") {
			return false
		}
		if strings.Contains(word, "/") && word[0] != '-' && file == nil && f.Tree.Dir(at) == nil && !strings.Contains(word, "bin/") {
			return false
		}
	}
	return true
}

// runsIn reports whether the call's folder has a package that its tool can work on.
func (f *finder) runsIn(ecosystem string, c call) bool {
	if ecosystem == "dotnet" {
		return len(c.words) > 2 && f.Tree.File(path.Join(c.dir.Path, c.words[2])) != nil || len(c.dir.Glob("*.sln*"))+len(c.dir.Glob("*.*proj")) == 1
	}
	p := f.Set.Nearest(c.dir, ecosystem)
	return p != nil && p.Dir == c.dir && c.words[0] != "bench" && (ecosystem != "dart" || !p.Aggregate)
}
