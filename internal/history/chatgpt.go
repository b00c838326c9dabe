package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/steward/steward/internal/loosetime"
)

// gptConversation is an entry of ChatGPT's conversations.json. Its messages are a
// tree, in which each edit and each regenerated answer is a branch.
type gptConversation struct {
	ID             string
	ConversationID string `json:"conversation_id"`
	Title          string
	CreateTime     loosetime.Time `json:"create_time"`
	CurrentNode    string         `json:"current_node"`
	Mapping        map[string]struct {
		Parent  string
		Message *gptMessage
	}
}

type gptMessage struct {
	Author     struct{ Role string }
	Recipient  string         // A tool, unless it is "all".
	CreateTime loosetime.Time `json:"create_time"`
	Content    json.RawMessage
	Metadata   struct {
		Hidden bool `json:"is_visually_hidden_from_conversation"`
	}
}

// citation matches the marks that ChatGPT shows as links to its sources.
var citation = regexp.MustCompile(`\x{e200}[^\x{e201}]*\x{e201}|【\d+[:†][^】]*】|[\x{e200}-\x{e206}]`)

// chatGPT returns the branch that the user last saw.
func chatGPT(raw json.RawMessage) (messages []Message) {
	var c gptConversation
	if err := json.Unmarshal(raw, &c); err != nil {
		return failed(fmt.Errorf("is not a conversation as ChatGPT exports it: %w", err))
	}
	branch := c.branch()
	at := c.CreateTime
	for _, id := range branch {
		m := c.Mapping[id].Message
		if m == nil {
			continue
		}
		if !m.CreateTime.IsZero() {
			at = m.CreateTime
		}
		role := roleOf(m.Author.Role)
		toTool := m.Recipient != "" && m.Recipient != "all"
		if m.Metadata.Hidden || toTool || role != "user" && role != "assistant" {
			continue
		}
		if text, _ := spoken(m.Content); text != "" {
			messages = append(messages, Message{
				ID: id, ConversationID: cmp.Or(c.ConversationID, c.ID, branch[0]), ConversationTitle: clip(c.Title), Nested: true,
				Role: role, Text: citation.ReplaceAllString(text, ""), At: at,
			})
		}
	}
	return messages
}

// branch returns the nodes from the root to the current one, or else to the newest leaf.
func (c gptConversation) branch() (ids []string) {
	id := c.CurrentNode
	if _, ok := c.Mapping[id]; !ok {
		id = c.newestLeaf()
	}
	seen := map[string]bool{} // A damaged file may have a ring.
	for {
		node, ok := c.Mapping[id]
		if !ok || seen[id] {
			break
		}
		seen[id] = true
		ids = append(ids, id)
		id = node.Parent
	}
	slices.Reverse(ids)
	return ids
}

func (c gptConversation) newestLeaf() (leaf string) {
	parents := map[string]bool{}
	for _, node := range c.Mapping {
		parents[node.Parent] = true
	}
	var newest time.Time
	for _, id := range slices.Sorted(maps.Keys(c.Mapping)) {
		m := c.Mapping[id].Message
		if m == nil || parents[id] {
			continue
		}
		if at := m.CreateTime.In(time.UTC); !at.Before(newest) {
			leaf, newest = id, at
		}
	}
	return leaf
}
