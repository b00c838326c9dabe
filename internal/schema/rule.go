package schema

import (
	"regexp"
	"slices"

	"github.com/steward/steward/internal/jsontree"
)

// object is a schema in the form that gojsonschema reads.
type object = map[string]any

// rule is one subschema, linked to those that it applies.
type rule struct {
	src     *jsontree.Node
	path    string
	lowered object
	types   []string // Empty means any.
	weight  int      // The work of applying it once, less that of its links.

	// Rules for the same value.
	always []*rule // From $ref and allOf.
	either []*rule // From anyOf and oneOf.
	tests  []*rule // From not, if, then, else and dependencies.

	// Rules for an object's members.
	names      []string // Of properties, as written.
	properties map[string]*rule
	patterns   []patternRule
	others     *rule
	keys       *rule

	// Rules for an array's items.
	tuple    []*rule
	rest     *rule
	contains *rule
}

type patternRule struct {
	pattern *regexp.Regexp
	rule    *rule
}

// also adds a constraint that cannot clash with any keyword already lowered.
func (r *rule) also(constraint object) {
	all, _ := r.lowered["allOf"].([]any)
	r.lowered["allOf"] = append(all, constraint)
}

// inPlace returns every rule that r may apply to the same value.
func (r *rule) inPlace() []*rule { return slices.Concat(r.always, r.either, r.tests) }

// forMember returns the rules that r applies to the member with the given key.
func (r *rule) forMember(key string) []*rule {
	var rules []*rule
	if p := r.properties[key]; p != nil {
		rules = append(rules, p)
	}
	for _, p := range r.patterns {
		if p.pattern.MatchString(key) {
			rules = append(rules, p.rule)
		}
	}
	if rules == nil && r.others != nil {
		return []*rule{r.others}
	}
	return rules
}

// forItem returns the rules that r applies to the item at index i.
func (r *rule) forItem(i int) []*rule {
	switch {
	case i < len(r.tuple):
		return r.tuple[i : i+1]
	case r.rest != nil:
		return []*rule{r.rest}
	default:
		return nil
	}
}

// admits reports whether r's type might allow a value of the given kind.
func (r *rule) admits(kind jsontree.Kind) bool {
	return len(r.types) == 0 || slices.Contains(r.types, string(kind)) ||
		kind == jsontree.Number && slices.Contains(r.types, "integer")
}

// reach returns the given rules and all that next leads to, each once, nearest
// to the first rule first.
func reach(rules []*rule, next func(*rule) []*rule) []*rule {
	var found []*rule
	seen := map[*rule]bool{}
	var visit func([]*rule)
	visit = func(rules []*rule) {
		for _, r := range rules {
			if !seen[r] {
				seen[r] = true
				found = append(found, r)
				visit(next(r))
			}
		}
	}
	visit(rules)
	return found
}

// certain returns the rules that apply wherever the given ones do.
func certain(rules ...*rule) []*rule {
	return reach(rules, func(r *rule) []*rule { return r.always })
}

// possible returns the certain rules and all their alternatives.
func possible(rules ...*rule) []*rule {
	return reach(rules, func(r *rule) []*rule { return slices.Concat(r.always, r.either) })
}

// gather joins what f returns for each rule.
func gather[T any](rules []*rule, f func(*rule) []T) []T {
	var all []T
	for _, r := range rules {
		all = append(all, f(r)...)
	}
	return all
}

// keyword returns the first value that the rules give a keyword, or nil.
func keyword(rules []*rule, name string) *jsontree.Node {
	for _, r := range rules {
		if n := r.src.Get(name); n != nil {
			return n
		}
	}
	return nil
}
