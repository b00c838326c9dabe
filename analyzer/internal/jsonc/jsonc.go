// Package jsonc reads the JSON with comments that JavaScript's tools accept.
package jsonc

import (
	"encoding/json"
	"strings"
)

// Unmarshal is [json.Unmarshal] that allows comments and trailing commas. The
// offsets in its errors are those of text.
func Unmarshal[T any](text string, v *T) error {
	data, comma := []byte(text), -1
	blank := func(from int, end string) int {
		to := len(text)
		if n := strings.Index(text[from+2:], end); n >= 0 {
			to = from + 2 + n + len(end)
		}
		for i := from; i < to; i++ {
			data[i] = ' '
		}
		return to - 1
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c <= ' ':
		case strings.HasPrefix(text[i:], "//"):
			i = blank(i, "\n")
		case strings.HasPrefix(text[i:], "/*"):
			i = blank(i, "*/")
		case c == ',':
			comma = i
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			comma = -1
		default:
			if comma >= 0 && (c == '}' || c == ']') {
				data[comma] = ' '
			}
			comma = -1
		}
	}
	return json.Unmarshal(data, v)
}
