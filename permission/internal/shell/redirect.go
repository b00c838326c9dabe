package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (w *walker) redirect(s *syntax.Stmt, r *syntax.Redirect, in dirs) {
	copies := r.Op == syntax.DplIn || r.Op == syntax.DplOut
	setsVariable := r.N != nil && strings.HasPrefix(r.N.Value, "{")
	if copies && !setsVariable && isDescriptor(r.Word.Lit()) {
		return
	}
	text := r.Op.String() + " " + w.text(r.Word)
	if setsVariable {
		w.opaque(text, "the redirection sets a variable")
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		w.hereDocument(r, text, in)
		return
	case syntax.WordHdoc:
		w.expansions(r.Word, in)
		return
	case syntax.RdrAll, syntax.AppAll:
		if s.Cmd != nil && s.Cmd.End().After(r.Pos()) {
			w.opaque(text, "a POSIX shell would start another command after it")
		}
	}
	targets := w.words(nil, r.Word, in)
	target := Word{Unknown: true}
	if len(targets) == 1 && targets[0].Glob == "" && (!targets[0].Inexact || targets[0].Home) {
		target = targets[0]
	}
	if target.Stream || target.Literal() && (target.Text == "/dev/null" || copies && isDescriptor(target.Text)) {
		return
	}
	c := Command{Text: text, Dirs: in}
	if r.Op != syntax.RdrIn && r.Op != syntax.DplIn {
		c.Files = append(c.Files, File{Word: target, Write: true, Redirect: true})
	}
	if r.Op == syntax.RdrIn || r.Op == syntax.DplIn || r.Op == syntax.RdrInOut {
		c.Files = append(c.Files, File{Word: target, Redirect: true})
	}
	if device := path.Clean(target.Text) + "/"; strings.HasPrefix(device, "/dev/tcp/") || strings.HasPrefix(device, "/dev/udp/") {
		c.Opaque, c.Danger = "it opens a network connection", "it opens a network connection"
	}
	w.out = append(w.out, c)
}

func isDescriptor(s string) bool {
	return s != "" && strings.Trim(strings.TrimSuffix(s, "-"), "0123456789") == ""
}

func (w *walker) hereDocument(r *syntax.Redirect, text string, in dirs) {
	if r.Hdoc == nil || len(r.Hdoc.Parts) == 0 {
		return
	}
	w.expansions(r.Hdoc, in)
	end := evaluate(r.Word.Parts)
	expands := w.text(r.Word) == end.Text
	// Shells disagree on where a document ends when a line resembles its
	// delimiter, or is joined to the next.
	unclear := end.Unknown || end.Inexact || end.Text == "" || strings.ContainsAny(end.Text, "\\\n'\"")
	lines := strings.Split(strings.TrimRight(w.text(r.Hdoc), "\t"), "\n")
	for _, line := range lines[:len(lines)-1] {
		line = strings.TrimLeft(line, "\t")
		joined, continues := strings.CutSuffix(line, `\`)
		unclear = unclear || strings.HasPrefix(line, end.Text) && (strings.Contains(line, ")") || line == end.Text) ||
			expands && continues && (strings.HasPrefix(end.Text, joined) || strings.HasSuffix(joined, "$"))
	}
	if unclear {
		w.opaque(text, "shells disagree on where this here-document ends")
	}
}

func mayReplaceInput(r *syntax.Redirect) bool {
	output := r.Op == syntax.RdrOut || r.Op == syntax.AppOut || r.Op == syntax.DplOut
	return !output || r.N != nil && r.N.Value != "1" && r.N.Value != "2"
}
