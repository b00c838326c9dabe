package llm_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/llm"
)

func call(id, name, input string) llm.Part {
	return llm.Part{Call: &llm.ToolCall{ID: id, Name: name, Input: json.RawMessage(input)}}
}

func assistant(parts ...llm.Part) llm.Message {
	return llm.Message{Role: llm.RoleAssistant, Parts: parts}
}

func result(id, content string, failed bool) llm.Message {
	return llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Result: &llm.ToolResult{CallID: id, Content: content, IsError: failed}}}}
}

// restart returns m as another process would read it from a store.
func restart(t *testing.T, m llm.Message) []llm.Message {
	t.Helper()
	stored, err := json.Marshal([]llm.Message{m})
	require.NoError(t, err)
	var loaded []llm.Message
	require.NoError(t, json.Unmarshal(stored, &loaded))
	return loaded
}

func TestOpenAIReasoningSurvivesARestart(t *testing.T) {
	for _, message := range []string{
		`{"role":"assistant","content":"a","reasoning_content":"x < y & z\u2028"}`,
		`{"role":"assistant","content":"a","reasoning_content":""}`,
		`{"role":"assistant","content":"a","reasoning":"r","reasoning_details":[{"type":"reasoning.encrypted","data":"AA=="}]}`,
		`{"role":"assistant","content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"a"}]}`,
		`{"role":"assistant","tool_calls":[
			{"id":"1","type":"function","function":{"name":"f","arguments":"{}"},"extra_content":{"google":{"thought_signature":"s"}}},
			{"id":"2","type":"function","function":{"name":"f","arguments":"{\"n\":9007199254740993}"}}]}`,
	} {
		m, err := llm.FromOpenAI([]byte(message))
		require.NoError(t, err)
		back, err := llm.ToOpenAI(restart(t, m))
		require.NoError(t, err)
		assert.JSONEq(t, "["+message+"]", string(back))

		_, other, err := llm.ToAnthropic([]llm.Message{m})
		require.NoError(t, err)
		assert.NotRegexp(t, "reasoning|thinking|signature", string(other))
	}
}

func TestAnthropicReasoningSurvivesARestart(t *testing.T) {
	const message = `{"role":"assistant","content":[
		{"type":"thinking","thinking":"x < y","signature":"c2ln"},
		{"type":"text","text":"a"},
		{"type":"redacted_thinking","data":"AA=="},
		{"type":"server_tool_use","id":"s","name":"web_search","input":{}},
		{"type":"future","text":{"not":"a string"}},
		{"type":"tool_use","id":"t","name":"f","input":{"n":1}}]}`
	m, err := llm.FromAnthropic([]byte(message))
	require.NoError(t, err)
	_, back, err := llm.ToAnthropic(restart(t, m))
	require.NoError(t, err)
	assert.JSONEq(t, "["+message+"]", string(back))

	other, err := llm.ToOpenAI([]llm.Message{m})
	require.NoError(t, err)
	assert.JSONEq(t, `[{"role":"assistant","content":"a",
		"tool_calls":[{"id":"t","type":"function","function":{"name":"f","arguments":"{\"n\":1}"}}]}]`, string(other))
}

func TestArguments(t *testing.T) {
	deep := `"` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `"`
	for sent, want := range map[string]string{
		`"{\"a\": 1}"`: `{"a": 1}`, `{"a":1}`: `{"a":1}`, `"[1]"`: `[1]`,
		`""`: `{}`, `" "`: `{}`, `null`: `{}`, `"null"`: `{}`,
		`"{\"a\":"`: `"{\"a\":"`, `"{} {}"`: `"{} {}"`, deep: deep,
	} {
		m, err := llm.FromOpenAI(fmt.Appendf(nil, `{"tool_calls":[{"function":{"name":"f","arguments":%s}}]}`, sent))
		require.NoError(t, err)
		assert.Equal(t, want, string(m.Calls()[0].Input))
	}
}

func TestEveryCallGetsItsOwnID(t *testing.T) {
	m, err := llm.FromOpenAI([]byte(`{"tool_calls":[{"function":{"name":"f"}},{"function":{"name":"f"}},
		{"id":"a","function":{"name":"f"}},{"id":"a","function":{"name":"f"}}]}`))
	require.NoError(t, err)
	ids := map[string]bool{}
	for _, c := range m.Calls() {
		ids[c.ID] = true
	}
	assert.Len(t, ids, 4)
	assert.NotContains(t, ids, "")
	assert.Equal(t, "a", m.Calls()[2].ID)
}

func TestWritingWhatProvidersWouldRefuse(t *testing.T) {
	conversation := []llm.Message{
		{Role: llm.RoleSystem, Parts: []llm.Part{{Text: "Be brief."}}},
		llm.User("go"),
		assistant(llm.Part{Text: "\n"}, call("f.a:0", "a", `"{oops"`), call("f.b:1", "b", "")),
		result("f.a:0", "bad input", true),
		result("f.b:1", "", false),
		assistant(call("f.a:0", "a", `{}`)),
		result("f.a:0", "", true),
		assistant(),
		llm.User("again"),
	}
	system, list, err := llm.ToAnthropic(conversation)
	require.NoError(t, err)
	assert.Equal(t, "Be brief.", system)
	assert.JSONEq(t, `[
		{"role":"user","content":[{"type":"text","text":"go"}]},
		{"role":"assistant","content":[
			{"type":"tool_use","id":"f_a_0","name":"a","input":{"invalid_arguments":"{oops"}},
			{"type":"tool_use","id":"f_b_1","name":"b","input":{}}]},
		{"role":"user","content":[
			{"type":"tool_result","tool_use_id":"f_a_0","is_error":true,"content":[{"type":"text","text":"bad input"}]},
			{"type":"tool_result","tool_use_id":"f_b_1"}]},
		{"role":"assistant","content":[{"type":"tool_use","id":"f_a_0_2","name":"a","input":{}}]},
		{"role":"user","content":[
			{"type":"tool_result","tool_use_id":"f_a_0_2","is_error":true,"content":[{"type":"text","text":"Error"}]},
			{"type":"text","text":"again"}]}]`, string(list))

	list, err = llm.ToOpenAI(conversation[2:5])
	require.NoError(t, err)
	assert.JSONEq(t, `[
		{"role":"assistant","content":"\n","tool_calls":[
			{"id":"f.a:0","type":"function","function":{"name":"a","arguments":"{\"invalid_arguments\":\"{oops\"}"}},
			{"id":"f.b:1","type":"function","function":{"name":"b","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"f.a:0","content":"Error: bad input"},
		{"role":"tool","tool_call_id":"f.b:1","content":""}]`, string(list))
}

func TestWritingRefusesAnUnknownRole(t *testing.T) {
	_, err := llm.ToOpenAI([]llm.Message{{}})
	assert.ErrorContains(t, err, "messages[0].role")
	_, _, err = llm.ToAnthropic([]llm.Message{llm.User("a"), {Role: "human"}})
	assert.ErrorContains(t, err, "messages[1].role")
}
