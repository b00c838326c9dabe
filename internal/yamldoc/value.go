package yamldoc

import (
	"encoding/json"
	"fmt"
	"iter"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/internal/timetext"
	"github.com/steward/steward/port/invalid"
)

// Value is a place in a document. One that is absent, or null as in "key:",
// reads as a zero value with no problem; see [Value.Require].
type Value struct {
	doc   *Doc
	node  *jsontree.Node // Nil if absent.
	field string
	line  int
}

// Kind returns what v holds, which is [jsontree.Null] if it is absent.
func (v Value) Kind() jsontree.Kind {
	if v.node == nil {
		return jsontree.Null
	}
	return v.node.Kind
}

// Exists reports whether v is present and not null.
func (v Value) Exists() bool { return v.Kind() != jsontree.Null }

// Field returns the path of v, such as "steps[2].tool".
func (v Value) Field() string { return v.field }

// Line returns the line of v or, if it is absent, of the object that lacks it.
func (v Value) Line() int { return v.line }

// Problem records that something is wrong with v.
func (v Value) Problem(format string, args ...any) {
	v.doc.record(invalid.Problem{Line: v.line, Field: v.field, Message: fmt.Sprintf(format, args...)})
}

// Merge records the problems of err, whose fields lie within v, and finds the
// line of each that has none. It leaves out those about a field that has a
// problem already: they are about the zero value that its reader returned.
func (v Value) Merge(err error) {
	var inner invalid.Error
	inner.Merge(v.field, err)
	earlier := len(v.doc.problems.Problems)
	for _, p := range inner.Problems {
		if i, ok := v.doc.firstProblem[p.Field]; ok && i < earlier && p.Field != "" {
			continue
		}
		if p.Line == 0 {
			p.Line = v.doc.Line(p.Field)
		}
		v.doc.record(p)
	}
}

// is reports whether v holds the given kind. If it holds another, that is a problem.
func (v Value) is(kind jsontree.Kind) bool {
	if v.Exists() && v.Kind() != kind {
		remedy := ""
		if kind == jsontree.String {
			remedy = "; put it in quotes"
		}
		v.Problem("must be %s, not %s%s", kind.Phrase(), v.node.Describe(), remedy)
	}
	return v.Kind() == kind
}

// Get returns a member of the object v.
func (v Value) Get(key string) Value {
	member := Value{doc: v.doc, field: jsontree.Member(v.field, key), line: v.line}
	if v.is(jsontree.Object) {
		if member.node = v.node.Get(key); member.node != nil {
			member.line = member.node.Line
		}
	}
	return member
}

// Require is like Get, but it is a problem if the object v lacks the member.
func (v Value) Require(key string) Value {
	member := v.Get(key)
	if v.Kind() == jsontree.Object && !member.Exists() {
		member.Problem("is required")
	}
	return member
}

// Members yields the keys and values of the object v, in order.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, member := range v.children(jsontree.Object) {
			if !yield(member.node.Key, member) {
				return
			}
		}
	}
}

// Only records a problem, with a suggestion, for each key of the object v that
// is not among those given. It returns v.
func (v Value) Only(keys ...string) Value {
	for key, member := range v.Members() {
		if slices.Contains(keys, key) {
			continue
		}
		hint := suggest.Hint(key, keys)
		if hint == "" {
			hint = "; the keys are " + strings.Join(keys, ", ")
		}
		member.Problem("is not a known key%s", hint)
	}
	return v
}

// List returns the items of the list v.
func (v Value) List() []Value { return v.children(jsontree.Array) }

func (v Value) children(kind jsontree.Kind) []Value {
	if !v.is(kind) {
		return nil
	}
	values := make([]Value, len(v.node.Children))
	for i, n := range v.node.Children {
		values[i] = Value{doc: v.doc, node: n, field: childField(v.node, i, v.field), line: n.Line}
	}
	return values
}

// Text returns the string v.
func (v Value) Text() string {
	if !v.is(jsontree.String) {
		return ""
	}
	return v.node.Text
}

// Strings returns the list of strings v. An empty item, as in "-", is a problem.
func (v Value) Strings() []string {
	if v.Kind() == jsontree.String {
		v.Problem("must be a list, such as [%s]", v.node.Describe())
		return nil
	}
	var texts []string
	for _, item := range v.List() {
		if !item.Exists() {
			item.Problem("is empty")
		}
		texts = append(texts, item.Text())
	}
	return texts
}

// OneOf returns the choice that the string v names, in any letter case.
func (v Value) OneOf(choices ...string) string {
	if !v.Exists() {
		return ""
	}
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, v.node.Text) })
	if v.Kind() != jsontree.String || i < 0 {
		v.Problem(`must be one of "%s", not %s%s`, strings.Join(choices, `", "`), v.node.Describe(), suggest.Hint(v.node.Text, choices))
		return ""
	}
	return choices[i]
}

// Bool returns the boolean v. Where one is wanted, the words of older YAML mean what they did.
func (v Value) Bool() bool {
	if v.Kind() == jsontree.String {
		switch strings.ToLower(v.node.Text) {
		case "yes", "on":
			return true
		case "no", "off":
			return false
		}
	}
	return v.is(jsontree.Bool) && v.node.Text == "true"
}

// Int returns the whole number v.
func (v Value) Int() int {
	if !v.is(jsontree.Number) {
		return 0
	}
	exact, _ := new(big.Rat).SetString(v.node.Text) // It was checked on parsing.
	n, err := strconv.Atoi(exact.RatString())
	if err == nil {
		return n
	}
	if exact.IsInt() {
		v.Problem("is out of range")
	} else {
		v.Problem("must be a whole number, not %s", v.node.Describe())
	}
	return 0
}

// Float returns the number v.
func (v Value) Float() float64 {
	if !v.is(jsontree.Number) {
		return 0
	}
	f, _ := strconv.ParseFloat(v.node.Text, 64) // It was checked on parsing.
	return f
}

// Duration returns v, which is written as for [timetext.Duration].
func (v Value) Duration() time.Duration {
	if !v.Exists() {
		return 0
	}
	d, err := timetext.Duration(v.node.Text)
	if err != nil {
		v.Problem("must be a duration such as 90s, 10m, 1h30m or 2d, not %s", v.node.Describe())
	}
	return d
}

// JSON returns v as JSON, with its keys in order and its numbers exact, or nil
// if it does not exist.
func (v Value) JSON() json.RawMessage {
	if !v.Exists() {
		return nil
	}
	return v.node.JSON()
}
