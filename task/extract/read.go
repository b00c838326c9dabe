package extract

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/steward/steward/internal/history"
	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/llm"
)

// maxPlainBytes is the most that [llm.ParseMessages] takes. A larger file can only be an export.
const maxPlainBytes = 64 << 20

// Conversation is one that [Read] found.
type Conversation struct {
	ID       string // Empty if the file gives it none.
	Messages []llm.Message
}

// Read reads a conversation for [From]: in a form of [llm.ParseMessages], or from
// any file that memory imports, such as an export of ChatGPT or Claude or a session
// of Claude Code. If the file has several, id picks one; without it the error lists them.
func Read(r io.Reader, id string) (Conversation, error) {
	start, err := io.ReadAll(io.LimitReader(r, maxPlainBytes+1))
	if err != nil {
		return Conversation{}, err
	}
	messages, plainErr := llm.ParseMessages(start)
	if plainErr == nil {
		return Conversation{Messages: messages}, nil
	}

	p := picker{want: id, seen: map[string]bool{}}
	for m := range history.Read(io.MultiReader(bytes.NewReader(start), r), nil) {
		err := p.add(m)
		if err != nil && !p.isExport {
			return Conversation{}, plainErr // It knows the plain forms better.
		}
		if err != nil {
			return Conversation{}, fmt.Errorf("line %d: %w", m.Line, err)
		}
	}
	switch {
	case len(p.seen) == 0:
		return Conversation{}, plainErr
	case len(p.seen) == 1 || p.seen[id] && id != "":
		return p.picked, nil
	case id == "":
		return Conversation{}, invalid.Field("conversation", "is required, since the file has %d. Give the id of one:\n%s", len(p.seen), strings.Join(p.list, "\n"))
	}
	return Conversation{}, invalid.Field("conversation", "%.80q is not among the %d in the file:\n%s", id, len(p.seen), strings.Join(p.list, "\n"))
}

// picker keeps the messages of the wanted conversation, and until that comes those of the first.
type picker struct {
	want     string
	picked   Conversation
	isExport bool
	seen     map[string]bool
	list     []string // The first few, for an error.
}

func (p *picker) add(m history.Message) error {
	if m.Err != nil {
		return m.Err
	}
	p.isExport = p.isExport || m.Fields == nil
	if id := m.ConversationID; !p.seen[id] {
		const listed = 20
		if len(p.seen) < listed {
			p.list = append(p.list, "  "+id+"  "+runes.Line(cmp.Or(m.ConversationTitle, m.Text), 60))
		}
		if len(p.seen) == 0 || id == p.want {
			p.picked = Conversation{ID: id}
		}
		p.seen[id] = true
	}
	if m.ConversationID != p.picked.ID {
		return nil
	}

	if m.Wire != nil {
		messages, err := llm.ParseMessages(m.Wire)
		if err == nil {
			p.picked.Messages = append(p.picked.Messages, withText(messages, m.Text)...)
			return nil
		}
		if m.Text == "" {
			return err
		}
	}
	role := llm.Role(cmp.Or(m.Role, string(llm.RoleUser)))
	if !slices.Contains([]llm.Role{llm.RoleUser, llm.RoleAssistant, llm.RoleSystem}, role) {
		return errors.New("has an unknown role")
	}
	p.picked.Messages = append(p.picked.Messages, llm.Message{Role: role, Parts: []llm.Part{{Text: m.Text}}})
	return nil
}

// withText gives the user's message the text that they typed, without what their program added.
func withText(messages []llm.Message, typed string) []llm.Message {
	for i, m := range messages {
		if m.Role == llm.RoleUser {
			messages[i] = llm.User(typed)
		}
	}
	return messages
}
