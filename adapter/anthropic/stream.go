package anthropic

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/modelapi"
	"github.com/steward/steward/port/llm"
)

// object is JSON whose unknown members must be kept.
type object map[string]json.RawMessage

// folder puts a streamed message together.
type folder struct {
	emit   func(llm.Delta)
	model  string
	stop   string
	usage  object
	blocks []*openBlock
}

// openBlock is a block as it started, and what has been added to its members since.
type openBlock struct {
	start object
	added map[string]*strings.Builder
}

func newFolder(emit func(llm.Delta)) modelapi.Folder { return &folder{emit: emit, usage: object{}} }

type streamEvent struct {
	Type    string `json:"type"`
	Message struct {
		Model string `json:"model"`
		Usage object `json:"usage"`
	} `json:"message"`
	Index int    `json:"index"`
	Block object `json:"content_block"`
	Delta delta  `json:"delta"`
	Usage object `json:"usage"`
}

type delta struct {
	Type       string `json:"type"`
	Text       string `json:"text"`
	Thinking   string `json:"thinking"`
	Signature  string `json:"signature"`
	JSON       string `json:"partial_json"`
	Content    string `json:"content"`
	StopReason string `json:"stop_reason"`
}

func (f *folder) Add(event []byte) (bool, error) {
	var e streamEvent
	decodeErr := json.Unmarshal(event, &e)

	switch e.Type {
	case "message_start":
		f.model = e.Message.Model
		f.count(e.Message.Usage)
	case "content_block_start":
		if e.Index != len(f.blocks) || e.Block == nil {
			return false, fmt.Errorf("block %d starts out of turn", e.Index)
		}
		f.blocks = append(f.blocks, &openBlock{start: e.Block, added: map[string]*strings.Builder{}})
		if e.Block.text("type") == "tool_use" {
			f.emit(llm.Delta{Kind: llm.DeltaCall, Text: e.Block.text("name")})
		}
	case "content_block_delta":
		if e.Index < 0 || e.Index >= len(f.blocks) {
			return false, fmt.Errorf("block %d has not started", e.Index)
		}
		f.extend(f.blocks[e.Index], e.Delta)
	case "message_delta":
		f.stop = e.Delta.StopReason
		f.count(e.Usage)
	case "message_stop":
		return true, nil
	default:
		return false, nil // Pings, and events that are newer than this code.
	}
	return false, decodeErr
}

// count takes the latest figures, each of which is a total so far.
func (f *folder) count(usage object) {
	maps.DeleteFunc(usage, func(_ string, n json.RawMessage) bool { return string(n) == "null" })
	maps.Copy(f.usage, usage)
}

func (f *folder) extend(b *openBlock, d delta) {
	switch d.Type {
	case "text_delta":
		b.add("text", d.Text)
		f.emit(llm.Delta{Kind: llm.DeltaText, Text: d.Text})
	case "thinking_delta":
		b.add("thinking", d.Thinking)
		f.emit(llm.Delta{Kind: llm.DeltaReasoning, Text: d.Thinking})
	case "signature_delta":
		b.add("signature", d.Signature)
	case "input_json_delta":
		b.add("input", d.JSON)
	case "compaction_delta":
		b.add("content", d.Content)
	}
}

func (b *openBlock) add(member, text string) {
	if text == "" {
		return
	}
	if b.added[member] == nil {
		b.added[member] = &strings.Builder{}
	}
	_, _ = b.added[member].WriteString(text) // It cannot fail.
}

func (b *openBlock) close() (object, error) {
	for member, added := range b.added {
		text := added.String()
		// Input that was cut off stays a string, which no tool accepts.
		if member == "input" && json.Valid([]byte(text)) {
			b.start[member] = json.RawMessage(text)
			continue
		}

		encoded, err := jsonx.Marshal(b.start.text(member) + text)
		if err != nil {
			return nil, err
		}
		b.start[member] = encoded
	}
	return b.start, nil
}

// text returns a member if it is a string.
func (o object) text(member string) (s string) {
	_ = json.Unmarshal(o[member], &s)
	return s
}

func (f *folder) Reply() ([]byte, bool, error) {
	content := []object{}
	for _, b := range f.blocks {
		block, err := b.close()
		if err != nil {
			return nil, false, err
		}
		content = append(content, block)
	}
	reply, err := jsonx.Marshal(map[string]any{"model": f.model, "stop_reason": f.stop, "usage": f.usage, "content": content})
	return reply, f.stop != "", err
}
