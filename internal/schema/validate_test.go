package schema_test

import (
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/schema"
)

func TestConstraintsAreEnforced(t *testing.T) {
	for _, c := range []struct{ schema, good, bad, want string }{
		// What gojsonschema alone would drop.
		{`{"prefixItems": [{"type": "string"}]}`, `["a", 1]`, `[1]`, "[0]: must be a string, not 1"},
		{`{"prefixItems": [{}], "items": false}`, `[1]`, `[1, 2]`, "[1]: is not allowed"},
		{`{"dependentRequired": {"a": ["b"]}}`, `{"b": 1}`, `{"a": 1}`, "b: is required by another field that is given"},
		{`{"dependentSchemas": {"a": {"required": ["b"]}}}`, `{}`, `{"a": 1}`, "b: is required"},
		{`{"$ref": "#/$defs/s", "maxLength": 1, "$defs": {"s": {"type": "string"}}}`, `"é"`, `"ab"`, "must have at most 1 character"},
		{`{"$schema": "http://json-schema.org/draft-04/schema#", "const": 1}`, `1.0`, `2`, "must be 1"},
		{`{"$schema": "https://json-schema.org/draft/2020-12/schema", "minItems": 2.0}`, `[1, 2]`, `[]`, "must have at least 2 items"},
		{`{"type": "string", "nullable": true}`, `null`, `true`, "must be a string or null, not true"},

		// What it would get wrong.
		{`{"const": 9007199254740993}`, `9007199254740993`, `9007199254740992`, "must be 9007199254740993"},
		{`{"enum": ["a", {"n": [9007199254740992]}]}`, `{"n": [9007199254740992]}`, `{"n": [9007199254740993]}`, `must be one of "a", {"n":[9007199254740992]}`},
		{`{"not": {"const": 9007199254740992}}`, `9007199254740993`, `9007199254740992`, "has a value that is ruled out"},
		{`{"uniqueItems": true}`, `[9007199254740992, 9007199254740993]`, `[0, 1, -0.0]`, "must not repeat an item, but [0] and [2] are equal"},
		{`{"format": "date-time"}`, `"2026-01-31T09:30:00.5+01:00"`, `"2026-01-31"`, "must be a date and time such as 2026-01-31T09:30:00Z"},
		{`{"format": "date"}`, `5`, `"2026-02-30"`, "must be a date such as 2026-01-31"},
		{`{"format": "email"}`, `"a@example.com"`, `"A <a@example.com>"`, "must be an email address"},
		{`{"format": "uuid"}`, `"123E4567-E89B-12D3-A456-426614174000"`, `"123"`, "must be a UUID"},
		{`{"format": "duration"}`, `"PT1H30M"`, `"PT"`, "must be a duration such as P1DT12H"},
		{`{"format": "int32"}`, `2147483647`, `2147483648`, "must be a 32-bit integer"},
		{`{"enum": ["a"]}`, `"a"`, `"steward:0"`, "has a value that is ruled out"},
		{`{}`, `{}`, `{} junk`, "is not valid JSON: invalid character 'j' after top-level value"},
		{`{"enum": ["a"]}`, `"a"`, `1e999999999`, "is a number beyond the limit of a 64-bit float's range"},
		{`{"properties": {"a": {"type": "string"}}}`, `{"a": ""}`, `{"a": 1, "a": ""}`, "a: is given twice"},

		// The rest, for their wording.
		{`{"type": "integer"}`, `1.0`, `"secret"`, "must be an integer, not a string"},
		{`{"type": "string", "enum": ["a"]}`, `"a"`, `1`, "must be a string, not 1"},
		{`{"minimum": 0.1, "exclusiveMinimum": true}`, `0.2`, `0.1`, "must be more than 0.1"},
		{`{"maximum": 9007199254740992}`, `1`, `9007199254740993`, "must be at most 9007199254740992"},
		{`{"multipleOf": 0.01}`, `0.07`, `0.075`, "must be a multiple of 0.01"},
		{`{"pattern": "^a"}`, `"ab"`, `"b"`, "must match the pattern ^a"},
		{`{"contains": {"const": 1}}`, `[2, 1]`, `[2]`, `must have an item that fits "contains"`},
		{`{"propertyNames": {"maxLength": 1}}`, `{"a": 1}`, `{"ab": 1}`, "ab: is not an allowed name"},
		{`{"oneOf": [{"minimum": 1}, {"minimum": 2}]}`, `1`, `2`, "must fit exactly one of the alternatives"},
		{`{"anyOf": [false]}`, ``, `2`, "fits none of the alternatives\nis not allowed"},
		{`{"if": {"required": ["a"]}, "then": {"maxProperties": 1}}`, `{"a": 1}`, `{"a": 1, "b": 2}`, "must have at most 1 field"},
		{`{"type": "array", "items": {"$ref": "#"}, "x-note": 1}`, `[[[]]]`, `[[[], {}]]`, "[0][1]: must be a list, not an object"},
	} {
		s := compile(t, c.schema)
		if c.good != "" {
			assert.NoError(t, s.Validate([]byte(c.good)), c.schema)
		}
		assert.EqualError(t, s.Validate([]byte(c.bad)), c.want, c.schema)
	}
}

