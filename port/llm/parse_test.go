package llm_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/llm"
)

func ExampleParseMessages() {
	messages, err := llm.ParseMessages([]byte(`[
		{"role": "developer", "content": "Be brief."},
		{"role": "user", "content": "Hello"}
	]`))
	if err != nil {
		panic(err)
	}
	system, list, err := llm.ToAnthropic(messages)
	if err != nil {
		panic(err)
	}
	fmt.Println(system)
	fmt.Println(string(list))
	// Output:
	// Be brief.
	// [{"role":"user","content":[{"type":"text","text":"Hello"}]}]
}

const anthropicRequest = `{"system":"s","messages":[{"role":"user","content":"q"},
	{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"f","input":{"a":1}}]},
	{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"r"},{"type":"text","text":"more"}]}]}`

func TestEveryFormReadsAlike(t *testing.T) {
	want := []llm.Message{
		{Role: llm.RoleSystem, Parts: []llm.Part{{Text: "s"}}},
		llm.User("q"), assistant(call("1", "f", `{"a":1}`)), result("1", "r", false), llm.User("more"),
	}
	own, err := json.Marshal(want)
	require.NoError(t, err)
	lines := []string{
		`{"role":"system","content":"s"}`,
		`{"role":"Human","content":[{"type":"text","text":"q"}]}`,
		`{"role":"assistant","content":null,"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{\"a\":1}"}}]}`,
		`{"role":"tool","content":"r"}`,
		`{"role":"user","content":["more"]}`,
	}
	for name, data := range map[string]string{
		"own":       string(own),
		"anthropic": anthropicRequest,
		"bom":       "\ufeff" + anthropicRequest,
		"utf-16":    "\xff\xfe" + strings.Join(strings.Split(anthropicRequest, ""), "\x00") + "\x00",
		"openai":    "[" + strings.Join(lines, ",") + "]",
		"lines":     strings.Join(lines, "\r\n\r\n"),
	} {
		got, err := llm.ParseMessages([]byte(data))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestLegacyFunctionCallsArePaired(t *testing.T) {
	got, err := llm.ParseMessages([]byte(`[{"role":"assistant","function_call":{"name":"f","arguments":""}},
		{"role":"function","name":"f","content":"r"}]`))
	require.NoError(t, err)
	assert.Equal(t, result(got[0].Calls()[0].ID, "r", false), got[1])
}

func TestBadConversations(t *testing.T) {
	for data, want := range map[string]string{
		" ":                                     "the conversation is empty",
		"[\n{},\n{,}]":                          "line 3: not valid JSON",
		"[\n{}":                                 "line 2: not valid JSON",
		`"hello"`:                               "must be an object, not a JSON string",
		`[1]`:                                   "messages[0]: must be an object",
		`[{"content":"a"}]`:                     "messages[0].role: is missing",
		`[{"role":"usr","content":"a"}]`:        `messages[0].role: "usr" is unknown`,
		`[{"role":"user","contnet":"a"}]`:       "messages[0].content: is missing",
		`[{"role":"user","content":5}]`:         "messages[0].content: must be a string or a list",
		`[{"role":"user","content":[{}]}]`:      "messages[0].content[0].type: is missing",
		`[{"role":"ai","tool_calls":{}}]`:       "messages[0].tool_calls: cannot be a JSON object",
		`[{"role":"ai","tool_calls":[{}]}]`:     "messages[0]: a tool call has no name",
		strings.Repeat("[", 129):                "limit of 128 levels",
		"[" + strings.Repeat(" ", 64<<20) + "]": "limit of 64 MiB",
	} {
		_, err := llm.ParseMessages([]byte(data))
		assert.ErrorContains(t, err, want)
		assert.ErrorAs(t, err, new(*invalid.Error))
	}
}

func FuzzWhatIsReadCanBeWritten(f *testing.F) {
	f.Add([]byte(anthropicRequest))
	f.Add([]byte(`[{"role":"assistant","reasoning":"r","tool_calls":[{"function":{"name":"f","arguments":"{"}}]}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		messages, err := llm.ParseMessages(data)
		if err != nil {
			return
		}
		_, err = json.Marshal(messages)
		require.NoError(t, err)
		_, _, err = llm.ToAnthropic(messages)
		require.NoError(t, err)
	})
}
