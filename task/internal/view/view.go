// Package view decides what a model sees of a run's transcript, which is itself
// never rewritten. Large results show only their ends, and once the window is
// nearly full the older turns give way to a summary.
//
// Between compactions a view only grows at its end, so that a provider's cache
// and its signed reasoning stay valid.
package view

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/steward/steward/port/llm"
)

// State is what must be stored for another process to show the same view.
type State struct {
	Summary string `json:"summary,omitempty"` // Of the messages between the prompt and From.
	From    int    `json:"from,omitempty"`
	// Fresh is the first message that was written for the view as it now starts.
	// Reasoning in earlier ones is bound to a conversation that is gone.
	Fresh int `json:"fresh,omitempty"`
	Room  int `json:"room,omitempty"` // The bytes that the results of one reply may take; zero means the default.

	Known  int `json:"known,omitempty"`  // The window, as the model's replies give it.
	Learnt int `json:"learnt,omitempty"` // The window, as overflows have shown it.
	Weight int `json:"weight,omitempty"` // The size of the last request that was counted,
	Tokens int `json:"tokens,omitempty"` // and the server's count of it.
}

// View is one run's view. It is not safe for concurrent use. Its methods take
// the whole transcript, which starts with the prompt and only ever grows.
type View struct {
	State
	Configured int // The window that the task names; zero if none.
	Watched    int // Where the result of the run's watch is, which is shown with the prompt; zero if it has none.
	System     string
	Tools      []llm.Tool

	shortened map[place]string
	asked     bool     // Whether a request has been made since the last overflow.
	pending   *summary // The summary that the last request asked for.
	botched   int      // Requests for this summary that have given none.
	overflows int      // Since the last reply.
}

// Window returns the model's context window in tokens, or zero if it is not known.
func (v *View) Window() int {
	window := cmp.Or(v.Configured, v.Known, v.Learnt)
	if v.Learnt > 0 {
		return min(window, v.Learnt)
	}
	return window
}

func (v *View) from() int { return max(v.From, v.Watched+1) }

// Messages returns the conversation as the model sees it: the prompt with any
// summary, and then one message for each of the transcript's from there on.
func (v *View) Messages(transcript []llm.Message) []llm.Message {
	prompt := v.opening(transcript)
	if v.Summary != "" {
		prompt.Parts = append(slices.Clip(prompt.Parts), llm.Part{Text: summaryLead + Enclose("summary", v.Summary)})
	}

	messages := append([]llm.Message{prompt}, transcript[v.from():]...)
	for i := v.from(); i < v.Fresh; i++ {
		messages[i-v.from()+1] = withoutBoundReasoning(transcript[i])
	}
	v.shorten(messages[1:], v.from())
	return messages
}

const summaryLead = "\n\nYou have worked on this for a while. Your earlier steps no longer fit here, and this is your own summary of them. " +
	"Go on from where it ends.\n"

// withoutBoundReasoning drops Anthropic's thinking. Other providers' reasoning is
// not bound to what precedes it, and some of them insist on getting it back.
func withoutBoundReasoning(m llm.Message) llm.Message {
	m.Parts = slices.DeleteFunc(slices.Clone(m.Parts), func(p llm.Part) bool {
		var block struct{ Type string }
		if p.Opaque == nil || json.Unmarshal(p.Opaque.Data, &block) != nil {
			return false
		}
		return block.Type == "thinking" || block.Type == "redacted_thinking"
	})
	return m
}

// Enclose puts text in a tag that nothing in it can close.
func Enclose(tag, text string) string {
	closing := regexp.MustCompile(`(?i)<(\s*/\s*` + tag + `)`)
	return "<" + tag + ">\n" + closing.ReplaceAllString(text, "&lt;$1") + "\n</" + tag + ">"
}
