package manifest

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v4"
	"golang.org/x/mod/modfile"

	"github.com/tidwall/jsonc"
)

// value is a part of a decoded manifest. Most fields take several shapes, and
// one of the wrong shape reads as absent.
type value struct{ v any }

func (v value) at(keys ...string) value {
	for _, key := range keys {
		table, _ := v.v.(map[string]any)
		v = value{table[key]}
	}
	return v
}

func (v value) exists() bool { return v.v != nil }

func (v value) text() string {
	s, _ := v.v.(string)
	return s
}

// fields yields a table's entries, in no order.
func (v value) fields(yield func(string, value) bool) {
	table, _ := v.v.(map[string]any)
	for key, item := range table {
		if !yield(key, value{item}) {
			return
		}
	}
}

// items returns a list's items; anything else is a list of one.
func (v value) items() (items []value) {
	list, ok := v.v.([]any)
	if !ok && v.exists() {
		return []value{v}
	}
	for _, item := range list {
		items = append(items, value{item})
	}
	return items
}

func (v value) texts() (texts []string) {
	for _, item := range v.items() {
		if s := item.text(); s != "" {
			texts = append(texts, s)
		}
	}
	return texts
}

func parseJSON(text string) (value, error) {
	var table map[string]any
	err := json.Unmarshal(jsonc.ToJSON([]byte(text)), &table)
	return value{table}, err
}

const maxNesting = 1000

var errTooDeep = fmt.Errorf("is nested deeper than the limit of %d", maxNesting)

func parseTOML(text string) (value, error) {
	depth, dots := 0, 0 // A dotted key nests too.
	for i := range len(text) {
		switch text[i] {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		case '.':
			dots++
		case '\n', ',', '=':
			dots = 0
		}
		if depth+dots > maxNesting {
			return value{}, errTooDeep
		}
	}
	var table map[string]any
	err := toml.Unmarshal([]byte(text), &table)
	return value{table}, err
}

func parseYAML(text string) (value, error) {
	var table map[string]any
	err := yaml.Unmarshal([]byte(text), &table)
	return value{table}, err
}

// parseXML reads text that is UTF-8 already, whatever it declares.
func parseXML[T any](text string, into *T) error {
	dec := xml.NewDecoder(strings.NewReader(text))
	dec.Entity = xml.HTMLEntity
	dec.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	return dec.Decode(into)
}

// describe says where a manifest is broken. A parser's own message is not used,
// since it may quote a secret.
func describe(err error, text string) string {
	line := 0
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		line = 1 + strings.Count(text[:min(int(e.Offset), len(text))], "\n")
	} else if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = e.Position()
	} else if e, ok := errors.AsType[*xml.SyntaxError](err); ok {
		line = e.Line
	} else if e, ok := errors.AsType[modfile.ErrorList](err); ok && len(e) > 0 {
		line = e[0].Pos.Line
	} else if errors.Is(err, errTooDeep) {
		return err.Error()
	}
	if line > 0 {
		return fmt.Sprintf("has a syntax error on line %d", line)
	}
	return "is not a valid manifest"
}

// quoted returns the string literals on a line of code, up to a comment.
func quoted(line string) (literals []string) {
	for {
		start := strings.IndexAny(line, `"'`)
		if start < 0 || strings.Contains(line[:start], "#") || strings.Contains(line[:start], "//") {
			return literals
		}
		literal, rest, ok := strings.Cut(line[start+1:], line[start:start+1])
		if !ok {
			return literals
		}
		literals, line = append(literals, literal), rest
	}
}

// after returns the first string literal that follows mark on a line.
func after(line, mark string) string {
	if _, rest, ok := strings.Cut(line, mark); ok {
		if literals := quoted(rest); len(literals) > 0 {
			return literals[0]
		}
	}
	return ""
}
