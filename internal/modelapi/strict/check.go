package strict

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
)

func asRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	return &refusal{message: err.Error()}
}

// decode refuses the fields that v lacks.
func decode(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	return dec.Decode(v)
}

// list reads content that is a list of parts, or a string that stands for one.
func list[T any](content json.RawMessage, text func(string) T) ([]T, error) {
	if len(content) == 0 || string(content) == "null" {
		return nil, nil
	}
	var s string
	if json.Unmarshal(content, &s) == nil {
		return []T{text(s)}, nil
	}
	var parts []T
	err := decode(content, &parts)
	return parts, err
}

// canonical returns a JSON object with its keys in order, which is how it is signed and cached.
func canonical(data []byte) (string, error) {
	var v object
	if json.Unmarshal(data, &v) != nil || v == nil {
		return "", refuse("", "Input should be a valid dictionary: %.80s", data)
	}
	return encode(v), nil
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func newTool(name, description string, schema json.RawMessage) (Tool, error) {
	if !toolName.MatchString(name) {
		return Tool{}, refuse("tools", "tool name %q: string does not match pattern '%s'", name, toolName)
	}
	var top object
	if json.Unmarshal(schema, &top) != nil || top["type"] != "object" {
		return Tool{}, refuse("tools", "Invalid schema for function '%s': schema must be of type \"object\"", name)
	}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "not", "enum"} {
		if top[keyword] != nil {
			return Tool{}, refuse("tools", "Invalid schema for function '%s': it has %s at the top level", name, keyword)
		}
	}
	return Tool{Name: name, Description: description, Schema: encode(top)}, nil
}

var imageURL = regexp.MustCompile(`^data:image/(png|jpeg|gif|webp);base64,(.+)$`)

func checkImage(url string) error {
	found := imageURL.FindStringSubmatch(url)
	if found == nil {
		return refuse("", "Invalid image: it must be a PNG, JPEG, GIF or WebP in base64")
	}
	_, err := base64.StdEncoding.DecodeString(found[2])
	return err
}

// check holds a request to the rules that all three APIs share.
func (s *Server) check(req Request) error {
	switch {
	case req.Model == "":
		return refuse("model", "you must provide a model parameter")
	case len(req.Blocks) == 0:
		return refuse("", "at least one message is required")
	case req.NoCalls && len(req.Tools) == 0:
		return refuse("tool_choice", "'tool_choice' is only allowed when 'tools' are specified")
	case s.cfg.TextOnly && slices.ContainsFunc(req.Blocks, func(b Block) bool { return b.Images > 0 }):
		return refuse("", "Invalid content type. This model does not support image input.")
	}

	names := map[string]bool{}
	for _, t := range req.Tools {
		if names[t.Name] {
			return refuse("tools", "Tool names must be unique: %s", t.Name)
		}
		names[t.Name] = true
	}

	if err := checkPairs(req.Blocks); err != nil {
		return err
	}
	return req.checkSignatures()
}

// checkPairs wants the calls of a reply answered, each once, before anything else is said.
func checkPairs(blocks []Block) error {
	var open []string
	answering := false
	for _, b := range blocks {
		if b.Kind == Result {
			i := slices.Index(open, b.ID)
			if i < 0 {
				return refuse("", "No tool call found for the result with id %s", b.ID)
			}
			open = slices.Delete(open, i, i+1)
			answering = true
			continue
		}

		if len(open) > 0 && (answering || b.Kind == User) {
			break
		}
		answering = false
		if b.Kind == Call {
			open = append(open, b.ID)
		}
	}
	if len(open) > 0 {
		return refuse("", "No tool output found for these calls: %s", strings.Join(open, ", "))
	}
	return nil
}

func (req Request) checkSignatures() error {
	prefixes := req.prefixes("")
	first := len(prefixes) - len(req.Blocks) - 1
	for i, b := range req.Blocks {
		switch {
		case b.Kind != Thinking:
		case req.API == Responses && !strings.HasPrefix(b.signature, sealed):
			return &refusal{message: "The encrypted content could not be verified.", code: "invalid_encrypted_content"}
		case req.API == Messages && b.signature != digest(prefixes[first+i].hash, b.Text):
			return refuse("", "block %d: Invalid `signature` in `thinking` block. The block is bound to a different conversation.", i)
		}
	}
	return nil
}

// sealed starts the reasoning that the Responses API has encrypted, which is bound to no conversation.
const sealed = "gAAAA"

// sign returns the signature of thinking that follows the request.
func (req Request) sign(thinking string) string {
	prefixes := req.prefixes("")
	signature := digest(prefixes[len(prefixes)-1].hash, thinking)
	if req.API == Responses {
		return sealed + signature
	}
	return signature
}
