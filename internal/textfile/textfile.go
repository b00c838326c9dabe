// Package textfile reads text as editors and shells save it.
package textfile

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/steward/steward/port/invalid"
)

// Decode returns data as UTF-8 with "\n" line endings and no byte order mark.
// It reads UTF-8, and UTF-16 that has a mark, where a broken character becomes
// U+FFFD. Any other encoding would be a guess,
// and gives an [*invalid.Error] with the line and the remedy.
func Decode(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	text := strings.TrimLeft(string(data), "\ufeff") // A file that was converted twice has two marks.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return "", &invalid.Error{Problems: []invalid.Problem{{
				Line:    1 + strings.Count(text[:i], "\n"),
				Message: "is not text in a known encoding; save it as UTF-8",
			}}}
		}
	}
	return text, nil
}

// In returns err as an [*invalid.Error] whose problems lie in the named file, or nil for nil.
func In(name string, err error) error {
	var bad invalid.Error
	bad.Merge("", err)
	for i := range bad.Problems {
		bad.Problems[i].File = name
	}
	return bad.Err()
}
