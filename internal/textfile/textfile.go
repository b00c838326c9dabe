// Package textfile reads text as editors and shells save it.
package textfile

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/steward/steward/port/invalid"
)

// Decode returns data as UTF-8 with "\n" line endings and no byte order mark.
// It reads UTF-8, and UTF-16 that has a mark. Any other encoding would be a
// guess, and gives an [*invalid.Error] with the line and the remedy.
func Decode(data []byte) (string, error) {
	text := string(data)
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		text = fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		text = fromUTF16(data, binary.BigEndian)
	}
	text = strings.TrimLeft(text, "\ufeff")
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

// fromUTF16 ends its result with an invalid byte where data is broken.
func fromUTF16(data []byte, order binary.ByteOrder) string {
	const broken = "\xff"
	var b strings.Builder
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if data = data[2:]; len(data) < 2 {
				return b.String() + broken
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return b.String() + broken
			}
		}
		b.WriteRune(r)
	}
	if len(data) > 0 {
		return b.String() + broken
	}
	return b.String()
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
