package shell

import "strings"

// mention records a word that looks like a path, where the program is not known
// to open it. A bare word is more likely a subcommand or a name.
func (v *invocation) mention(w Word) {
	w.Text = strings.TrimPrefix(w.Text, "@")
	if w.Literal() && strings.ContainsAny(w.Text, "./") && !strings.ContainsAny(w.Text, "\n\x00") && !strings.Contains(w.Text, "://") {
		v.file(File{Word: w, Mentioned: true})
	}
}

// mentionArgument records each path that an argument of unknown meaning may
// hold: itself, what follows its "=", or what is attached to its option's letter.
func (v *invocation) mentionArgument(arg Word) {
	part := func(text string) {
		v.mention(Word{Text: text, Unknown: arg.Unknown, Home: strings.HasPrefix(text, "~/")})
	}
	if _, value, ok := strings.Cut(arg.Text, "="); ok {
		part(value)
	}
	if !strings.HasPrefix(arg.Text, "-") {
		v.mention(arg)
	} else if len(arg.Text) > 2 && arg.Text[1] != '-' {
		part(strings.TrimLeft(arg.Text[1:], letters))
		part(arg.Text[2:])
	}
}

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

func (v *invocation) mentionAll() {
	for _, arg := range v.args {
		v.mentionArgument(arg)
	}
}

// mentionUnknown covers the arguments that a program's usage does not explain.
func (v *invocation) mentionUnknown(u *usage) {
	for i, o := range v.options {
		last := i+1 == len(v.options) || v.options[i+1].index != o.index // Of its cluster.
		if !last || len(v.args[o.index].Text) == 2 || u.takesValue(o.name) {
			continue
		}
		v.mentionArgument(v.args[o.index])
		if abbreviates(u.reads, o.name) && o.index+1 < len(v.args) {
			v.mention(v.args[o.index+1])
		}
	}
	if u.role == fetches || u.role == ignores && !u.quiet && !u.whole {
		for _, o := range v.operands {
			v.mentionArgument(o.Word)
		}
	}
}
