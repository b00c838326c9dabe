package modelapi

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/llm"
)

const maxToolName = 64

var unfit = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// toolNames leads from the names that a provider sees back to the tools' own.
type toolNames map[string]string

// fit returns a copy of req that providers accept. They take fewer tool names
// than hosts use (no dots, 64 characters), and only schemas that say "object"
// and compose nothing at the top. The instructions become the first message.
func fit(req llm.Request) (llm.Request, toolNames, error) {
	names := toolNames{}
	req.Tools = slices.Clone(req.Tools)
	for i, t := range req.Tools {
		schema, ok := objectSchema(t.Schema)
		if !ok {
			return req, nil, invalid.Field(fmt.Sprintf("tools[%d].schema", i), "the schema of %q is not a JSON object", t.Name)
		}
		req.Tools[i] = flatten(llm.Tool{Name: names.fit(t.Name), Description: t.Description, Schema: schema})
	}
	req.Messages = slices.Clone(req.Messages)
	for i, m := range req.Messages {
		req.Messages[i] = rename(m, names.fit)
	}
	omitAsBefore(req.Messages)
	if req.System != "" {
		system := llm.Message{Role: llm.RoleSystem, Parts: []llm.Part{{Text: req.System}}}
		req.Messages, req.System = slices.Insert(req.Messages, 0, system), ""
	}
	return req, names, nil
}

// fit depends on the name alone, so a stored conversation keeps its meaning
// when the set of tools changes.
func (n toolNames) fit(name string) string {
	if len(name) <= maxToolName && !unfit.MatchString(name) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	fitted := fmt.Sprintf("%.*s_%x", maxToolName-9, unfit.ReplaceAllString(name, "_"), sum[:4])
	n[fitted] = name
	return fitted
}

func (n toolNames) own(name string) string { return cmp.Or(n[name], name) }

// restore gives the calls in a reply their tools' own names.
func (n toolNames) restore(m llm.Message) llm.Message { return rename(m, n.own) }

// inDeltas is restore for a reply that is under way.
func (n toolNames) inDeltas(onDelta func(llm.Delta)) func(llm.Delta) {
	if onDelta == nil {
		return nil
	}
	return func(d llm.Delta) {
		if d.Kind == llm.DeltaCall {
			d.Text = n.own(d.Text)
		}
		onDelta(d)
	}
}

func rename(m llm.Message, to func(string) string) llm.Message {
	m.Parts = slices.Clone(m.Parts)
	for i, p := range m.Parts {
		if p.Call != nil {
			call := *p.Call
			call.Name = to(call.Name)
			m.Parts[i].Call = &call
		}
	}
	return m
}

// objectSchema adds the keywords that providers insist on. It edits the text,
// because the order of properties guides a model.
func objectSchema(schema json.RawMessage) (json.RawMessage, bool) {
	schema = bytes.TrimSpace(schema)
	var keys map[string]json.RawMessage
	if len(schema) > 0 && string(schema) != "true" && json.Unmarshal(schema, &keys) != nil {
		return nil, false
	}
	if len(keys) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`), true
	}
	head := "{"
	if keys["type"] == nil {
		head += `"type":"object",`
	}
	if keys["properties"] == nil {
		head += `"properties":{},`
	}
	return append([]byte(head), schema[1:]...), true
}

const alsoValid = "The arguments must also be valid under this JSON Schema: "

// flatten moves into a tool's description the keywords that, at the top of its
// schema, make OpenAI and Anthropic refuse the whole request.
func flatten(t llm.Tool) llm.Tool {
	root, err := jsontree.Parse(t.Schema)
	if err != nil {
		return t // The provider is the judge of it.
	}
	kept, moved := &jsontree.Node{Kind: jsontree.Object}, &jsontree.Node{Kind: jsontree.Object}
	for _, keyword := range root.Children {
		switch keyword.Key {
		case "oneOf", "anyOf", "allOf", "not", "enum":
			moved.Children = append(moved.Children, keyword)
		default:
			kept.Children = append(kept.Children, keyword)
		}
	}
	if len(moved.Children) == 0 {
		return t
	}
	if kept.Get("additionalProperties") == nil {
		// A server that decodes by grammar must still admit the properties that only a branch names.
		kept.Children = append(kept.Children, &jsontree.Node{Kind: jsontree.Bool, Key: "additionalProperties", Text: "true"})
	}
	t.Schema, t.Description = kept.JSON(), strings.TrimSpace(t.Description+"\n\n"+alsoValid+string(moved.JSON()))
	return t
}
