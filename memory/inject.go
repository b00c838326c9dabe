package memory

import (
	"context"
	"slices"
	"strings"

	"github.com/steward/steward/port/llm"
)

// Prompt is a message on its way to a model.
type Prompt struct {
	Scope   string
	Message llm.Message
	// ID picks the forgotten open loop that this turn brings up again. Empty
	// means that the text does.
	ID    string
	Guest bool // The sender does not own the scope, and is shown none of it.
}

// Inject returns the message with the brief and the recall that fits it as a
// first text part. Only a user's message with text gets any. The result may be
// passed to Inject again, or its text to [Service.Add]: both drop the old blocks.
//
// With an error it returns the message as it was, for a host that would rather
// go on without memory.
func (s *Service) Inject(ctx context.Context, p Prompt) (llm.Message, error) {
	text := withoutMemory(p.Message.Text())
	if err := checkScope(p.Scope); err != nil || p.Guest || p.Message.Role != llm.RoleUser || text == "" || !s.on() {
		return p.Message, err
	}
	if p.ID == "" {
		p.ID = text
	}
	recall, err := s.Recall(ctx, p.Scope, text)
	if err != nil {
		return p.Message, err
	}
	brief, err := s.Brief(ctx, p.Scope, p.ID)
	if err != nil {
		return p.Message, err
	}

	var blocks llm.Part
	for _, block := range []string{brief, recall.Text} {
		if block != "" {
			blocks.Text += block + "\n\n"
		}
	}
	parts := slices.Clone(p.Message.Parts)
	if old := parts[0].Text; old != "" {
		if parts[0].Text = withoutMemory(old); parts[0].Text == "" {
			parts = parts[1:]
		}
	}
	if blocks.Text != "" {
		parts = slices.Concat([]llm.Part{blocks}, parts)
	}
	return llm.Message{Role: p.Message.Role, Parts: parts}, nil
}

// withoutMemory removes injected blocks, and returns "" if only space is left.
func withoutMemory(text string) string {
	if text = withoutBlocks(withoutBlocks(text, briefTag), recallTag); strings.TrimSpace(text) == "" {
		return ""
	}
	return text
}

// withoutBlocks removes each block whose opening tag starts or ends a line.
// Elsewhere a tag is only being spoken of.
func withoutBlocks(text, tag string) string {
	opening, closing := "<"+tag+">", "</"+tag+">"
	if !strings.Contains(text, closing) {
		return text
	}
	var kept strings.Builder
	for {
		before, rest, found := strings.Cut(text, opening)
		if !found {
			break
		}
		kept.WriteString(before)
		if kept.Len() > 0 && !strings.HasSuffix(kept.String(), "\n") && !strings.HasPrefix(rest, "\n") {
			kept.WriteString(opening)
			text = rest
			continue
		}
		_, after, closed := strings.Cut(rest, closing)
		if !closed {
			text = opening + rest
			break
		}
		text = strings.TrimLeft(after, " \t\r\n")
	}
	return kept.String() + text
}
