package schema

import (
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/suggest"
)

const typeNames = "string number integer boolean array object null"

func (c *compiler) typeNames(r *rule, k *jsontree.Node, field string) {
	given := []*jsontree.Node{k}
	if k.Kind == jsontree.Array && c.filled(k, field) {
		given = k.Children
	}
	known := strings.Fields(typeNames)
	for _, n := range given {
		// YAML reads an unquoted null as no string, but its text is the same.
		if slices.Contains(known, n.Text) && (n.Kind == jsontree.String || n != k) {
			r.types = append(r.types, n.Text)
		} else if n.Kind != jsontree.Array || n != k {
			c.problems.Add(field, `must be one of "%s", not %s%s`, strings.Join(known, `", "`), n.Describe(), suggest.Hint(n.Text, known))
		}
	}
	if nullable := r.src.Get("nullable"); nullable != nil && nullable.Text == "true" {
		r.types = append(r.types, "null")
	}
	r.types = distinct(r.types)
	lowered := make([]any, len(r.types))
	for i, name := range r.types {
		lowered[i] = name
	}
	r.lowered["type"] = lowered
}

// distinct returns the items of s in order, less any repeats.
func distinct(s []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(s, func(item string) bool {
		defer func() { seen[item] = true }()
		return seen[item]
	})
}

// choices lowers enum and const. gojsonschema compares their numbers as floats,
// so every choice but a string is lowered to bounds, which it compares exactly.
func (c *compiler) choices(r *rule, k *jsontree.Node, field string) {
	choices := []*jsontree.Node{k}
	if k.Key == "enum" {
		if !c.filled(k, field) {
			return
		}
		choices = k.Children
	}
	if len(choices) > maxRules {
		c.problems.Add(field, "has more than the limit of %d choices", maxRules)
		return
	}
	const maxShown = 20
	var texts, forms []any
	var shown []string
	seen := map[string]bool{}
	for _, n := range choices {
		text := string(n.JSON())
		if seen[text] {
			continue
		}
		seen[text] = true
		if n.Kind == jsontree.String {
			texts = append(texts, n.Text)
		} else {
			forms = append(forms, exactly(n))
			r.weight += countValues(n)
		}
		if len(shown) < maxShown {
			shown = append(shown, text)
		}
	}
	if texts != nil {
		forms = append(forms, object{"type": "string", "enum": texts})
		r.weight += len(k.JSON()) / 256
	}
	message := "must be " + shown[0]
	if len(shown) > 1 {
		message = "must be one of " + strings.Join(shown, ", ")
	}
	if len(seen) > maxShown {
		message += " or " + strconv.Itoa(len(seen)-maxShown) + " more"
	}
	r.also(c.assert(object{"anyOf": forms}, message))
}

// exactly returns a schema that only the value n fits.
func exactly(n *jsontree.Node) object {
	size := json.Number(strconv.Itoa(len(n.Children)))
	switch n.Kind {
	case jsontree.Number:
		return object{"type": "number", "minimum": plain(n), "maximum": plain(n)}
	case jsontree.Array:
		items := make([]any, len(n.Children))
		for i, item := range n.Children {
			items[i] = exactly(item)
		}
		return object{"type": "array", "items": items, "minItems": size, "maxItems": size}
	case jsontree.Object:
		members := object{}
		for _, member := range n.Children {
			members[member.Key] = exactly(member)
		}
		return object{"type": "object", "properties": members, "minProperties": size, "additionalProperties": false}
	default:
		return object{"type": string(n.Kind), "const": plain(n)}
	}
}

func (c *compiler) bound(r *rule, k *jsontree.Node, field string) {
	// In draft 4, exclusiveMinimum is a flag on minimum.
	if inclusive, ok := strings.CutPrefix(k.Key, "exclusive"); ok && k.Kind == jsontree.Bool {
		inclusive = strings.ToLower(inclusive)
		if limit := r.src.Get(inclusive); limit == nil {
			c.problems.Add(field, "has no effect without %q", inclusive)
		} else if k.Text == "true" {
			r.lowered[k.Key] = plain(limit)
		}
		return
	}
	if !c.is(k, jsontree.Number, field) {
		return
	}
	if k.Key == "multipleOf" && rational(k.Text).Sign() <= 0 {
		c.problems.Add(field, "must be more than 0")
	}
	r.lowered[k.Key] = plain(k)
}

func (c *compiler) count(r *rule, k *jsontree.Node, field string) {
	if !c.is(k, jsontree.Number, field) {
		return
	}
	n := rational(k.Text)
	if !n.IsInt() || n.Sign() < 0 {
		c.problems.Add(field, "must be a whole number, 0 or more, not %s", k.Describe())
		return
	}
	if what, ok := strings.CutPrefix(k.Key, "min"); ok {
		if most := r.src.Get("max" + what); most != nil && most.Kind == jsontree.Number && n.Cmp(rational(most.Text)) > 0 {
			c.problems.Add(field, "is more than %q, so nothing can fit", most.Key)
		}
	}
	// No document is large enough to tell a higher count from this one.
	if highest := big.NewRat(math.MaxInt32, 1); n.Cmp(highest) > 0 {
		n = highest
	}
	r.lowered[k.Key] = json.Number(n.RatString())
}

// rational returns the value of a number that has passed [jsontree.CheckNumber].
func rational(number string) *big.Rat {
	n, _ := new(big.Rat).SetString(number)
	return n
}

func (c *compiler) pattern(text, field string) *regexp.Regexp {
	const maxPatternBytes = 4096
	if len(text) > maxPatternBytes {
		c.problems.Add(field, "is longer than the limit of %d bytes for a pattern", maxPatternBytes)
		return nil
	}
	re, err := regexp.Compile(text)
	if err != nil {
		c.problems.Add(field, "must be a Go regular expression, which has no lookaround or backreferences: %v", err)
	}
	return re
}

func (c *compiler) format(r *rule, k *jsontree.Node, field string) {
	if !c.is(k, jsontree.String, field) {
		return
	}
	f, ok := formats[k.Text]
	if !ok {
		hint := suggest.Hint(k.Text, slices.Sorted(maps.Keys(formats)))
		if hint == "" {
			hint = `; use "pattern", or say it in "description"`
		}
		c.problems.Add(field, "%s is not a format that can be enforced%s", k.Describe(), hint)
	} else if f.what != "" {
		r.also(c.assert(f.lower(), "must be "+f.what))
	}
}
