package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/xeipuuv/gojsonschema"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/port/invalid"
)

const (
	maxProblems   = 100
	unknownField  = "is not a known field"
	pathSeparator = "\xff" // No key holds it, since documents are valid UTF-8.
)

// violation is a problem whose path is still in steps.
type violation struct {
	path    []string
	message string
}

// report turns gojsonschema's errors about doc into ours.
func (s *Schema) report(doc any, errs []gojsonschema.ResultError) error {
	var found []violation
	mistyped, scanned := map[string]bool{}, map[string]bool{}
	for _, e := range errs {
		if e.Type() == "invalid_type" {
			mistyped[e.Context().String(pathSeparator)] = true
		}
	}
	for _, e := range errs {
		at := e.Context().String(pathSeparator)
		if e.Type() == "unique" && scanned[at] || e.Type() == "const" && mistyped[at] {
			continue
		}
		scanned[at] = scanned[at] || e.Type() == "unique"
		v := violation{strings.Split(at, pathSeparator)[1:], s.message(e)}
		for _, detail := range []string{"property", "dependency"} {
			if name, ok := e.Details()[detail].(string); ok {
				v.path = append(v.path, name)
			}
		}
		if v.message != "" {
			found = append(found, v)
		}
	}
	slices.SortFunc(found, compareViolations)
	found = slices.CompactFunc(found, func(a, b violation) bool { return compareViolations(a, b) == 0 })

	var problems invalid.Error
	for _, v := range found[:min(len(found), maxProblems)] {
		field, siblings := s.locate(doc, v.path)
		if v.message == unknownField {
			v.message += suggest.Hint(v.path[len(v.path)-1], siblings)
		}
		problems.Add(field, "%s", v.message)
	}
	if len(found) > maxProblems {
		problems.Add("", "has %d more problems", len(found)-maxProblems)
	}
	return problems.Err()
}

// compareViolations orders by path, with item 2 before item 10.
func compareViolations(a, b violation) int {
	digits := func(s string) int {
		if strings.Trim(s, "0123456789") == "" {
			return len(s)
		}
		return 0
	}
	byPath := slices.CompareFunc(a.path, b.path, func(a, b string) int {
		return cmp.Or(cmp.Compare(digits(a), digits(b)), cmp.Compare(a, b))
	})
	return cmp.Or(byPath, cmp.Compare(a.message, b.message))
}

// locate returns the field at path in doc, and the properties that the schema
// has beside it.
func (s *Schema) locate(doc any, path []string) (field string, siblings []string) {
	rules := []*rule{s.root}
	for _, step := range path {
		rules = possible(rules...)
		siblings = propertyNames(rules)
		if items, ok := doc.([]any); ok {
			i, _ := strconv.Atoi(step) // gojsonschema wrote it from an index.
			doc, field = items[i], jsontree.Item(field, i)
			rules = gather(rules, func(r *rule) []*rule { return r.forItem(i) })
		} else {
			members, _ := doc.(map[string]any)
			doc, field = members[step], jsontree.Member(field, step)
			rules = gather(rules, func(r *rule) []*rule { return r.forMember(step) })
		}
	}
	return field, siblings
}

// message says e in plain words, or returns "" if other errors say it all.
func (s *Schema) message(e gojsonschema.ResultError) string {
	d := e.Details()
	limit := cmp.Or(d["min"], d["max"], d["multiple"])
	if f, ok := limit.(*big.Float); ok {
		limit = f.Text('f', -1)
	}
	switch e.Type() {
	case "number_all_of", "condition_then", "condition_else", "false":
		return ""
	case "required":
		return "is required"
	case "missing_dependency":
		return "is required by another field that is given"
	case "additional_property_not_allowed":
		return unknownField
	case "invalid_property_name":
		return "is not an allowed name"
	case "invalid_type":
		var phrases []string
		for name := range strings.SplitSeq(strings.Trim(fmt.Sprint(d["expected"]), "[]"), ",") {
			phrases = append(phrases, jsontree.Kind(name).Phrase())
		}
		return "must be " + strings.Join(phrases, " or ") + ", not " + describe(e.Value())
	case "const":
		return s.messages[fmt.Sprint(d["allowed"])]
	case "number_any_of":
		return "fits none of the alternatives"
	case "number_one_of":
		return "must fit exactly one of the alternatives"
	case "number_not":
		return "has a value that is ruled out"
	case "contains":
		return `must have an item that fits "contains"`
	case "unique":
		items, _ := e.Value().([]any)
		return repeats(items)
	case "pattern":
		return fmt.Sprintf("must match the pattern %v", d["pattern"])
	case "string_gte":
		return "must have at least " + counted(limit, "character")
	case "string_lte":
		return "must have at most " + counted(limit, "character")
	case "array_min_items":
		return "must have at least " + counted(limit, "item")
	case "array_max_items":
		return "must have at most " + counted(limit, "item")
	case "array_min_properties":
		return "must have at least " + counted(limit, "field")
	case "array_max_properties":
		return "must have at most " + counted(limit, "field")
	case "number_gte":
		return fmt.Sprintf("must be at least %v", limit)
	case "number_gt":
		return fmt.Sprintf("must be more than %v", limit)
	case "number_lte":
		return fmt.Sprintf("must be at most %v", limit)
	case "number_lt":
		return fmt.Sprintf("must be less than %v", limit)
	case "multiple_of":
		return fmt.Sprintf("must be a multiple of %v", limit)
	default:
		return e.Description()
	}
}

func counted(n any, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// describe names a value by its kind, since its content may be secret.
func describe(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return jsontree.String.Phrase()
	case []any:
		return jsontree.Array.Phrase()
	case map[string]any:
		return jsontree.Object.Phrase()
	default:
		return fmt.Sprint(v)
	}
}

// repeats names the first repeated item, or returns "" if there is none:
// gojsonschema also takes large numbers that are merely close for repeats.
func repeats(items []any) string {
	seen := map[string]int{}
	for j, item := range items {
		var key strings.Builder
		writeExact(&key, item)
		if i, ok := seen[key.String()]; ok {
			return fmt.Sprintf("must not repeat an item, but [%d] and [%d] are equal", i, j)
		}
		seen[key.String()] = j
	}
	return ""
}

// writeExact writes the same text for values that are equal, and only for those.
func writeExact(b *strings.Builder, value any) {
	switch v := value.(type) {
	case json.Number:
		b.WriteString(rational(string(v)).String() + ",")
	case []any:
		b.WriteByte('[')
		for _, item := range v {
			writeExact(b, item)
		}
		b.WriteByte(']')
	case map[string]any:
		b.WriteByte('{')
		for _, key := range slices.Sorted(maps.Keys(v)) {
			b.WriteString(strconv.Quote(key))
			writeExact(b, v[key])
		}
		b.WriteByte('}')
	default:
		fmt.Fprintf(b, "%#v,", v)
	}
}
