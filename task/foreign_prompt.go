package task

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/task/template"
)

const argumentsInput = "arguments"

var (
	substitution = regexp.MustCompile(`\\?\$(ARGUMENTS\[\d{1,2}\]|\d[\d.,]*\w*|[A-Za-z_]\w*)|\$\{CLAUDE_(?:SKILL|PROJECT)_DIR\}`)
	position     = regexp.MustCompile(`^(?:ARGUMENTS\[(\d+)\]|(\d))([.,]*)$`)
	inputName    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	injected     = regexp.MustCompile("(?m)(^|\\s)!`[^`\n]+`|^```!")
)

// prompt turns a body into a template, and returns the schema of the inputs that it has found.
func (r *foreignReader) prompt(root yamldoc.Value, body string, line int) (string, json.RawMessage) {
	p := promptWriter{skillDir: filepath.Dir(r.name), hint: looseText(root.Get("argument-hint"))}
	for _, name := range toolEntries(root.Get("arguments")) {
		if inputName.MatchString(name) {
			p.named = append(p.named, name)
		}
	}

	fenced := false
	for text := range strings.Lines(body) {
		if strings.HasPrefix(strings.TrimSpace(text), "```") {
			fenced = !fenced
		}
		p.line(text, fenced)
	}
	if p.inputs == nil && p.hint != "" { // Claude Code appends arguments that have no place.
		p.out.WriteString("\n\nARGUMENTS: ")
		p.input(argumentsInput)
	}

	if at := injected.FindStringIndex(body); at != nil {
		p.out.WriteString("\n\nWhere a command above follows a \"!\", run it first, and read its output in its place.")
		r.warnings = append(r.warnings, invalid.Problem{
			File: r.name, Line: line + strings.Count(body[:at[1]], "\n"),
			Message: "commands after a \"!\" are not run beforehand: the model is told to run them, which needs a grant",
		})
	}
	return p.out.String(), p.schema()
}

type promptWriter struct {
	out      strings.Builder
	skillDir string
	hint     string
	named    []string // The arguments that the front matter names, in order.
	inputs   []string
}

func (p *promptWriter) line(text string, fenced bool) {
	done := 0
	for _, m := range substitution.FindAllStringIndex(text, -1) {
		p.out.WriteString(template.Escape(text[done:m[0]]))
		done = m[1]
		if !p.substitute(text[m[0]:m[1]], fenced) {
			p.out.WriteString(template.Escape(text[m[0]:m[1]]))
		}
	}
	p.out.WriteString(template.Escape(text[done:]))
}

// substitute writes what a $word stands for, and reports whether it stands for anything.
func (p *promptWriter) substitute(written string, fenced bool) bool {
	word := strings.TrimPrefix(written, "$")
	numbered := position.FindStringSubmatch(word)
	switch {
	case word == "{CLAUDE_SKILL_DIR}":
		p.out.WriteString(template.Escape(filepath.ToSlash(p.skillDir)))
	case word == "{CLAUDE_PROJECT_DIR}":
		p.out.WriteString(".")
	case strings.HasPrefix(word, "ARGUMENTS") && numbered == nil:
		p.input(argumentsInput)
		p.out.WriteString(strings.TrimPrefix(word, "ARGUMENTS"))
	case slices.Contains(p.named, word):
		p.input(word)
	case numbered == nil:
		return false
	case numbered[1] != "":
		p.position(numbered[1])
	case fenced && p.hint == "":
		return false // In a script, it is the script's own.
	default:
		p.position(numbered[2])
		p.out.WriteString(numbered[3])
	}
	return true
}

// position writes a numbered argument. Left out, "$5" stays as it is, as it does in
// Claude Code: it may be a price.
func (p *promptWriter) position(number string) {
	for i, name := range p.named {
		if fmt.Sprint(i) == number {
			p.input(name)
			return
		}
	}
	p.input("arg" + number)
}

func (p *promptWriter) input(name string) {
	p.out.WriteString("{{" + name + "}}")
	if !slices.Contains(p.inputs, name) {
		p.inputs = append(p.inputs, name)
	}
}

func (p *promptWriter) schema() json.RawMessage {
	if p.inputs == nil {
		return nil
	}
	text := func(key, value string) *jsontree.Node {
		return &jsontree.Node{Kind: jsontree.String, Key: key, Text: value}
	}

	properties := &jsontree.Node{Kind: jsontree.Object, Key: "properties"}
	for _, name := range p.inputs {
		unset := ""
		if number, ok := strings.CutPrefix(name, "arg"); ok && position.MatchString(number) {
			unset = "$" + number
		}
		description := cmp.Or(p.hint, "What follows the command's name.")
		properties.Children = append(properties.Children, &jsontree.Node{
			Kind: jsontree.Object, Key: name,
			Children: []*jsontree.Node{text("type", "string"), text("description", description), text("default", unset)},
		})
	}
	return (&jsontree.Node{Kind: jsontree.Object, Children: []*jsontree.Node{text("type", "object"), properties}}).JSON()
}
