package schema

import (
	"slices"

	"github.com/steward/steward/internal/jsontree"
)

// maxPrunings bounds the rounds in which faulty keywords are taken out.
const maxPrunings = 20

// fault is a keyword that cannot be compiled, and the subschema that has it.
type fault struct {
	schema  *jsontree.Node
	keyword string
}

// CompileLoosely compiles somebody else's schema, such as an MCP server's, less
// what [Compile] would refuse. It admits all that the whole schema admits, and
// leaves the rest of the checking to that schema's owner.
func CompileLoosely(raw []byte) *Schema {
	for range maxPrunings {
		s, err := Compile(raw)
		if err == nil {
			return s
		}
		raw = prune(raw)
		if raw == nil {
			break
		}
	}
	anything, _ := Compile([]byte(`{}`)) // It has nothing to refuse.
	return anything
}

// prune returns a schema without the keywords that are at fault, or nil if none is.
func prune(raw []byte) []byte {
	if len(raw) > maxSchemaBytes {
		return nil
	}
	tree, err := parse(raw)
	if err != nil {
		return nil
	}
	c := newCompiler(tree)
	c.compile()
	if len(c.faults) == 0 {
		return nil
	}

	for _, f := range c.faults {
		remove(f.schema, f.keyword)
		remove(f.schema, dependents[f.keyword]...)
	}
	// Under these, a subschema that admits more can make the whole admit less.
	for _, r := range c.order {
		remove(r.src, "not", "if", "then", "else")
		one := r.src.Get("oneOf")
		if one != nil && r.src.Get("anyOf") == nil {
			one.Key = "anyOf"
		}
		remove(r.src, "oneOf")
	}
	return tree.JSON()
}

// dependents are the keywords that apply to whatever another leaves over.
var dependents = map[string][]string{
	"properties":        {"additionalProperties"},
	"patternProperties": {"additionalProperties"},
	"prefixItems":       {"items"},
	"nullable":          {"type"},
}

func remove(n *jsontree.Node, keys ...string) {
	n.Children = slices.DeleteFunc(n.Children, func(k *jsontree.Node) bool { return slices.Contains(keys, k.Key) })
}

// blame runs a step, and notes a keyword as faulty if the step has a problem that is no inner keyword's.
func (c *compiler) blame(r *rule, keyword string, step func()) {
	problems, faults := len(c.problems.Problems), len(c.faults)
	step()
	if len(c.problems.Problems) > problems && len(c.faults) == faults {
		c.faults = append(c.faults, fault{r.src, keyword})
	}
}
