package task

import (
	"strings"
	"unicode"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/modelname"
	"github.com/steward/steward/internal/sandboxkey"
	"github.com/steward/steward/internal/textfile"
	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
)

// Parse reads a task file: YAML front matter, whose keys are the JSON names of
// a [Definition], and then the template. Blank lines before the template and
// space after it are dropped. It reads other programs' files too: see [Import].
//
// The definition that it returns is valid. The error is an [*invalid.Error]
// that lists every problem with its line and field, under the given file name.
func Parse(name string, data []byte) (Definition, error) {
	d, _, err := Import(name, data)
	return d, err
}

// Import is [Parse], with warnings of what will not act as it is written.
//
// A Claude Code command file or a SKILL.md is known by its keys or its path. Its
// name becomes the id, its allowed-tools grants, and $ARGUMENTS an input.
func Import(name string, data []byte) (Definition, []invalid.Problem, error) {
	text, err := textfile.Decode(data)
	if err == nil && len(data) <= yamldoc.MaxBytes && isForeign(name, text) {
		return parseForeign(name, text)
	}

	d, err := parseOwn(name, data)
	before, _, literal := strings.Cut(text, "$ARGUMENTS")
	if err != nil || !literal {
		return d, nil, err
	}
	return d, []invalid.Problem{{
		File: name, Line: 1 + strings.Count(before, "\n"),
		Message: `$ARGUMENTS is plain text in a task file: write {{arguments}}, and add that to "inputs"`,
	}}, nil
}

func parseOwn(name string, data []byte) (Definition, error) {
	doc, err := yamldoc.ParseFrontMatter(name, data)
	if err != nil {
		return Definition{}, err
	}
	root := doc.Root()
	if root.Kind() != jsontree.Object {
		root.Problem(`the front matter must be "key: value" lines, with a space after each colon`)
		return Definition{}, doc.Err()
	}
	d := readDefinition(root)

	body, bodyLine := trimBody(doc.Body, doc.BodyLine)
	key := root.Get("template")
	if key.Exists() && body != "" {
		key.Problem("is given twice: here, and as the text after the front matter")
	} else if !key.Exists() {
		d.Template = body
	}

	var found invalid.Error
	found.Merge("", d.Validate())
	for i, p := range found.Problems {
		// Validate counts a template's lines from its own start.
		found.Problems[i].Line = 0
		if p.Field == "template" && !key.Exists() {
			found.Problems[i].Line = bodyLine + max(p.Line-1, 0)
		}
	}
	root.Merge(found.Err())
	if err := doc.Err(); err != nil {
		return Definition{}, err
	}
	return d, nil
}

func readDefinition(v yamldoc.Value) Definition {
	v.Only("id", "title", "description", "template", "system", "inputs", "output", "allow", "required_tools", "skills",
		"secrets", "sandbox", "watch", "deliver", "unattended", "model", "memory", "limits", "context_flags", "conversation_id", "status")
	limits := v.Get("limits").Only("turns", "tokens", "timeout", "context", "cost")
	if cost := limits.Get("cost"); string(cost.JSON()) == "0" {
		cost.Problem("is 0, which would allow no call: write the most that a run may spend, in US dollars")
	}
	return Definition{
		ID:            v.Get("id").Text(),
		Title:         v.Get("title").Text(),
		Description:   v.Get("description").Text(),
		Template:      v.Get("template").Text(),
		System:        v.Get("system").Text(),
		Inputs:        v.Get("inputs").JSON(),
		Output:        v.Get("output").JSON(),
		Memory:        readSwitch(v.Get("memory")),
		Model:         modelname.Read(v.Get("model")),
		Allow:         v.Get("allow").Strings(),
		RequiredTools: v.Get("required_tools").Strings(),
		Secrets:       v.Get("secrets").Strings(),
		Sandbox:       readSandbox(v.Get("sandbox")),
		Skills:        v.Get("skills").Strings(),
		Watch:         readWatch(v.Get("watch")),
		Deliver:       v.Get("deliver").Strings(),
		Unattended:    permission.Unattended(v.Get("unattended").Text()),
		Limits: Limits{
			Turns:   limits.Get("turns").Int(),
			Tokens:  limits.Get("tokens").Int(),
			Timeout: limits.Get("timeout").Duration(),
			Context: limits.Get("context").Int(),
			Cost:    limits.Get("cost").Float(),
		},
		ContextFlags:   v.Get("context_flags").Strings(),
		ConversationID: v.Get("conversation_id").Text(),
		Status:         Status(v.Get("status").Text()),
	}
}

func readWatch(v yamldoc.Value) *Watch {
	if !v.Exists() {
		return nil
	}
	v.Only("tool", "inputs")
	return &Watch{Tool: v.Require("tool").Text(), Inputs: v.Get("inputs").JSON()}
}

func readSwitch(v yamldoc.Value) *bool {
	if !v.Exists() {
		return nil
	}
	return new(v.Bool())
}

func readSandbox(v yamldoc.Value) permission.Sandbox {
	if string(v.JSON()) == "false" {
		v.Problem("cannot be switched off by a task: give it what it needs under write or read, or start Steward with --sandbox off")
	}
	if s := sandboxkey.Read(v); s != nil {
		return *s
	}
	return permission.Sandbox{}
}

// trimBody returns a body that starts on the given line less the blank lines
// around it, and the line on which that starts.
func trimBody(body string, line int) (string, int) {
	body = strings.TrimRightFunc(body, unicode.IsSpace)
	indent := len(body) - len(strings.TrimLeftFunc(body, unicode.IsSpace))
	start := strings.LastIndexByte(body[:indent], '\n') + 1
	return body[start:], line + strings.Count(body[:start], "\n")
}
