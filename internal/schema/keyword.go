package schema

import (
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/suggest"
)

// annotations are the keywords that constrain nothing.
var annotations = strings.Fields(`title description default examples example $comment $id id $anchor deprecated readOnly writeOnly
	contentMediaType contentEncoding contentSchema discriminator externalDocs markdownDescription
	enumNames enumDescriptions propertyOrdering`)

// constraints are the keywords that are enforced, as suggestions for a misspelling.
var constraints = strings.Fields(`type enum const format nullable minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
	minLength maxLength pattern items prefixItems additionalItems minItems maxItems uniqueItems contains
	properties required additionalProperties patternProperties propertyNames minProperties maxProperties
	dependencies dependentRequired dependentSchemas allOf anyOf oneOf not if then else $ref $defs definitions $schema`)

var knownDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?$`)

// keyword reads the keyword k of r, which lies at field.
func (c *compiler) keyword(r *rule, k *jsontree.Node, field string) {
	switch k.Key {
	case "type":
		c.typeNames(r, k, field)
	case "enum", "const":
		c.choices(r, k, field)
	case "format":
		c.format(r, k, field)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		c.bound(r, k, field)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		c.count(r, k, field)
	case "pattern":
		if c.is(k, jsontree.String, field) && c.pattern(k.Text, field) != nil {
			r.lowered[k.Key] = k.Text
		}
	case "uniqueItems":
		if c.is(k, jsontree.Bool, field) {
			r.lowered[k.Key] = plain(k)
		}
	case "nullable": // OpenAPI's; read with "type".
		c.is(k, jsontree.Bool, field)
	case "required":
		if k.Kind == jsontree.Bool {
			c.problems.Add(field, `must be a list of names, beside "properties" in the enclosing object`)
			return
		}
		r.lowered[k.Key] = c.names(r, k, field)
	case "properties", "patternProperties", "additionalProperties", "propertyNames":
		c.members(r, k, field)
	case "dependencies", "dependentRequired", "dependentSchemas":
		c.dependencies(r, k, field)
	case "items", "prefixItems", "additionalItems", "contains":
		c.items(r, k, field)
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
		c.logic(r, k, field)
	case "$defs", "definitions":
		if c.is(k, jsontree.Object, field) {
			for _, def := range k.Children {
				c.rule(def, jsontree.Member(field, def.Key))
			}
		}
	case "$ref":
		if c.rebased {
			c.problems.Add(field, `is not supported under an inner "$id"; remove that "$id"`)
		} else if c.is(k, jsontree.String, field) {
			c.refs = append(c.refs, r)
		}
	case "$schema":
		if !knownDraft.MatchString(k.Text) {
			c.problems.Add(field, "must name draft 4, 6, 7, 2019-09 or 2020-12 of JSON Schema, not %s", k.Describe())
		}
	case "title", "description", "$id", "id":
		c.is(k, jsontree.String, field)
	case "unevaluatedProperties":
		c.problems.Add(field, `cannot be enforced; use "additionalProperties"`)
	case "unevaluatedItems":
		c.problems.Add(field, `cannot be enforced; use "items"`)
	case "minContains", "maxContains", "$dynamicRef", "$dynamicAnchor", "$recursiveRef", "$recursiveAnchor", "$vocabulary":
		c.problems.Add(field, "cannot be enforced; remove it")
	default:
		c.annotation(k, field)
	}
}

func (c *compiler) annotation(k *jsontree.Node, field string) {
	if len(c.problems.Problems) >= maxProblems || strings.HasPrefix(k.Key, "x-") || slices.Contains(annotations, k.Key) {
		return
	}
	hint := suggest.Hint(k.Key, slices.Concat(constraints, annotations))
	if hint == "" {
		hint = `; a field belongs under "properties", and a note of your own starts with "x-"`
	}
	c.problems.Add(field, "is not a JSON Schema keyword%s", hint)
}

// is reports whether n has the given kind, and records a problem if not.
func (c *compiler) is(n *jsontree.Node, kind jsontree.Kind, field string) bool {
	if n.Kind != kind {
		c.problems.Add(field, "must be %s, not %s", kind.Phrase(), n.Describe())
	}
	return n.Kind == kind
}

// filled is like is for a list that must not be empty.
func (c *compiler) filled(n *jsontree.Node, field string) bool {
	if c.is(n, jsontree.Array, field) && len(n.Children) == 0 {
		c.problems.Add(field, "must not be empty")
	}
	return n.Kind == jsontree.Array && len(n.Children) > 0
}

// list reads a list of subschemas.
func (c *compiler) list(k *jsontree.Node, field string) (rules []*rule, lowered []any) {
	if !c.filled(k, field) {
		return nil, nil
	}
	for i, n := range k.Children {
		r := c.rule(n, jsontree.Item(field, i))
		rules, lowered = append(rules, r), append(lowered, r.lowered)
	}
	return rules, lowered
}

// names reads a list of property names, less any repeats.
func (c *compiler) names(r *rule, k *jsontree.Node, field string) []any {
	names, seen := []any{}, map[string]bool{}
	if !c.is(k, jsontree.Array, field) {
		return names
	}
	if len(k.Children) > maxRules {
		c.problems.Add(field, "has more than the limit of %d names", maxRules)
	}
	for i, n := range k.Children {
		if c.is(n, jsontree.String, jsontree.Item(field, i)) && !seen[n.Text] {
			names, seen[n.Text] = append(names, n.Text), true
		}
	}
	r.weight += len(names)
	return names
}

func (c *compiler) logic(r *rule, k *jsontree.Node, field string) {
	switch k.Key {
	case "allOf":
		rules, _ := c.list(k, field)
		r.always = append(r.always, rules...)
		for _, part := range rules {
			r.also(part.lowered)
		}
	case "anyOf", "oneOf":
		rules, lowered := c.list(k, field)
		r.either, r.lowered[k.Key] = append(r.either, rules...), lowered
	default:
		if k.Key != "not" && r.src.Get("if") == nil {
			c.problems.Add(field, `has no effect without "if"`)
		}
		test := c.rule(k, field)
		r.tests, r.lowered[k.Key] = append(r.tests, test), test.lowered
	}
}

func (c *compiler) members(r *rule, k *jsontree.Node, field string) {
	switch {
	case k.Key == "propertyNames":
		r.keys = c.rule(k, field)
		r.lowered[k.Key] = quiet(r.keys)
	case k.Key == "additionalProperties" && k.Kind == jsontree.Bool:
		r.lowered[k.Key] = plain(k)
	case k.Key == "additionalProperties":
		r.others = c.rule(k, field)
		r.lowered[k.Key] = r.others.lowered
	case c.is(k, jsontree.Object, field):
		lowered := object{}
		r.lowered[k.Key] = lowered
		if k.Key == "properties" {
			r.properties = map[string]*rule{}
		}
		for _, n := range k.Children {
			member := c.rule(n, jsontree.Member(field, n.Key))
			lowered[n.Key] = member.lowered
			if k.Key == "properties" {
				r.names, r.properties[n.Key] = append(r.names, n.Key), member
			} else {
				r.patterns = append(r.patterns, patternRule{c.pattern(n.Key, member.path), member})
			}
		}
	}
}

func (c *compiler) dependencies(r *rule, k *jsontree.Node, field string) {
	if !c.is(k, jsontree.Object, field) {
		return
	}
	lowered := object{}
	for _, n := range k.Children {
		field := jsontree.Member(field, n.Key)
		if k.Key == "dependentRequired" || k.Key == "dependencies" && n.Kind == jsontree.Array {
			lowered[n.Key] = c.names(r, n, field)
		} else {
			test := c.rule(n, field)
			r.tests, lowered[n.Key] = append(r.tests, test), test.lowered
		}
	}
	r.also(object{"dependencies": lowered})
}

// items lowers both spellings of a tuple to that of draft 7.
func (c *compiler) items(r *rule, k *jsontree.Node, field string) {
	items, prefixed := r.src.Get("items"), r.src.Get("prefixItems") != nil
	listed := items != nil && items.Kind == jsontree.Array && !prefixed
	switch {
	case k.Key == "contains":
		r.contains = c.rule(k, field)
		r.lowered[k.Key] = quiet(r.contains)
	case k.Key == "prefixItems", k.Key == "items" && listed:
		r.tuple, r.lowered["items"] = c.list(k, field)
	case k.Key == "additionalItems" && !listed:
		c.problems.Add(field, `has no effect unless "items" is a list`)
	case listed || prefixed:
		r.rest = c.rule(k, field)
		r.lowered["additionalItems"] = r.rest.lowered
	default:
		r.rest = c.rule(k, field)
		r.lowered["items"] = r.rest.lowered
	}
}

// quiet lowers r so that it passes or fails with no errors of its own, for
// where gojsonschema would blame them on the wrong value.
func quiet(r *rule) object { return object{"if": r.lowered, "else": false} }
