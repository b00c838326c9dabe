package tool

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/schema"
	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/port/invalid"
)

const maxNameLen = 128

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

// checked is a tool that is fit to be called.
type checked struct {
	handler Handler
	schema  *schema.Schema // Nil means any object.
	fields  []string       // Those that the schema or Touches names.
}

func check(t Tool) (*checked, error) {
	var problems invalid.Error
	if len(t.Name) > maxNameLen || !namePattern.MatchString(t.Name) {
		problems.Add("name", `must be 1 to %d letters, digits, "_", "-" and "."`, maxNameLen)
	}
	if !slices.Contains([]Risk{"", Low, Medium, High}, t.Risk) {
		problems.Add("risk", "must be %q, %q or %q, not %q", Low, Medium, High, t.Risk)
	}
	if t.Handler == nil {
		problems.Add("handler", "is required")
	}
	if t.ReadOnly && len(t.Touches.Writes) > 0 {
		problems.Add("touches.writes", "must be empty for a tool that is read-only")
	}
	if t.Touches.Args != "" && t.Touches.Program == "" {
		problems.Add("touches.args", "has no effect without a program")
	}
	if t.Touches.AsFiles && (t.Touches.Command != "" || t.Touches.Program != "" || len(t.Touches.URLs) > 0) {
		problems.Add("touches.as_files", "is for a tool that touches only paths")
	}

	c := &checked{handler: t.Handler}
	err := t.err
	if len(t.Schema) > 0 {
		c.schema, err = schema.Compile(t.Schema)
	}
	problems.Merge("schema", err)
	if c.schema != nil {
		c.fields = c.schema.Names()
		if !c.schema.AdmitsObject() {
			problems.Add("schema", "must describe an object")
		}
	}
	for _, touch := range t.Touches.list() {
		for _, name := range touch.fields {
			switch {
			case name == "" && touch.optional, slices.Contains(c.fields, name):
			case c.schema == nil && name != "":
				c.fields = append(c.fields, name)
			default:
				problems.Add("touches."+touch.key, "%q is not a property of the schema%s", name, suggest.Hint(name, c.fields))
			}
		}
	}
	return c, problems.Err()
}

type touch struct {
	key      string
	fields   []string
	optional bool // An empty name stands for none.
}

func (t Touches) list() []touch {
	return []touch{
		{"command", []string{t.Command}, true},
		{"program", []string{t.Program}, true},
		{"args", []string{t.Args}, true},
		{"dir", []string{t.Dir}, true},
		{"reads", t.Reads, false},
		{"writes", t.Writes, false},
		{"urls", t.URLs, false},
	}
}

func (c *checked) validate(input json.RawMessage) error {
	var problems invalid.Error
	tree, err := jsontree.Parse(input)
	if err != nil {
		return err
	}
	if tree.Kind != jsontree.Object {
		return invalid.Field("", "the input must be an object, not %s", tree.Kind.Phrase())
	}
	if c.schema != nil {
		if err := c.schema.Validate(input); err != nil {
			return err
		}
	}
	// encoding/json would read "Path" as "path", past both the schema and the
	// permission rules, which look only at the exact name.
	for _, member := range tree.Children {
		i := slices.IndexFunc(c.fields, func(name string) bool { return strings.EqualFold(name, member.Key) })
		if i >= 0 && !slices.Contains(c.fields, member.Key) {
			problems.Add(jsontree.Member("", member.Key), "must be spelt %q", c.fields[i])
		}
	}
	return problems.Err()
}
