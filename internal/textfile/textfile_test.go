package textfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/internal/textfile"
)

func TestDecode(t *testing.T) {
	for name, data := range map[string]string{
		"plain":     "é\n😀",
		"mark":      "\ufeffé\n😀",
		"CRLF":      "é\r\n😀",
		"CR":        "é\r😀",
		"UTF-16 LE": "\xff\xfe\xe9\x00\r\x00\n\x00\x3d\xd8\x00\xde",
		"UTF-16 BE": "\xfe\xff\x00\xe9\x00\n\xd8\x3d\xde\x00",
	} {
		text, err := textfile.Decode([]byte(data))
		assert.NoError(t, err, name)
		assert.Equal(t, "é\n😀", text, name)
	}
	text, err := textfile.Decode([]byte("\ufffd"))
	assert.NoError(t, err)
	assert.Equal(t, "\ufffd", text)

	text, err = textfile.Decode([]byte("\xff\xfea\x00\x3d\xd8"))
	assert.NoError(t, err)
	assert.Equal(t, "a\ufffd", text, "half a pair")
}

func TestDecodeDoesNotGuess(t *testing.T) {
	for name, c := range map[string]struct{ data, line string }{
		"Latin-1":             {"a\r\ncaf\xe9", "line 2"},
		"UTF-16 with no mark": {"a\x00b\x00", "line 1"},
		"UTF-32":              {"\xff\xfe\x00\x00a\x00\x00\x00", "line 1"},
	} {
		_, err := textfile.Decode([]byte(c.data))
		assert.EqualError(t, err, c.line+": is not text in a known encoding; save it as UTF-8", name)
	}
}
