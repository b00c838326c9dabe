package openai

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/modelapi"
	"github.com/steward/steward/port/llm"
)

type response struct {
	Model      string `json:"model"`
	Status     string `json:"status"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Output []json.RawMessage `json:"output"`
	Usage  struct {
		Input        int `json:"input_tokens"`
		Output       int `json:"output_tokens"`
		InputDetails struct {
			Cached  int `json:"cached_tokens"`
			Written int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
		OutputDetails struct {
			Reasoning int `json:"reasoning_tokens"`
		} `json:"output_tokens_details"`
		Cost json.RawMessage `json:"cost"`
	} `json:"usage"`
}

func decodeResponse(body []byte) (llm.Response, error) {
	var r response
	if json.Unmarshal(body, &r) != nil || r.Status == "" && r.Output == nil {
		return llm.Response{}, errors.New("it is not a response")
	}
	stop, err := r.stop()
	if err != nil {
		return llm.Response{}, err
	}
	items, err := r.items()
	if err != nil {
		return llm.Response{}, err
	}

	message, refused := fromItems(items)
	switch {
	case refused:
		stop = llm.StopRefusal
	case stop == llm.StopEnd && len(message.Calls()) > 0:
		stop = llm.StopTools
	}
	return llm.Response{Message: message, Stop: stop, Model: r.Model, Usage: llm.Usage{
		InputTokens:      max(r.Usage.Input, 0),
		OutputTokens:     max(r.Usage.Output, 0),
		CachedTokens:     max(r.Usage.InputDetails.Cached, 0),
		CacheWriteTokens: max(r.Usage.InputDetails.Written, 0),
		ReasoningTokens:  max(r.Usage.OutputDetails.Reasoning, 0),
		Cost:             reportedCost(r.Usage.Cost),
	}}, nil
}

// stop maps every whole reply to StopEnd.
func (r response) stop() (llm.Stop, error) {
	switch r.Status {
	case "completed", "":
		return llm.StopEnd, nil
	case "incomplete":
		if r.Incomplete.Reason == "content_filter" {
			return llm.StopFiltered, nil
		}
		return llm.StopLength, nil
	case "failed", "cancelled":
		return "", modelapi.ErrAskAgain
	}
	return "", fmt.Errorf("its status %q is not that of a finished reply", r.Status)
}

// items returns the output less that of the provider's own tools, which are never offered.
func (r response) items() ([]item, error) {
	var items []item
	for _, raw := range r.Output {
		var it item
		err := json.Unmarshal(raw, &it)
		switch {
		case !slices.Contains([]string{"reasoning", "message", "function_call"}, it.Type):
			continue
		case err != nil:
			return nil, fmt.Errorf("its %s is malformed", it.Type)
		case it.Type == "function_call" && it.Name == "":
			return nil, errors.New("a tool call has no name")
		}
		items = append(items, it)
	}
	return items, nil
}

func fromItems(items []item) (m llm.Message, refused bool) {
	m.Role = llm.RoleAssistant
	keep := func(it item) {
		m.Parts = append(m.Parts, llm.Part{Opaque: &llm.Opaque{Format: formatResponses, Data: encode(it)}})
	}
	answered := slices.ContainsFunc(items, func(it item) bool { return it.Phase == "final_answer" })
	seen := map[string]bool{"": true}

	for _, it := range items {
		switch it.Type {
		case "reasoning":
			if reasoning, ok := replayable(it); ok {
				keep(reasoning)
			}

		case "message":
			text, refusal := it.text()
			refused = refused || refusal
			if answered && it.Phase == "commentary" {
				keep(it) // It goes back to the model, but is no part of the answer.
			} else if text != "" {
				keep(item{Type: it.Type, ID: it.ID, Phase: it.Phase})
				m.Parts = append(m.Parts, llm.Part{Text: text})
			}

		case "function_call":
			if seen[it.CallID] {
				it.CallID = "call_" + rand.Text()
			}
			seen[it.CallID] = true
			keep(item{Type: it.Type, ID: it.ID})
			m.Parts = append(m.Parts, llm.Part{Call: &llm.ToolCall{ID: it.CallID, Name: it.Name, Input: input(it.Arguments)}})
		}
	}
	return m, refused
}

// replayable returns reasoning as a server that stores nothing takes it back:
// encrypted or, from an open model, as text.
func replayable(it item) (item, bool) {
	out := item{Type: it.Type, ID: it.ID, Summary: it.Summary, Encrypted: it.Encrypted}
	if !bytes.HasPrefix(out.Summary, []byte("[")) {
		out.Summary = json.RawMessage("[]")
	}
	if it.Encrypted != "" {
		return out, true
	}

	out.Content = it.Content
	text, _ := it.text()
	return out, text != ""
}

// text returns what an item says, and whether that is a refusal.
func (it item) text() (text string, refusal bool) {
	if json.Unmarshal(it.Content, &text) == nil {
		return text, false
	}

	var parts []struct{ Type, Text, Refusal string }
	_ = json.Unmarshal(it.Content, &parts) // No content is no text.
	var b strings.Builder
	for _, p := range parts {
		b.WriteString(p.Text + p.Refusal)
		refusal = refusal || p.Type == "refusal"
	}
	return b.String(), refusal
}

// input makes an [llm.ToolCall.Input] of arguments.
func input(arguments string) json.RawMessage {
	arguments = strings.TrimSpace(arguments)
	switch {
	case arguments == "" || arguments == "null":
		return json.RawMessage("{}")
	case json.Valid([]byte(arguments)):
		return json.RawMessage(arguments)
	}
	return encode(arguments)
}

// responseFolder reads a streamed response, whose last event holds all of it.
type responseFolder struct {
	emit  func(llm.Delta)
	done  []json.RawMessage // The finished items, since some gateways leave them out of the last event.
	final *response
}

func newResponseFolder(emit func(llm.Delta)) modelapi.Folder { return &responseFolder{emit: emit} }

func (f *responseFolder) Add(event []byte) (bool, error) {
	var e struct {
		Type     string          `json:"type"`
		Delta    string          `json:"delta"`
		Item     json.RawMessage `json:"item"`
		Response response        `json:"response"`
	}
	decodeErr := json.Unmarshal(event, &e)

	switch name := strings.TrimPrefix(e.Type, "response."); name {
	case "output_text.delta", "refusal.delta":
		f.emit(llm.Delta{Kind: llm.DeltaText, Text: e.Delta})
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		f.emit(llm.Delta{Kind: llm.DeltaReasoning, Text: e.Delta})
	case "output_item.added":
		var it item
		if json.Unmarshal(e.Item, &it) == nil && it.Type == "function_call" {
			f.emit(llm.Delta{Kind: llm.DeltaCall, Text: it.Name})
		}
	case "output_item.done":
		f.done = append(f.done, e.Item)
	case "completed", "incomplete", "failed":
		f.final = &e.Response
		if f.final.Status == "" {
			f.final.Status = name
		}
		return true, decodeErr
	}
	return false, nil
}

func (f *responseFolder) Reply() ([]byte, bool, error) {
	if f.final == nil {
		return nil, false, nil
	}
	if len(f.done) >= len(f.final.Output) {
		f.final.Output = f.done
	}
	reply, err := jsonx.Marshal(f.final)
	return reply, true, err
}
