package jsontree_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/jsontree"
)

func TestParseKeepsWhatWasWritten(t *testing.T) {
	n, err := jsontree.Parse([]byte("{\"z\": 1.50,\n \"a\":\n [9007199254740993,\n \"<\\u00e9\\n\\\"\", null, {}]}"))
	require.NoError(t, err)
	assert.Equal(t, `{"z":1.50,"a":[9007199254740993,"<é\n\"",null,{}]}`, string(n.JSON())) //nolint:testifylint // Order and digits matter.
	assert.Equal(t, 2, n.Get("a").Line)
	assert.Equal(t, 4, n.Get("a").Children[1].Line)
	assert.Nil(t, n.Get("absent").Get("inner"))
}

func TestParseRefuses(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	_, err := jsontree.Parse([]byte(nested(jsontree.MaxDepth)))
	require.NoError(t, err)
	for _, c := range []struct{ text, want string }{
		{"", "is not valid JSON"},
		{"{}\n{}", "line 2: is not valid JSON"},
		{"\"\xff\"", "is not valid UTF-8"},
		{`[0, {"a": 1, "\u0061": 2}]`, "[1].a: is given twice"},
		{`{"": 1, "": 2}`, `[""]: is given twice`},
		{`{"n": 1e309}`, "n: is a number beyond the limit"},
		{`1e-99999999999999999999`, "is a number beyond the limit"},
		{"0." + strings.Repeat("1", 400), "limit of 400 characters"},
		{nested(jsontree.MaxDepth + 1), "limit of 100 levels"},
		{nested(100_000), "limit of 100 levels"},
		{"[" + strings.Repeat("0,", jsontree.MaxValues) + "0]", "limit of 500000 values"},
		{strings.Repeat(" ", jsontree.MaxBytes+1), "limit of 16 MiB"},
	} {
		_, err := jsontree.Parse([]byte(c.text))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestPathsAndDescriptionsAreSafeToPrint(t *testing.T) {
	assert.Equal(t, `a.b[2]["c.d"]["\x1b"]`, jsontree.Member(jsontree.Member(jsontree.Item(jsontree.Member("a", "b"), 2), "c.d"), "\x1b"))
	long := &jsontree.Node{Kind: jsontree.String, Text: strings.Repeat("é", 100)}
	assert.Equal(t, `"`+strings.Repeat("é", 60)+`…"`, long.Describe())
}

func FuzzParseAgreesWithEncodingJSON(f *testing.F) {
	f.Add([]byte(`{"a": [1, -0.5e3, "x\\\"\u0001", true, null], "b": {}}`))
	decode := func(t *testing.T, data []byte) (v any) {
		t.Helper()
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.UseNumber()
		require.NoError(t, dec.Decode(&v))
		return v
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if n, err := jsontree.Parse(data); err == nil {
			require.Equal(t, decode(t, data), decode(t, n.JSON()))
		}
	})
}
