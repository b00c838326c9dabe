package shell

import (
	"regexp"
	"slices"
	"strings"
)

// Shown says which of a repository's files a git command may print the content of.
type Shown struct {
	Only   []Pathspec // If any counts, no other file is shown.
	Except []Pathspec
}

// Pathspec is a file, a folder, or a pattern in which only "*" is special.
type Pathspec struct {
	Path    string
	FromTop bool // It starts at the top of the work tree.
	Unsure  bool // It may be a revision instead.
}

const (
	// Options that make git print patches, and those that make it print less in their place.
	gitPatches = "-p -u -U -c --patch --unified --patch-with-stat --patch-with-raw --cc --dd --diff-merges --remerge-diff " +
		"--word-diff --word-diff-regex --color-words --binary --check -W --function-context -L"
	gitSummaries = "-s --no-patch --stat --numstat --shortstat --dirstat --summary --compact-summary --name-only --name-status --raw --quiet"
	// Options that are known to take no value, so that what follows one is an operand.
	gitFlags = "-p -u -w -b --patch --cached --staged --oneline --no-color --color --stat --all --no-merges --reverse --graph"
)

// objectName matches what may name a file's content by itself.
var objectName = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$|\^\{|-g[0-9a-f]{4,}$`)

// gitShows notes what a subcommand prints, and whether it adds files to the index.
func (v *invocation) gitShows() {
	v.c.Stages = listed("add stage stash update-index", v.sub)
	if listed("add stage", v.sub) && v.has("-f --force") || v.sub == "stash" && v.has("-a --all") {
		v.sweep(nil, Sweep{}) // It takes in ignored files too.
	}
	if v.has("--submodule") && v.printsContent() {
		v.sweep(nil, Sweep{})
	}
	if v.unsure && v.usage != nil && v.usage.quiet || v.printsContent() {
		v.c.Shows = v.gitSelection()
	}
}

func (v *invocation) printsContent() bool {
	switch v.sub {
	case "diff", "show":
		return v.has(gitPatches) || !v.summarizes() || v.namesObject()
	case "log", "whatchanged", "reflog", "stash", "diff-tree", "diff-index", "diff-files":
		return v.has(gitPatches) || v.unsure
	case "status", "commit":
		return v.may("-v --verbose -p --patch --interactive")
	case "add", "stage", "checkout", "reset", "restore":
		return v.has("-p -i -e --patch --interactive --edit")
	case "cat-file":
		return !v.has("-t -s -e") || v.has("-p --batch")
	}
	return listed("format-patch range-diff fast-export merge-tree request-pull difftool rerere unpack-file", v.sub)
}

// summarizes reports whether an option that is surely one takes the place of the patch.
func (v *invocation) summarizes() bool {
	return slices.ContainsFunc(v.options, func(o option) bool {
		name, _, _ := strings.Cut(v.args[o.index].Text, "=")
		return listed(gitSummaries, name) && v.standsAlone(o.index) && (v.ended < 0 || o.index < v.ended)
	})
}

// standsAlone reports whether args[i] cannot be the value of an option before it.
func (v *invocation) standsAlone(i int) bool {
	if i == 0 {
		return true
	}
	before := v.args[i-1].Text
	return !strings.HasPrefix(before, "-") || strings.HasPrefix(before, "--") && strings.Contains(before, "=") ||
		isDescriptor(before[1:]) || listed(gitFlags, before) || listed(gitSummaries, before)
}

func (v *invocation) revisions() []operand {
	return slices.DeleteFunc(slices.Clone(v.operands), func(o operand) bool { return v.ended >= 0 && o.index > v.ended })
}

// namesObject reports whether show or cat-file is given what may be a file's content, which no option or path holds back.
func (v *invocation) namesObject() bool {
	named := 0
	for _, o := range v.revisions() {
		if !o.Literal() || objectName.MatchString(o.Text) || strings.Contains(o.Text, ":") {
			named++
		}
	}
	return named > 0 && v.sub != "diff" || named > 1 && !v.summarizes()
}

func (v *invocation) gitSelection() *Shown {
	if files := v.revisionPaths(); files != nil {
		return &Shown{Only: files}
	}
	narrows := listed("diff show log whatchanged diff-tree diff-index diff-files", v.sub)
	if !narrows || v.unsure || v.namesObject() || v.has("--full-diff --follow -L --stdin") || len(v.c.Forms) > 1 && v.c.Bare == nil {
		return &Shown{}
	}

	var s Shown
	all := false
	for _, o := range v.operands {
		spec, excludes, ok := pathspec(&o.Word)
		spec.Unsure = (v.ended < 0 || o.index < v.ended) && !excludes && !strings.Contains(spec.Path, "*")
		switch {
		case v.ended >= 0 && o.index < v.ended: // A revision.
		case v.ended < 0 && !v.standsAlone(o.index):
			all = true // If it is a path, leaving it out would narrow too much; if not, counting it would.
		case ok && excludes:
			s.Except = append(s.Except, spec)
		case ok:
			s.Only = append(s.Only, spec)
		default:
			all = true
		}
	}
	if all {
		s.Only = nil
	}
	return &s
}

// revisionPaths returns the files of "git show A:x B:y", and nil for any other command.
func (v *invocation) revisionPaths() (files []Pathspec) {
	if !listed("show cat-file", v.sub) || v.unsure || v.has("--batch") {
		return nil
	}
	for _, o := range v.revisions() {
		revision, name, ok := strings.Cut(o.Text, ":")
		if !ok || !o.Literal() || !v.standsAlone(o.index) || strings.Contains(name, ":") || strings.HasPrefix(name, "/") || strings.Contains(revision, "{") {
			return nil
		}
		if objectName.MatchString(revision) && !strings.Contains(name, "/") {
			return nil // It may be a folder's tree, and the name one within it.
		}
		files = append(files, Pathspec{Path: name, FromTop: !strings.HasPrefix(name, "./") && !strings.HasPrefix(name, "../")})
	}
	return files
}

// pathspec reads a path that git is given, if it has only the magic that is known here.
func pathspec(w *Word) (spec Pathspec, excludes, ok bool) {
	spec.Path = w.Text
	if magic, found := strings.CutPrefix(w.Text, ":(exclude)"); found {
		spec.Path, excludes = magic, true
	} else if magic, found := strings.CutPrefix(w.Text, ":"); found {
		spec.Path = strings.TrimLeft(magic, "!^/")
		signs := magic[:len(magic)-len(spec.Path)]
		spec.FromTop, excludes = strings.Contains(signs, "/"), strings.ContainsAny(signs, "!^")
	}
	known := !w.Unknown && !w.Home && !strings.ContainsAny(spec.Path, `?[\:(`)
	return spec, excludes, known && (w.Glob == "" || !excludes)
}

// leavesOut reports whether an operand is a path that git is told to pass over.
func leavesOut(o operand) bool {
	_, excludes, ok := pathspec(&o.Word)
	return ok && excludes
}
