package task

import (
	"strings"
	"unicode"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
)

// Parse reads a task file: YAML front matter, whose keys are the JSON names of
// a [Definition], and then the template. Blank lines before the template and
// space after it are dropped.
//
// The definition that it returns is valid. The error is an [*invalid.Error]
// that lists every problem with its line and field, under the given file name.
func Parse(name string, data []byte) (Definition, error) {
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
		"unattended", "limits", "context_flags", "conversation_id", "status")
	limits := v.Get("limits").Only("turns", "tokens", "timeout", "context")
	return Definition{
		ID:            v.Get("id").Text(),
		Title:         v.Get("title").Text(),
		Description:   v.Get("description").Text(),
		Template:      v.Get("template").Text(),
		System:        v.Get("system").Text(),
		Inputs:        v.Get("inputs").JSON(),
		Output:        v.Get("output").JSON(),
		Allow:         v.Get("allow").Strings(),
		RequiredTools: v.Get("required_tools").Strings(),
		Skills:        v.Get("skills").Strings(),
		Unattended:    permission.Unattended(v.Get("unattended").Text()),
		Limits: Limits{
			Turns:   limits.Get("turns").Int(),
			Tokens:  limits.Get("tokens").Int(),
			Timeout: limits.Get("timeout").Duration(),
			Context: limits.Get("context").Int(),
		},
		ContextFlags:   v.Get("context_flags").Strings(),
		ConversationID: v.Get("conversation_id").Text(),
		Status:         Status(v.Get("status").Text()),
	}
}

// trimBody returns a body that starts on the given line less the blank lines
// around it, and the line on which that starts.
func trimBody(body string, line int) (string, int) {
	body = strings.TrimRightFunc(body, unicode.IsSpace)
	indent := len(body) - len(strings.TrimLeftFunc(body, unicode.IsSpace))
	start := strings.LastIndexByte(body[:indent], '\n') + 1
	return body[start:], line + strings.Count(body[:start], "\n")
}
