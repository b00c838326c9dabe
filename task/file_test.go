package task_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/task"
)

func ExampleParse() {
	d, err := task.Parse("digest.md", []byte(`---
id: digest
inputs:
  properties:
    since: {type: string, default: yesterday}
allow: ["shell(git log *)"]
---
Summarize the commits since {{since}}.
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.ID, d.Allow, d.Template)

	_, err = task.Parse("typo.md", []byte("---\ntitel: Digest\n---\nSummarize the commits.\n"))
	fmt.Println(err)
	// Output:
	// digest [shell(git log *)] Summarize the commits since {{since}}.
	// typo.md:2: titel: is not a known key; did you mean "title"?
}

const everyKeyFile = `---
id: digest
title: Commit digest
description: What changed
system: Be brief.
inputs:
  properties:
    since: {type: string, default: 2026-01-31}
    count: {maximum: 9007199254740993}
output: {type: array}
allow: ["shell(git log *)"]
required_tools: [write_file]
skills: [notes]
watch: {tool: web_fetch, inputs: {url: "https://example.com"}}
deliver: [team]
secrets: [GH_TOKEN]
sandbox: {network: false, write: [~/out], read: ~/.npmrc, required: true}
unattended: wait # for an approval
limits: {turns: 5, tokens: 1000, timeout: 90s, context: 8000, cost: 0.25}
model: [a/b, c/d]
memory: false
context_flags: [no]
conversation_id: c1
status: archived
---

  Summarize the commits since {{since}}.
---
Café.
`

func TestParseReadsEveryField(t *testing.T) {
	want := task.Definition{
		ID: "digest", Title: "Commit digest", Description: "What changed", System: "Be brief.",
		Template:       "  Summarize the commits since {{since}}.\n---\nCafé.",
		Inputs:         json.RawMessage(`{"properties":{"since":{"type":"string","default":"2026-01-31"},"count":{"maximum":9007199254740993}}}`),
		Output:         json.RawMessage(`{"type":"array"}`),
		Allow:          []string{"shell(git log *)"},
		RequiredTools:  []string{"write_file"},
		Secrets:        []string{"GH_TOKEN"},
		Sandbox:        permission.Sandbox{Network: new(false), Write: []string{"~/out"}, Read: []string{"~/.npmrc"}, Required: true},
		Watch:          &task.Watch{Tool: "web_fetch", Inputs: json.RawMessage(`{"url":"https://example.com"}`)},
		Deliver:        []string{"team"},
		Skills:         []string{"notes"},
		Unattended:     permission.UnattendedWait,
		Limits:         task.Limits{Turns: 5, Tokens: 1000, Timeout: 90 * time.Second, Context: 8000, Cost: 0.25},
		Memory:         new(false),
		Model:          []string{"a/b", "c/d"},
		ContextFlags:   []string{"no"},
		ConversationID: "c1",
		Status:         task.Archived,
	}
	for _, v := range []reflect.Value{reflect.ValueOf(want), reflect.ValueOf(want.Limits)} {
		for field, value := range v.Fields() {
			require.False(t, value.IsZero(), "%s needs a key in task files", field.Name)
		}
	}
	asJSON, err := json.Marshal(want)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain":            everyKeyFile,
		"saved on Windows": "\ufeff" + strings.ReplaceAll(everyKeyFile, "\n", "\r\n"),
		"untidy":           "\n \n" + strings.Replace(everyKeyFile, "---\n", "---  \n", 2) + " \n\n",
		"no final newline": strings.TrimSuffix(everyKeyFile, "\n"),
		"its own JSON":     "---\n" + string(asJSON) + "\n---",
	} {
		got, err := task.Parse("t.md", []byte(text))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestParseLocatesEveryProblem(t *testing.T) {
	for text, want := range map[string][]string{
		`---
id: a/b
alow: []
inputs:
  properties:
    since: {type: string, default: 1}
output:
  properties:
    n: {type: int}
allow:
  - read_file
  - shell(ls
required_tools:
  - ok
  - not ok
unattended: ask
limits:
  turns: -1
  timeout: 30
status: 1
---

{{since}}
{{until}}`: {
			"2 id", "3 alow", "6 inputs.properties.since.default", "9 output.properties.n.type", "12 allow[1]",
			"15 required_tools[1]", "16 unattended", "18 limits.turns", "19 limits.timeout", "20 status", "24 template",
		},
		"---\nid: a\n---\n \n":                   {"4 template"},
		"---\nid: a\ntemplate: x\n---\ny":        {"3 template"},
		"---\n\ntemplate: |\n  a\n  {{b}}\n---":  {"3 template"},
		"---\nid: a\nid: b\n---\nx":              {"3 id"},
		"---\nid:a\n---\nx":                      {"2 "},
		"---\nallow:\n  - shell(a: b)\n---\nx":   {"3 allow[0]"},
		"---\nid: a\ninputs: [since]\n---\nx":    {"3 inputs"},
		"---\nid: a\nlimits: {turn: 1}\n---\nx":  {"3 limits.turn"},
		"A prompt that has no front matter.\nx.": {"1 "},
	} {
		d, err := task.Parse("t.md", []byte(text))
		assert.Zero(t, d)
		bad, ok := errors.AsType[*invalid.Error](err)
		require.True(t, ok, text)
		var got []string
		for _, p := range bad.Problems {
			assert.Equal(t, "t.md", p.File)
			got = append(got, fmt.Sprint(p.Line, " ", p.Field))
		}
		assert.Equal(t, want, got, err.Error())
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everyKeyFile))
	f.Add([]byte("---\n---\nHello"))
	f.Add([]byte("---\ninputs: &s {properties: {a: {$ref: '#'}}}\noutput: *s\n---\n{{a}} {{b}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := task.Parse("t.md", data)
		if err == nil {
			require.NoError(t, d.Validate())
			return
		}
		bad, ok := errors.AsType[*invalid.Error](err)
		require.True(t, ok, err)
		for _, p := range bad.Problems {
			require.Equal(t, "t.md", p.File)
			require.Positive(t, p.Line, p)
		}
	})
}
