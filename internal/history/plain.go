package history

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/loosetime"
	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/port/invalid"
)

// object reads the members of a JSON object by any of their usual names, in any letter case and with or without "_".
type object struct {
	fields map[string]json.RawMessage // Those not yet read.
	keys   map[string]string          // By their plain form.
	bad    invalid.Error
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func newObject(fields map[string]json.RawMessage) *object {
	o := &object{fields: fields, keys: make(map[string]string, len(fields))}
	for key, raw := range fields {
		plain := separators.Replace(strings.ToLower(key))
		if string(raw) != "null" {
			o.keys[plain] = max(o.keys[plain], key) // Of "createdAt" and "created_at", always the same one.
		}
	}
	return o
}

// take returns the first of the members that is there.
func (o *object) take(names ...string) (key string, raw json.RawMessage) {
	for _, name := range names {
		key := o.keys[name]
		if raw := o.fields[key]; key != "" && raw != nil {
			delete(o.fields, key)
			return key, raw
		}
	}
	return "", nil
}

// name reads a string, or a number, since other systems number their messages.
func (o *object) name(names ...string) string {
	key, raw := o.take(names...)
	var text string
	if raw == nil || json.Unmarshal(raw, &text) == nil || json.Unmarshal(raw, (*json.Number)(&text)) == nil {
		return text
	}
	if key == names[0] || separators.Replace(key) == names[0] { // Under another name it may be anything.
		o.bad.Add(key, "must be a string")
	}
	return ""
}

var timeKey = regexp.MustCompile(`(?:_at|At|_on|(?i:time|date|stamp|_utc|_ms|when))$`)

// time returns when the message was said. A time that cannot be read is an error, never today.
func (o *object) time() (at loosetime.Time) {
	key, raw := o.take("createdat", "timestamp", "createtime", "creationtime", "created", "sentat", "datetime", "date", "ts", "time")
	if raw == nil {
		return o.otherTime()
	}
	if key == o.keys["date"] {
		var day, clock string
		_, rawClock := o.take("time")
		if json.Unmarshal(raw, &day) == nil && json.Unmarshal(rawClock, &clock) == nil && !strings.Contains(day, ":") {
			at, err := loosetime.Parse(day + " " + clock)
			o.bad.Merge(key, err)
			return at
		}
	}
	o.bad.Merge(key, at.UnmarshalJSON(raw))
	return at
}

// otherTime finds a time under a key such as "posted_at".
func (o *object) otherTime() (at loosetime.Time) {
	for _, key := range slices.Sorted(maps.Keys(o.fields)) {
		if key != "start_at" && key != "updated_at" && timeKey.MatchString(key) && at.UnmarshalJSON(o.fields[key]) == nil && !at.IsZero() {
			delete(o.fields, key)
			return at
		}
	}
	return loosetime.Time{}
}

// roles has what programs call the sides of a chat.
var roles = map[string]string{
	"user": "user", "human": "user", "system": "system", "tool": "tool",
	"assistant": "assistant", "ai": "assistant", "bot": "assistant", "gpt": "assistant", "model": "assistant", "chatgpt": "assistant",
}

func roleOf(name string) string { return roles[strings.ToLower(strings.TrimSpace(name))] }

// author reads who spoke: a role, a name, or an object with either.
func (o *object) author(m *Message) {
	m.Role, m.Speaker = o.name("role"), o.name("speaker")
	_, raw := o.take("sender", "from", "author", "sendername", "username", "user", "name")
	var who struct{ Role, Name, Username string }
	if json.Unmarshal(raw, &who.Name) != nil {
		_ = json.Unmarshal(raw, &who) // Anything else names nobody.
	}
	if role := roleOf(who.Name); role != "" {
		who.Role, who.Name = role, ""
	}
	m.Role = cmp.Or(m.Role, who.Role)
	m.Role = cmp.Or(roleOf(m.Role), m.Role)
	m.Speaker = cmp.Or(m.Speaker, clip(cmp.Or(who.Name, who.Username)))
}

// ownKeys are those of Steward's own lines, which a misspelt key would silently lose.
var ownKeys = []string{"id", "conversation_id", "role", "speaker", "content", "created_at"}

// plain reads a message that is of no known export.
func plain(fields map[string]json.RawMessage, raw json.RawMessage) Message {
	m := Message{Fields: fields}
	if fields["role"] != nil && (fields["content"] != nil || fields["parts"] != nil || fields["tool_calls"] != nil) {
		m.Wire = raw
	}
	_, hasContent := fields["content"]
	missing := slices.DeleteFunc(slices.Clone(ownKeys), func(key string) bool { return fields[key] != nil })

	o := newObject(fields)
	m.ID = o.name("id", "uuid")
	m.ConversationID = o.name("conversationid", "sessionid", "threadid", "chatid", "conversation")
	m.ConversationTitle = o.name("conversationtitle")
	o.author(&m)
	m.At = o.time()

	key, content := o.take("content", "text", "message", "body", "parts", "value")
	var ok bool
	m.Text, ok = spoken(content)
	switch {
	case content != nil && !ok:
		o.bad.Add(key, "must be a string, or a list of parts")
	case content == nil && !hasContent && fields["tool_calls"] == nil:
		o.bad.Add("content", "is required")
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if hint := suggest.Hint(key, missing); hint != "" && len(key) > 3 && string(fields[key]) != "null" {
			o.bad.Add(key, "is not a known key%s", hint)
		}
	}
	m.Err = o.bad.Err()
	return m
}

// part is an entry of a list of content, or an object in its place.
type part struct {
	Type        string
	ContentType string `json:"content_type"`
	Thought     bool
	Text        json.RawMessage
	Value       json.RawMessage
	Content     json.RawMessage
	Parts       json.RawMessage
}

var spokenTypes = []string{"", "text", "input_text", "output_text", "multimodal_text", "audio_transcription", "voice_note", "message"}

// spoken returns the text of content that is a string, a list of parts, or an object
// that holds either. It reports false for anything else.
func spoken(content json.RawMessage) (string, bool) { return spokenWithin(content, 6) }

func spokenWithin(content json.RawMessage, depth int) (string, bool) {
	var text string
	switch {
	case depth == 0:
		return "", false
	case isList(content):
		var parts []json.RawMessage
		_ = json.Unmarshal(content, &parts) // It is a list, and has been decoded once.
		var texts []string
		for _, p := range parts {
			if text, _ := spokenWithin(p, depth-1); strings.TrimSpace(text) != "" {
				texts = append(texts, text)
			}
		}
		return strings.Join(texts, "\n"), true
	case isObject(content):
		var p part
		if json.Unmarshal(content, &p) != nil {
			return "", false
		}
		if p.Thought || !slices.Contains(spokenTypes, cmp.Or(p.ContentType, p.Type)) {
			return "", true
		}
		for _, inner := range []json.RawMessage{p.Text, p.Parts, p.Content, p.Value} {
			if inner != nil {
				return spokenWithin(inner, depth-1)
			}
		}
		return "", false
	}
	err := json.Unmarshal(content, &text)
	return text, err == nil
}
