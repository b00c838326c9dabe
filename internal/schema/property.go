package schema

import (
	"encoding/json"
	"slices"

	"github.com/steward/steward/internal/jsontree"
)

// Property describes one top-level property of a schema.
type Property struct {
	Name        string
	Title       string
	Description string
	Format      string
	Types       []string // As written, less "null"; empty means any.
	ItemTypes   []string // The same for the items of an array.
	Nullable    bool     // Null is among the types written.
	Enum        []json.RawMessage
	Default     json.RawMessage
	Required    bool
}

// Properties lists the top-level properties in the order written, including
// those that $ref and allOf bring in.
func (s *Schema) Properties() []Property {
	rules := certain(s.root)
	required := map[string]bool{}
	for _, name := range s.Required() {
		required[name] = true
	}
	var properties []Property
	for _, name := range propertyNames(rules) {
		own := propertyRules(rules, name)
		p := Property{Name: name, Required: required[name]}
		p.Title, p.Description = text(keyword(own, "title")), text(keyword(own, "description"))
		p.Format = text(keyword(possible(own...), "format"))
		p.Types, p.Nullable = typesOf(own)
		p.ItemTypes, _ = typesOf(gather(possible(own...), func(r *rule) []*rule { return r.forItem(len(r.tuple)) }))
		for _, n := range choicesOf(own) {
			p.Enum = append(p.Enum, n.JSON())
		}
		if n := keyword(own, "default"); n != nil {
			p.Default = n.JSON()
		}
		properties = append(properties, p)
	}
	return properties
}

// Required lists the top-level names that every document must have.
func (s *Schema) Required() []string {
	var names []string
	for _, r := range certain(s.root) {
		if required := r.src.Get("required"); required != nil {
			for _, n := range required.Children {
				names = append(names, n.Text)
			}
		}
	}
	return distinct(names)
}

// AdmitsObject reports whether the schema's type lets a document be an object.
func (s *Schema) AdmitsObject() bool {
	return !slices.ContainsFunc(certain(s.root), func(r *rule) bool { return !r.admits(jsontree.Object) })
}

// AdmitsOthers reports whether the schema says in so many words that an object
// may have members besides its properties.
func (s *Schema) AdmitsOthers() bool {
	return slices.ContainsFunc(possible(s.root), func(r *rule) bool {
		return r.others != nil || r.patterns != nil || r.lowered["additionalProperties"] == true
	})
}

// Names lists every top-level property that the schema mentions, including
// those under anyOf, oneOf and if.
func (s *Schema) Names() []string { return propertyNames(reach([]*rule{s.root}, (*rule).inPlace)) }

func propertyNames(rules []*rule) []string {
	return distinct(gather(rules, func(r *rule) []string { return r.names }))
}

// propertyRules returns the rules that certainly apply to a named property.
func propertyRules(rules []*rule, name string) []*rule {
	var own []*rule
	for _, r := range rules {
		if p := r.properties[name]; p != nil {
			own = append(own, p)
		}
	}
	return certain(own...)
}

// typesOf returns the types that the rules state, or failing that those of
// their choices or alternatives.
func typesOf(rules []*rule) (types []string, nullable bool) {
	if i := slices.IndexFunc(rules, func(r *rule) bool { return r.types != nil }); i >= 0 {
		types = slices.Clone(rules[i].types)
	} else {
		types = gather(possible(rules...), func(r *rule) []string { return r.types })
		for _, n := range choicesOf(rules) {
			if n.Kind != jsontree.Number || !slices.Contains(types, "integer") {
				types = append(types, string(n.Kind))
			}
		}
	}
	nullable = slices.Contains(types, "null")
	return slices.DeleteFunc(distinct(types), func(t string) bool { return t == "null" }), nullable
}

// choicesOf returns the only values that the rules allow, or nil if they list
// none. Alternatives count if each is a list of choices or just null.
func choicesOf(rules []*rule) []*jsontree.Node {
	rules = certain(rules...)
	if n := keyword(rules, "const"); n != nil {
		return []*jsontree.Node{n}
	}
	if n := keyword(rules, "enum"); n != nil {
		return n.Children
	}
	var choices []*jsontree.Node
	for _, r := range gather(rules, func(r *rule) []*rule { return r.either }) {
		more := choicesOf([]*rule{r})
		if more == nil && !slices.Equal(r.types, []string{"null"}) {
			return nil
		}
		choices = append(choices, more...)
	}
	return choices
}

func text(n *jsontree.Node) string {
	if n == nil {
		return ""
	}
	return n.Text
}
