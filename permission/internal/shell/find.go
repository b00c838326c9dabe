package shell

import (
	"slices"
	"strings"
)

func find(v *invocation) {
	for _, root := range v.findRoots() {
		v.file(File{Word: root, Write: v.has("-delete")})
	}
}

func (v *invocation) findRoots() (roots []Word) {
	for _, arg := range v.args {
		if listed("-H -L -P --", arg.Text) {
			continue
		}
		if strings.HasPrefix(arg.Text, "-") || arg.Text == "(" || arg.Text == "!" {
			break
		}
		roots = append(roots, arg)
	}
	return roots
}

// found stands for a name that find has found.
var found = Word{Text: "./", Unknown: true}

// findActions follows the commands that find runs.
func (v *invocation) findActions() {
	var own []Word // The arguments that are no part of an action.
	// It is plain if every word is known, and every action is an -exec of a reader.
	plain := !v.has("-L -follow -files0-from") && !slices.ContainsFunc(v.args, func(w Word) bool { return !w.Literal() })

	args := v.args
	for {
		start := slices.IndexFunc(args, func(w Word) bool { return listed("-exec -execdir -ok -okdir", w.Text) })
		if start < 0 {
			break
		}
		own = append(own, args[:start]...)
		plain = plain && args[start].Text == "-exec"
		in := v.c.Dirs
		if strings.HasSuffix(args[start].Text, "dir") {
			in = nil
		}

		args = args[start+1:]
		end := 0
		for end < len(args) && args[end].Text != ";" && (args[end].Text != "+" || end == 0 || args[end-1].Text != "{}") {
			end++
		}
		words := fill(args[:end], "{}", "./")
		// With text after it, a name could lead anywhere.
		plain = plain && !slices.ContainsFunc(args[:end], func(w Word) bool { return w.Text != "{}" && strings.Contains(w.Text, "{}") })
		if end < len(args) && args[end].Text == "+" {
			words = append(words, found) // There may be many.
		}
		v.innerCommand(words, in)
		args = args[min(end+1, len(args)):]
	}

	if plain && len(own) > 0 && len(v.c.Inner) > 0 && !slices.ContainsFunc(v.c.Inner, func(c Command) bool { return !c.reader() }) {
		v.findThrough(own, args)
	}
}

func (c *Command) reader() bool {
	return c.Quiet && c.Opaque == "" && c.Danger == "" && !slices.ContainsFunc(c.Files, func(f File) bool { return f.Write })
}

// findThrough records a find as the search that it is, and as readers of what lies beneath its roots.
func (v *invocation) findThrough(before, after []Word) {
	search := Command{Text: v.c.Text, Dirs: v.c.Dirs, Words: slices.Concat(v.c.Words[:v.at], before, after)}
	v.command(&search, slices.IndexFunc(search.Words, func(w Word) bool { return !strings.Contains(w.Text, "=") }))

	roots := v.findRoots()
	if roots == nil {
		roots = []Word{{Text: "."}}
	}
	only := onlyNames(before, len(v.c.Inner))
	for i := range v.c.Inner {
		reader := &v.c.Inner[i]
		var files []File
		for _, f := range reader.Files {
			if f.Word != found {
				files = append(files, f)
				continue
			}
			for _, root := range roots {
				beneath := File{Word: root, Listed: f.Listed}
				if !f.Listed {
					beneath.Sweep = &Sweep{Only: only, TextOnly: reader.textOnly}
				}
				if f.Sweep != nil || f.Tree {
					beneath.Sweep.Only = nil // A folder of that name is read whole.
				}
				files = append(files, beneath)
			}
		}
		reader.Files = files
	}
	v.c.Through = append([]Command{search}, v.c.Inner...)
}

// onlyNames returns a -name that every file must match before the one action is taken.
func onlyNames(tests []Word, actions int) []string {
	var name []string
	for i := 0; i < len(tests) && actions == 1; i++ {
		switch text := tests[i].Text; {
		case text == "-name" && i+1 < len(tests):
			name = []string{tests[i+1].Text}
			i++
		case listed("-not !", text) && i+1 < len(tests) && listed("-name -path -type", tests[i+1].Text):
			i += 2
		case listed("-path -type -maxdepth -mindepth -mtime -mmin -size -newer", text):
			i++
		case strings.HasPrefix(text, "-") || listed("! ( ) ,", text):
			return nil
		}
	}
	return name
}
