package mcp

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/tool"
)

// resultOf returns all that a server has answered, as text and images.
func resultOf(answer *sdk.CallToolResult) tool.Result {
	var result tool.Result
	var parts []string
	for _, content := range answer.Content {
		text, data := unpack(content)
		// A provider refuses a whole request over an image that is not what it is called.
		switch kind := http.DetectContentType(data); kind {
		case "image/png", "image/jpeg", "image/gif", "image/webp":
			result.Images = append(result.Images, tool.Image{MediaType: kind, Data: data})
			text = fmt.Sprintf("[An image: %s, %d bytes.]", kind, len(data))
		}
		parts = append(parts, text)
	}

	if answer.StructuredContent != nil {
		data, _ := jsonx.Marshal(answer.StructuredContent) // It came from JSON.
		if !repeats(data, parts) {
			parts = append(parts, string(data))
		}
	}
	result.Content = strings.Join(parts, "\n")
	return result
}

// unpack returns what to say of one piece of content, and any bytes that it has.
func unpack(content sdk.Content) (text string, data []byte) {
	switch c := content.(type) {
	case *sdk.TextContent:
		return c.Text, nil
	case *sdk.ImageContent:
		return fmt.Sprintf("[An image of the type %.100q, which models do not take.]", c.MIMEType), c.Data
	case *sdk.ResourceLink:
		return c.URI, nil
	case *sdk.EmbeddedResource:
		if c.Resource != nil && c.Resource.Text != "" {
			return c.Resource.Text, nil
		}
		if c.Resource != nil {
			return c.Resource.URI, c.Resource.Blob
		}
	}
	return "[content that is not text]", nil
}

// repeats reports whether a text is the structured result, as the protocol
// recommends. Many servers wrap a plain answer in an object of one member.
func repeats(data []byte, texts []string) bool {
	var structured any
	if json.Unmarshal(data, &structured) != nil {
		return false
	}
	values := []any{structured}
	if object, ok := structured.(map[string]any); ok && len(object) == 1 {
		for _, only := range object {
			values = append(values, only)
		}
	}

	return slices.ContainsFunc(texts, func(text string) bool {
		var parsed any
		isJSON := json.Unmarshal([]byte(text), &parsed) == nil
		return slices.ContainsFunc(values, func(v any) bool {
			return v == any(text) || isJSON && reflect.DeepEqual(v, parsed)
		})
	})
}
