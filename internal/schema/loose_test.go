package schema_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/internal/schema"
)

func TestLooseSchemasAdmitAllThatTheWholeWould(t *testing.T) {
	for _, c := range []struct{ property, valid, invalid string }{
		{`{"anyOf":[{"type":"number"},{"type":"string","pattern":"^(?!\\.$)\\d*\\.?\\d*$"}]}`, `"1.5"`, `true`},
		{`{"type":"string","format":"hostname","pattern":"^(?=.{1,253}$)[a-z0-9.-]+$"}`, `"a.b"`, `"a b"`},
		{`{"type":"string","pattern":"^[\\u0020-\\u007e]+$"}`, `"a"`, `1`},
		{`{"type":"string","format":"uuid4"}`, `"a"`, `1`},
		{`{"type":"string","format":"starts_with","pattern":"^job-.*"}`, `"job-1"`, `"1"`},
		{`{"oneOf":[{"type":"string","pattern":"^(?=a)"},{"type":"string","pattern":"^(?!a)"}]}`, `"a"`, `1`},
		{`{"type":"string","not":{"pattern":"^(?=a)"}}`, `"b"`, `1`},
		{`{"type":"string","if":{"format":"cuid2"},"then":{"maxLength":1}}`, `"long"`, `1`},
		{`{"type":"object","patternProperties":{"^(?!_)":{}},"additionalProperties":false}`, `{"a":1}`, `1`},
		{`{"type":"object","properties":{"a":"string"},"additionalProperties":false}`, `{"a":"x"}`, `1`},
		{`{"type":"string","$ref":"https://example.com/other.json"}`, `"a"`, `1`},
		{`{"type":"string","$ref":"#/$defs/none","required":true,"x":1,"unevaluatedProperties":false}`, `"a"`, `1`},
		{`{"type":"array","items":{"type":"int"}}`, `[1]`, `1`},
	} {
		raw := []byte(`{"type":"object","required":["v"],"properties":{"v":` + c.property + `}}`)
		_, err := schema.Compile(raw)
		assert.Error(t, err, c.property)

		s := schema.CompileLoosely(raw)
		assert.NoError(t, s.Validate([]byte(`{"v":`+c.valid+`}`)), c.property)
		assert.Error(t, s.Validate([]byte(`{"v":`+c.invalid+`}`)), c.property)
		assert.Error(t, s.Validate([]byte(`{}`)), c.property)
	}
	for _, hopeless := range []string{`{"$ref":"#"}`, `{`, `7`} {
		assert.NoError(t, schema.CompileLoosely([]byte(hopeless)).Validate([]byte(`{"a":1}`)), hopeless)
	}
}
