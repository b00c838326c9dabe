// Package field holds the checks that the fields of many records share. Each
// gives an [*invalid.Error], or nil.
package field

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/port/invalid"
)

// MaxNameBytes is the limit of a text that stores index and tables show.
const MaxNameBytes = 512

// Text refuses a text that is longer than limit bytes, or would change in storage.
func Text(s string, limit int) error {
	switch {
	case len(s) > limit:
		return invalid.Field("", "is longer than the limit of %d bytes", limit)
	case !utf8.ValidString(s):
		return invalid.Field("", "is not valid UTF-8")
	}
	return nil
}

// Name checks a short text that every database can keep as a key. It may be empty.
func Name(s string) error {
	if strings.ContainsFunc(s, unicode.IsControl) {
		return invalid.Field("", "must be one line of text, with no control character")
	}
	return Text(s, MaxNameBytes)
}

// OneOf refuses a value of the named field that is not among the choices, of which there are two or more.
func OneOf[T ~string](name string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = string(c)
	}
	last := len(names) - 1
	return invalid.Field(name, "is %.40q: use %s or %s%s", value, strings.Join(names[:last], ", "), names[last], suggest.Hint(string(value), names))
}
