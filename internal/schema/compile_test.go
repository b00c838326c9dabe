package schema_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/schema"
	"github.com/steward/steward/port/invalid"
)

func compile(t *testing.T, text string) *schema.Schema {
	t.Helper()
	s, err := schema.Compile([]byte(text))
	require.NoError(t, err, text)
	return s
}

func refused(t *testing.T, text, want string) {
	t.Helper()
	_, err := schema.Compile([]byte(text))
	assert.ErrorContains(t, err, want)
	assert.ErrorAs(t, err, new(*invalid.Error))
}

func TestNothingOutsideIsRead(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "s.json")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))

	for _, address := range []string{server.URL, "file://" + filepath.ToSlash(file), "s.json#/a"} {
		refused(t, fmt.Sprintf(`{"$ref": %q}`, address), "lies outside this schema")
		refused(t, fmt.Sprintf(`{"$defs": {"unused": {"$ref": %q}}}`, address), "$defs.unused.$ref")
		refused(t, fmt.Sprintf(`{"$ref": "#/default", "default": {"$ref": %q}}`, address), "default.$ref")
		refused(t, fmt.Sprintf(`{"$schema": %q}`, address), "$schema: must name draft")
		compile(t, fmt.Sprintf(`{"$id": %q, "items": {"$ref": "#"}}`, address))
		compile(t, fmt.Sprintf(`{"const": {"$ref": %q}, "properties": {"$ref": {}, "id": {}}}`, address))
	}
	assert.Zero(t, requests.Load())
}

func TestCyclesThatConsumeNoInputAreRefused(t *testing.T) {
	for _, text := range []string{
		`{"$ref": "#"}`,
		`{"$ref": ""}`,
		`{"allOf": [{"$ref": "#"}]}`,
		`{"anyOf": [{"type": "string"}, {"$ref": "#"}]}`,
		`{"not": {"$ref": "#"}}`,
		`{"if": true, "then": {"$ref": "#"}}`,
		`{"dependencies": {"a": {"$ref": "#"}}}`,
		`{"properties": {"a": {"$ref": "#/properties/a"}}}`,
		`{"$defs": {"a": {"$ref": "#/$defs/b"}, "b": {"oneOf": [{"$ref": "#/%24defs/a"}]}}}`,
	} {
		refused(t, text, "$ref: is part of a cycle")
	}
}

// doubling returns a schema in which each of 60 levels uses the next twice.
func doubling(level string) string {
	var b strings.Builder
	for i := range 60 {
		fmt.Fprintf(&b, `"d%d": %s,`, i, strings.ReplaceAll(level, "NEXT", fmt.Sprintf(`"$ref": "#/$defs/d%d"`, i+1)))
	}
	return `{"$ref": "#/$defs/d0", "$defs": {` + b.String() + `"d60": {}}}`
}

func TestWorkIsBounded(t *testing.T) {
	refused(t, doubling(`{"allOf": [{NEXT}, {NEXT}]}`), "expands through $ref to more than the limit")

	twice := compile(t, `{"allOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]}`)
	assert.NoError(t, twice.Validate([]byte("[[[[1]]]]")))
	assert.ErrorContains(t, twice.Validate([]byte(strings.Repeat("[", 60)+strings.Repeat("]", 60))), "steps to check")

	_, err := compile(t, doubling(`{"properties": {"a": {NEXT, "default": {}}, "b": {NEXT, "default": {}}}}`)).ApplyDefaults([]byte("{}"))
	assert.ErrorContains(t, err, "limit")

	large := compile(t, `{"items": {"properties": {"a": {"default": "`+strings.Repeat("x", 1<<19)+`"}}}}`)
	_, err = large.ApplyDefaults([]byte("[" + strings.Repeat("{},", 100) + "{}]"))
	assert.ErrorContains(t, err, "limit of 16 MiB")
}

