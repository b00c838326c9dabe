package task

import (
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/tool"
)

const (
	maxResultBytes = 32 << 20
	// Once a run's results have taken maxKeptBytes, each further one gets only spareBytes.
	maxKeptBytes = 256 << 20
	spareBytes   = 64 << 10

	maxImages     = 20
	maxImageBytes = 3_750_000 // 5 MB in base64, the most that every provider takes.
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// storableResult returns what a call came to, as it will read after being stored.
// The run's earlier results have taken the given bytes.
func storableResult(callID string, r tool.Result, callErr error, kept int) *llm.ToolResult {
	out := &llm.ToolResult{CallID: callID, Content: r.Content}
	if callErr != nil {
		out.Content = callErr.Error()
		out.IsError = true
		r.Images = nil
	}

	limit := maxResultBytes
	if kept > maxKeptBytes {
		limit = spareBytes
	}
	if text := out.Content; len(text) > limit {
		out.Content = fmt.Sprintf("%s\n[%d bytes are lost here, past the limit of %d]\n%s", text[:limit/2], len(text)-limit, limit, text[len(text)-limit/2:])
	}
	out.Content = strings.ToValidUTF8(out.Content, "\uFFFD")

	for _, image := range r.Images {
		usable := slices.Contains(imageTypes, image.MediaType) && len(image.Data) > 0 && len(image.Data) <= maxImageBytes
		if usable && len(out.Images) < maxImages && kept <= maxKeptBytes {
			out.Images = append(out.Images, llm.Image(image))
		}
	}
	if dropped := len(r.Images) - len(out.Images); dropped > 0 {
		out.Content += fmt.Sprintf("\n[%d images are left out. A result keeps %d, each a PNG, JPEG, GIF or WebP of up to %d bytes.]", dropped, maxImages, maxImageBytes)
	}
	return out
}

// resultBytes returns the size of the results in messages.
func resultBytes(messages []llm.Message) (size int) {
	for _, m := range messages {
		for _, p := range m.Parts {
			if p.Result == nil {
				continue
			}
			size += len(p.Result.Content)
			for _, image := range p.Result.Images {
				size += len(image.Data)
			}
		}
	}
	return size
}

// clip cuts s to about limit bytes, between characters, and says so.
func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return fmt.Sprintf("%s\n[cut at the limit of %d bytes; %d more follow]", runes.Head(s, limit), limit, len(s)-limit)
}
