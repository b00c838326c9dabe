package memory

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/port/invalid"
)

// lineKeys are the keys of a turn, which a misspelt key would silently lose.
var lineKeys = []string{"id", "conversation_id", "role", "speaker", "content", "created_at"}

// parseLine reads a line of an import. The note is nil unless the line is one.
func parseLine(line []byte) (Item, *Note, error) {
	if !utf8.Valid(line) || slices.Contains(line, 0) {
		return Item{}, nil, errors.New("is not text in a known encoding; save the file as UTF-8")
	} else if line[0] != '{' {
		return Item{}, nil, errors.New("is not a JSON object: write one object a line, with no list around them")
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		return Item{}, nil, fmt.Errorf("is not one whole JSON object: %w", err)
	}
	var bad invalid.Error
	var item Item
	if raw := fields["kind"]; raw != nil && json.Unmarshal(raw, &item.Kind) == nil && (item.Kind == TimeContext || item.Kind == OpenLoop) {
		var n Note
		return item, &n, json.Unmarshal(line, &n)
	}

	missing := slices.DeleteFunc(slices.Clone(lineKeys), func(key string) bool { return fields[key] != nil })
	take := func(key string) json.RawMessage {
		defer delete(fields, key)
		return fields[key]
	}
	for _, f := range []struct {
		key    string
		value  *string
		number bool // Other systems number their messages.
	}{
		{"id", &item.ID, true}, {"conversation_id", &item.ConversationID, true}, {"message_id", &item.MessageID, true},
		{"kind", (*string)(&item.Kind), false}, {"role", (*string)(&item.Role), false}, {"speaker", &item.Speaker, false},
		{"conversation_title", &item.ConversationTitle, false}, {"source", &item.Source, false},
		{"modality", &item.Modality, false}, {"title", &item.Title, false}, {"content", &item.Content, false},
	} {
		raw := take(f.key)
		if raw == nil || json.Unmarshal(raw, f.value) == nil {
			continue
		}
		if !f.number || json.Unmarshal(raw, (*json.Number)(f.value)) != nil {
			bad.Add(f.key, "must be a string")
		}
	}
	for _, f := range []struct {
		key   string
		value *time.Time
	}{{"created_at", &item.CreatedAt}, {"start_at", &item.StartAt}, {"updated_at", &item.UpdatedAt}} {
		var t looseTime
		if raw := take(f.key); raw != nil {
			bad.Merge(f.key, t.UnmarshalJSON(raw))
		}
		*f.value = t.in(time.UTC)
	}

	if slices.Contains(missing, "content") {
		bad.Add("content", "is required")
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if hint := suggest.Hint(key, missing); hint != "" && len(key) > 3 {
			bad.Add(key, "is not a known key%s", hint)
		}
	}
	return item, nil, bad.Err()
}