func TestCompileRefusesByName(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{`{"unevaluatedProperties": false}`, "unevaluatedProperties: cannot be enforced"},
		{`{"items": {"unevaluatedItems": false}}`, "items.unevaluatedItems: cannot be enforced"},
		{`{"contains": {}, "minContains": 2}`, "minContains: cannot be enforced"},
		{`{"$dynamicRef": "#a"}`, "$dynamicRef: cannot be enforced"},
		{`{"properties": {"a": {"maxLenght": 1}}}`, `properties.a.maxLenght: is not a JSON Schema keyword; did you mean "maxLength"?`},
		{`{"since": {"type": "string"}}`, `since: is not a JSON Schema keyword; a field belongs under "properties"`},
		{`{"format": "datetime"}`, `format: "datetime" is not a format that can be enforced; did you mean "date-time"?`},
		{`{"type": "strng"}`, `did you mean "string"?`},
		{`{"type": []}`, "type: must not be empty"},
		{`{"enum": []}`, "enum: must not be empty"},
		{`{"anyOf": []}`, "anyOf: must not be empty"},
		{`{"then": false}`, `then: has no effect without "if"`},
		{`{"additionalItems": false}`, "additionalItems: has no effect"},
		{`{"exclusiveMinimum": true}`, `exclusiveMinimum: has no effect without "minimum"`},
		{`{"properties": {"a": {"required": true}}}`, "properties.a.required: must be a list of names"},
		{`{"properties": {"a": "string"}}`, "properties.a: must be a schema"},
		{`{"definitions": true}`, "definitions: must be an object"},
		{`{"pattern": "(?=a)"}`, "pattern: must be a Go regular expression"},
		{`{"patternProperties": {"(": {}}}`, "patternProperties.(: must be a Go regular expression"},
		{`{"multipleOf": 0}`, "multipleOf: must be more than 0"},
		{`{"minLength": -1}`, "minLength: must be a whole number"},
		{`{"minLength": 2, "maxLength": 1}`, `minLength: is more than "maxLength"`},
		{`{"$ref": "#/$defs/a"}`, "points to nothing"},
		{`{"$ref": "#a"}`, "must be a pointer"},
		{`{"items": {"$id": "a.json", "$ref": "#"}}`, `items.$ref: is not supported under an inner "$id"`},
		{`{"type": "string", "type": "number"}`, "type: is given twice"},
		{`{} x`, "is not valid JSON"},
		{`{"maximum": 1e999999999}`, "maximum: is a number beyond the limit"},
		{strings.Repeat(`{"not":`, 101) + "{}" + strings.Repeat("}", 101), "limit of 100 levels"},
		{`{"allOf": [` + strings.Repeat("{},", 10_000) + "{}]}", "limit of 10000 subschemas"},
		{`{"title": "` + strings.Repeat("x", 1<<20) + `"}`, "limit of 1 MiB"},
	} {
		refused(t, c.text, c.want)
	}
}

func TestCache(t *testing.T) {
	var cache schema.Cache
	numbered := func(i int) *schema.Schema {
		s, err := cache.Compile(fmt.Appendf(nil, `{"const": %d}`, i))
		assert.NoError(t, err)
		return s
	}
	results := make([]*schema.Schema, 8)
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() {
			results[i] = numbered(0)
			assert.EqualError(t, results[i].Validate([]byte("1")), "must be 0")
		})
	}
	wg.Wait()
	for _, s := range results {
		assert.Same(t, results[0], s)
	}

	first, kept := make([]*schema.Schema, 1000), 0
	for i := range first {
		first[i] = numbered(i)
	}
	for i := range first {
		if numbered(i) == first[i] {
			kept++
		}
	}
	assert.Positive(t, kept)
	assert.LessOrEqual(t, kept, 512)

	_, err := cache.Compile([]byte("{"))
	assert.Error(t, err)
}

func FuzzCompile(f *testing.F) {
	f.Add(`{"properties": {"a": {"$ref": "#", "default": {}}, "b": {"enum": [1, "x", [null]]}}, "required": ["b"]}`, `{"a": {"b": 2}}`)
	f.Add(`{"prefixItems": [{"format": "date"}], "items": false, "uniqueItems": true, "contains": {"minimum": 1}}`, `[1, 1]`)
	f.Add(`{"propertyNames": {"maxLength": 1}, "dependencies": {"ab": ["c"]}, "oneOf": [true, {"type": "object"}]}`, `{"ab": 1}`)
	f.Fuzz(func(t *testing.T, text, doc string) {
		s, err := schema.Compile([]byte(text))
		if err == nil {
			s.Properties()
			_, _ = s.ApplyDefaults([]byte(doc))
			err = s.Validate([]byte(doc))
		}
		if err != nil {
			require.ErrorAs(t, err, new(*invalid.Error))
		}
	})
}
