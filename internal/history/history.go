// Package history reads people's chat history: JSON Lines or a JSON list of
// messages, the exports of ChatGPT and Claude, and Claude Code's session files.
// It tells them apart by their keys, and holds one line or conversation at a time.
package history

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/steward/steward/internal/field"
	"github.com/steward/steward/internal/loosetime"
	"github.com/steward/steward/internal/runes"
)

// Message is one entry of a history.
type Message struct {
	Line int   // Where it starts in the file, or where its conversation does.
	Err  error // Why it cannot be read. The other fields then mean nothing.

	ID                string
	ConversationID    string
	ConversationTitle string
	Role              string
	Speaker           string
	Text              string // What was said, without tool calls, thoughts and attachments.
	At                loosetime.Time

	Record bool // It is one that isRecord picked, and Wire is its JSON.
	// Nested says that it came inside its conversation, so that its id may be unique only there.
	Nested bool
	// Fields holds the keys of a plain message that were not read. It is nil for one of an export.
	Fields map[string]json.RawMessage
	// Wire is the message with its tool calls, for llm.ParseMessages, if Text is not all of it.
	Wire json.RawMessage
}

// ErrRead marks a failure of the reader itself, and not of what it holds.
var ErrRead = errors.New("read")

// Read yields the messages of a file in order. It goes on after a bad one
// wherever it can find the next. isRecord, which may be nil, picks objects that
// are no messages: those are yielded as they are.
func Read(r io.Reader, isRecord func(fields map[string]json.RawMessage) bool) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for v := range values(r) {
			messages := []Message{{Err: v.err}}
			if v.err == nil {
				messages = parser{isRecord}.parse(v.raw, 0)
			}
			for _, m := range messages {
				m.Line = v.line
				if !yield(m) {
					return
				}
			}
		}
	}
}

type parser struct {
	isRecord func(map[string]json.RawMessage) bool
}

// maxWrapping is how deep messages may lie in lists of conversations.
const maxWrapping = 3

func (p parser) parse(raw json.RawMessage, depth int) []Message {
	var fields map[string]json.RawMessage
	if raw[0] != '{' {
		return failed(errors.New("is not a JSON object, as a message or a conversation would be"))
	}
	if err := json.Unmarshal(raw, &fields); err != nil {
		return failed(fmt.Errorf("is not one whole JSON object: %w", err))
	}

	switch {
	case p.isRecord != nil && p.isRecord(fields):
		return []Message{{Wire: raw, Record: true}}
	case isObject(fields["mapping"]):
		return chatGPT(raw)
	case isList(fields["chat_messages"]):
		return claudeChat(raw)
	case isSessionLine(fields):
		return sessionLine(raw)
	}
	for _, key := range []string{"messages", "conversations", "conversation", "turns", "history", "data", "items"} {
		if isList(fields[key]) && fields["content"] == nil && depth < maxWrapping {
			return p.unwrap(fields, fields[key], depth)
		}
	}
	return []Message{plain(fields, raw)}
}

// unwrap reads a list in an object, which gives its id, title and time to the messages that have none.
func (p parser) unwrap(fields map[string]json.RawMessage, list json.RawMessage, depth int) (messages []Message) {
	var entries []json.RawMessage
	if err := json.Unmarshal(list, &entries); err != nil {
		return failed(err)
	}
	outer := newObject(fields)
	id := outer.name("conversationid", "sessionid", "threadid", "chatid", "id", "uuid")
	title := clip(outer.name("conversationtitle", "title", "name"))
	at := outer.time()
	if id == "" && len(entries) > 0 { // Its first message stays the same as it grows.
		id = fmt.Sprintf("conversation_%.10x", sha256.Sum256(compacted(entries[0])))
	}

	for i, entry := range entries {
		for _, m := range p.parse(entry, depth+1) {
			if m.Err != nil {
				m.Err = fmt.Errorf("entry %d of its list: %w", i+1, m.Err)
			}
			if m.ConversationID == "" {
				m.ConversationID, m.Nested = id, true
				m.ConversationTitle = cmp.Or(m.ConversationTitle, title)
			}
			if m.At.IsZero() {
				m.At = at
			}
			messages = append(messages, m)
		}
	}
	return messages
}

func failed(err error) []Message { return []Message{{Err: err}} }

func isObject(raw json.RawMessage) bool { return len(raw) > 0 && raw[0] == '{' }
func isList(raw json.RawMessage) bool   { return len(raw) > 0 && raw[0] == '[' }

func compacted(raw json.RawMessage) []byte {
	var buf bytes.Buffer
	_ = json.Compact(&buf, raw) // It has been decoded once.
	return buf.Bytes()
}

// clip cuts a title that some program has made of a long first message.
func clip(title string) string { return runes.Head(title, field.MaxNameBytes) }
