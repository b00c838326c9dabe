package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// expansions finds the commands inside a node that is not itself one, and the
// expansions that could run text which is not in the line.
func (w *walker) expansions(node syntax.Node, in dirs) {
	if !w.enter() {
		return
	}
	defer w.leave()
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CmdSubst:
			inside := strings.TrimSuffix(strings.TrimPrefix(w.text(n), "`"), "`")
			if n.TempFile || n.ReplyVar || n.Backquotes && (strings.ContainsAny(inside, "\\`#") || strings.Contains(inside, "<<")) {
				w.opaque(w.text(n), "shells read this substitution in different ways")
			}
			w.list(n.Stmts, in)
			return false
		case *syntax.ProcSubst:
			w.list(n.Stmts, in)
			return false
		case *syntax.ParamExp:
			if n != node {
				w.parameter(n)
				w.expansions(n, in)
				return false
			}
		case *syntax.ArithmExp:
			if !constant(n.X) {
				w.opaque(w.text(n), arithmetic)
			}
		case *syntax.ExtGlob:
			w.opaque(w.text(n), "shells read an extended pattern in different ways")
		case *syntax.SglQuoted:
			if n.Dollar && strings.Contains(n.Value, "'") {
				w.opaque(w.text(n), "a POSIX shell would end the quotation early")
			}
		}
		return w.err == nil
	})
}

// Bash evaluates a variable in arithmetic as arithmetic, substitutions and all.
const arithmetic = "arithmetic can run what a variable holds"

func constant(expr syntax.ArithmExpr) bool {
	switch e := expr.(type) {
	case nil:
		return true
	case *syntax.Word:
		return e.Lit() != "" && strings.Trim(e.Lit(), "0123456789") == ""
	case *syntax.BinaryArithm:
		return constant(e.X) && constant(e.Y)
	case *syntax.UnaryArithm:
		return constant(e.X)
	case *syntax.ParenArithm:
		return constant(e.X)
	}
	return false
}

func (w *walker) parameter(p *syntax.ParamExp) {
	index, _ := p.Index.(*syntax.Word)
	everyItem := index != nil && (index.Lit() == "@" || index.Lit() == "*")
	switch {
	case p.Param == nil || p.Excl || p.Exp != nil && p.Exp.Op == syntax.OtherParamOps:
		w.opaque(w.text(p), "the expansion can run what a variable holds")
	case !everyItem && !constant(p.Index) || p.Slice != nil && (!constant(p.Slice.Offset) || !constant(p.Slice.Length)):
		w.opaque(w.text(p), arithmetic)
	case p.Exp != nil && (p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull):
		w.opaque(w.text(p), "the expansion sets a variable")
	case p.Exp != nil && ambiguous(p.Exp.Word) || p.Repl != nil && (ambiguous(p.Repl.Orig) || ambiguous(p.Repl.With)):
		w.opaque(w.text(p), "shells read the quoting in this expansion in different ways")
	}
}

// ambiguous reports whether a word inside ${…} has text that some shells run.
// Within double quotes, single quotes there protect nothing.
func ambiguous(word *syntax.Word) bool {
	if word == nil {
		return false
	}
	for _, part := range word.Parts {
		switch p := part.(type) {
		case *syntax.SglQuoted:
			if p.Dollar || strings.ContainsAny(p.Value, "$`\"}\\") {
				return true
			}
		case *syntax.Lit:
			if strings.Contains(p.Value, "<(") || strings.Contains(p.Value, ">(") || strings.ContainsAny(p.Value, "'{") {
				return true
			}
		}
	}
	return false
}
