package workflow

import (
	"encoding/json"
	"slices"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/schema"
	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/routine/workflow/internal/expr"
)

// compileSchema returns nil for a schema that is absent or empty.
func compileSchema(v yamldoc.Value) *schema.Schema {
	if !isObject(v) || string(v.JSON()) == "{}" {
		return nil
	}
	s, err := schema.Compile(v.JSON())
	v.Merge(err)
	return s
}

// inputSchema reads JSON Schema, or the shorthand that maps names to schemas.
func inputSchema(v yamldoc.Value) (json.RawMessage, *schema.Schema) {
	if !isObject(v) {
		return nil, nil
	}
	n := tree(v)
	if t := n.Get("type"); t == nil || t.Text != "object" {
		var required []*jsontree.Node
		for _, property := range n.Children {
			if flag := property.Get("required"); flag != nil && flag.Kind == jsontree.Bool {
				property.Children = slices.DeleteFunc(property.Children, func(c *jsontree.Node) bool { return c == flag })
				if flag.Text == "true" && property.Get("default") == nil {
					required = append(required, expr.String(property.Key))
				}
			}
		}
		n = expr.Object(expr.Member("type", expr.String("object")), expr.Member("properties", n))
		if len(required) > 0 {
			n.Children = append(n.Children, expr.Member("required", expr.List(required)))
		}
	}
	s, err := schema.Compile(n.JSON())
	if err == nil {
		err = s.CheckDefaults()
	}
	v.Merge(err)
	return n.JSON(), s
}

// admit returns inputs with the defaults filled in, or an [*invalid.Error].
func (w *Workflow) admit(inputs []byte) (*jsontree.Node, error) {
	n, err := w.inputs.ApplyDefaults(jsontree.OrEmpty(inputs))
	if err == nil {
		err = w.inputs.ValidateTree(n)
	}
	if err != nil {
		var bad invalid.Error
		bad.Merge("inputs", err)
		return nil, &bad
	}
	return n, nil
}
