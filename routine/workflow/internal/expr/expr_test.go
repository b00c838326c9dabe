package expr

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/jsontree"
)

type values struct{ *jsontree.Node }

func (v values) Root(name, step string) *jsontree.Node {
	if name == "steps" {
		return v.Get(name).Get(step)
	}
	return v.Get(name)
}

func sample(t testing.TB) values {
	n, err := jsontree.Parse([]byte(`{"input":{"n":3,"s":"a && b","none":null,"list":[],"id":9007199254740993,"tag":"{{input.n}}"},
		"steps":{"wait-for-it":{"rows":[{"v":1},{"v":2}]}}}`))
	require.NoError(t, err)
	return values{n}
}

var verdicts = map[string]bool{
	`$input.n > 2 && $input.n < 3`: false, `true || false && false`: true, `(true || false) && false`: false,
	`!$input.gone && !($input.n >= 4)`: true, `$input.s == "a && b"`: true, `$input.s === 'a && b'`: true,
	`$input.gone == null`: false, `$input.none == null`: true, `$input.list`: true, `$input.list.length`: false,
	`$steps.wait-for-it.rows.1.v>=2`: true, `$input.n == 3.0`: true, `$input.n == "3"`: false, `"10" > 9`: true, `"10" > "9"`: false,
	`$input.gone < 1 || $input.gone >= 1`: false, `$input.id == 9007199254740992`: false, `-1 < 0`: true, `'it\'s "x"' != "it's \"x\""`: false,
}

func TestConditions(t *testing.T) {
	for text, want := range verdicts {
		c, err := ParseCondition(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, c.Holds(sample(t)), text)
	}
	for text, want := range map[string]string{
		``: "ends where", `output.score > 1`: `"output.score" is neither`, `1 < 2 < 3`: "chains", `(true`: "closing", `$input.n = 3`: `has "="`,
		`true & true`: `has "&"`, `"open`: "not closed", `$steps`: "names no step", strings.Repeat("(", 99): "limit of 32",
	} {
		_, err := ParseCondition(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestValues(t *testing.T) {
	n, err := jsontree.Parse([]byte(`{"a":"$input.n","b":["$input.gone","$$5","x $input.n"],"c":"$input.gone","d":{"kind":"literal","value":"$raw"},"e":"$input.n/x"}`))
	require.NoError(t, err)
	v, err := ParseValue(n, true)
	require.NoError(t, err)
	assert.JSONEq(t, `{"a":3,"b":[null,"$5","x $input.n"],"d":"$raw","e":"3/x"}`, string(v.Eval(sample(t)).JSON()))
	_, err = ParseValue(Object(Member("price", String("$5"))), false)
	assert.ErrorContains(t, err, `price: "$5" is no reference`)
}

func TestPrompts(t *testing.T) {
	p, err := ParsePrompt(`{{ input.tag }} {{input.gone}} {{#steps.wait-for-it.rows}}<{{v}}>{{/steps.wait-for-it.rows}}{{^input.list}} none{{/input.list}}`)
	require.NoError(t, err)
	text, err := p.Render(sample(t))
	require.NoError(t, err)
	assert.Equal(t, "{{input.n}} {{input.gone}} <1><2> none", text)
	_, err = ParsePrompt("{{#input.n}}")
	assert.ErrorContains(t, err, "is not closed")
}

func FuzzExpressions(f *testing.F) {
	for text := range verdicts {
		f.Add(text)
	}
	f.Add("$steps.wait-for-it.rows.0")
	f.Add("{{#input.n}}{{.}}{{/input.n}}")
	env := sample(f)
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := ParseCondition(text); err == nil {
			if negated, err := ParseCondition("!(" + text + ")"); err == nil {
				require.NotEqual(t, c.Holds(env), negated.Holds(env))
			}
		}
		if ref, err := ParseRef(text); err == nil {
			require.True(t, json.Valid(OrNull(ref.Get(env)).JSON()))
		}
		if p, err := ParsePrompt(text); err == nil {
			_, _ = p.Render(env)
		}
	})
}
