package task

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/port/llm"
)

const maxRepeats = 5

// checkRepeats returns an error if the latest result's call has failed in
// maxRepeats replies, with no call succeeding since the first of them.
func checkRepeats(messages []llm.Message, c llm.ToolCall) error {
	repeats := 0
	for _, m := range slices.Backward(messages) {
		if slices.ContainsFunc(m.Results(), succeeded) {
			return nil
		}
		if slices.ContainsFunc(m.Calls(), func(earlier llm.ToolCall) bool { return earlier.Name == c.Name && alike(earlier.Input, c.Input) }) {
			repeats++
		}

		if repeats == maxRepeats {
			failure := messages[len(messages)-1].Results()[0].Content
			return fmt.Errorf("the model keeps repeating a call that fails: %s %s failed %d times in a row, last with: %s",
				c.Name, runes.Line(string(c.Input), 200), maxRepeats, runes.Line(runes.Head(failure, 2000), 500))
		}
	}
	return nil
}

// succeeded also knows a failed command, which its tool reports as an ordinary result.
func succeeded(r llm.ToolResult) bool {
	if r.IsError {
		return false
	}
	var command struct {
		ExitCode int `json:"exitCode"`
	}
	isCommand := strings.Contains(runes.Head(r.Content, 100), `"exitCode"`) && json.Unmarshal([]byte(r.Content), &command) == nil
	return !isCommand || command.ExitCode == 0
}
