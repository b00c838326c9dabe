package workflow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/mermaid"
)

// Mermaid draws the workflow as a Mermaid flowchart.
func (w *Workflow) Mermaid() string {
	d := &drawing{ids: map[*step]string{}}
	for i, s := range w.all {
		d.ids[s] = fmt.Sprint("s", i)
	}
	d.out.WriteString("flowchart TD\n")
	d.line("start([%s])", label(w.ID))
	d.line(`done(["end"])`)
	d.list(w.steps, w.start, "start", "done")
	if len(w.finally.steps) > 0 {
		d.line(`cleanup(["finally"])`)
		d.line("done -.-> cleanup")
		d.list(w.finally, 0, "cleanup", "")
	}
	return d.out.String()
}

type drawing struct {
	out strings.Builder
	ids map[*step]string
}

func (d *drawing) line(format string, args ...any) { fmt.Fprintf(&d.out, "  "+format+"\n", args...) }

// label quotes text so that none of it is read as Mermaid, Markdown or HTML.
func label(text string) string { return `"` + mermaid.Escape(text, " .,:-_=!()") + `"` }

func (d *drawing) node(s *step) {
	text := label(strings.TrimSpace(s.id + ": " + s.kind + " " + s.uses))
	switch {
	case len(s.body.steps) > 0 || len(s.branches) > 0:
		d.line("subgraph %s [%s]", d.ids[s], text)
		d.list(s.body, 0, "", "")
		for _, b := range s.branches {
			d.list(b.steps, 0, "", "")
		}
		d.line("end")
	case len(s.jumps) > 0:
		d.line("%s{%s}", d.ids[s], text)
	default:
		d.line("%s[%s]", d.ids[s], text)
	}
}

// list draws l and the paths through it, between two nodes that may be empty.
func (d *drawing) list(l list, start int, from, to string) {
	for _, s := range l.steps {
		d.node(s)
	}
	seen := make([]bool, len(l.steps))
	var follow func(from, text string, at int, arms []arm)
	follow = func(from, text string, at int, arms []arm) {
		target := to
		if at < len(l.steps) {
			target = d.ids[l.steps[at]]
		}
		if text != "" {
			text = "|" + label(text) + "|"
		}
		if from != "" && target != "" {
			d.line("%s -->%s %s", from, text, target)
		}
		if at >= len(l.steps) || seen[at] {
			return
		}
		seen[at] = true
		s := l.steps[at]
		jumps := s.jumps
		if !slices.ContainsFunc(jumps, func(j jump) bool { return j.label == onDefault || j.label == onApprove || j.label == "true" }) {
			jumps = append(slices.Clip(jumps), jump{})
		}
		for _, j := range jumps {
			next, within := l.advance(at, j.target, arms)
			follow(target, j.label, next, within)
		}
		if s.compensation != nil {
			d.line(`%s -.->|"undo"| %s`, target, d.ids[s.compensation])
		}
	}
	follow(from, "", l.skip(start), nil)
}