func TestEveryViolationInStableOrder(t *testing.T) {
	s := compile(t, `{"required": ["title"], "additionalProperties": false, "properties": {
		"title": {}, "tags": {"items": {"type": "string"}}, "env": {"additionalProperties": {"type": "string"}}}}`)
	for range 10 {
		err := s.Validate([]byte(`{"titel": 1, "tags": ["", "", 2, "", "", "", "", "", "", "", 10], "env": {"a.b": 1, "0": 2}}`))
		require.EqualError(t, err, `env["a.b"]: must be a string, not 1
env.0: must be a string, not 2
tags[2]: must be a string, not 2
tags[10]: must be a string, not 10
titel: is not a known field; did you mean "title"?
title: is required`)
	}
	err := s.Validate([]byte(`{"title": 1, "tags": [` + strings.Repeat("0,", 149) + `0]}`))
	assert.ErrorContains(t, err, "tags[99]: must be a string, not 0\nhas 50 more problems")
}

func TestApplyDefaults(t *testing.T) {
	for _, c := range []struct{ schema, doc, want string }{
		{`{"properties": {"b": {"default": 9007199254740993}, "a": {"default": 1}}}`, `{"z": 1.50, "a": null}`, `{"z":1.50,"a":null,"b":9007199254740993}`},
		{`{"properties": {"o": {"properties": {"a": {"default": 1}}}}}`, `{}`, `{}`},
		{`{"properties": {"o": {"default": {}, "properties": {"a": {"default": 1}}}}}`, `{}`, `{"o":{"a":1}}`},
		{`{"items": {"$ref": "#/$defs/o"}, "$defs": {"o": {"allOf": [{"properties": {"a": {"default": 1}}}]}}}`, `[{}, 2]`, `[{"a":1},2]`},
		{`{"anyOf": [{"properties": {"a": {"default": 1}}}]}`, `{}`, `{}`},
		{`{"properties": {"next": {"$ref": "#", "default": {}}}}`, `{}`, `{"next":{}}`},
	} {
		s := compile(t, c.schema)
		for range 2 { // The first use must leave the schema as it was.
			got, err := s.ApplyDefaults([]byte(c.doc))
			require.NoError(t, err)
			assert.Equal(t, c.want, string(got.JSON()), c.schema)
		}
	}
}

func TestDefaultsCannotTakeADocumentPastTheLimits(t *testing.T) {
	deep := strings.Repeat("[", 90) + strings.Repeat("]", 90)
	s := compile(t, `{"items": {"$ref": "#"}, "properties": {"a": {"default": `+deep+`}}}`)
	_, err := s.ApplyDefaults([]byte(strings.Repeat("[", 20) + "{}" + strings.Repeat("]", 20)))
	assert.ErrorContains(t, err, "nested deeper than the limit")
}

func TestFor(t *testing.T) {
	type input struct {
		Zone  string           `json:"zone" jsonschema:"Where"`
		At    time.Time        `json:"at"`
		Count *int             `json:"count,omitempty"`
		Data  []byte           `json:"data,omitempty"`
		Extra *json.RawMessage `json:"extra,omitempty"`
		Addr  netip.Addr       `json:"addr,omitzero"`
	}
	raw, err := schema.For[*input]()
	require.NoError(t, err)
	s := compile(t, string(raw))
	assert.Equal(t, []string{"zone", "at", "count", "data", "extra", "addr"}, s.Names())
	assert.Equal(t, []string{"zone", "at"}, s.Required())
	assert.Equal(t, "Where", s.Properties()[0].Description)

	doc, err := json.Marshal(input{Count: new(1), Data: []byte("hi"), Extra: new(json.RawMessage(`{"a":1}`)), Addr: netip.IPv6Loopback()})
	require.NoError(t, err)
	assert.NoError(t, s.Validate(doc))
	assert.ErrorContains(t, s.Validate([]byte(`{"zone": "", "at": "today"}`)), "at: must be a date and time")

	raw, err = schema.For[[]string]()
	require.NoError(t, err)
	assert.JSONEq(t, `{"type": "array", "items": {"type": "string"}}`, string(raw))

	type tree struct{ Children []tree }
	_, err = schema.For[tree]()
	assert.ErrorContains(t, err, "cycle")
	_, err = schema.For[struct{ C chan int }]()
	assert.ErrorContains(t, err, "cannot be derived")
}
