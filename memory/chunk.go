package memory

import (
	"crypto/sha256"
	"strings"

	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/memory/index"
	"github.com/steward/steward/memory/internal/rank"
	"github.com/steward/steward/port/llm"
)

// Chunk is a piece of an item, as a store indexes it.
type Chunk struct {
	Hash  [sha256.Size]byte // Of the scope, a vertical bar and the text.
	Entry index.Entry
}

// Chunks analyzes i for a store. The result depends on nothing but i.
func (i Item) Chunks() []Chunk {
	doc := rank.Doc{Speaker: i.Speaker, ByModel: i.Role == llm.RoleAssistant, Time: i.CreatedAt}
	if i.Kind == Turn {
		doc.Thread = "/" + i.ConversationID
	}
	var chunks []Chunk
	for _, doc.Text = range segments(i.Content) {
		if i.hasOwnTitle() {
			doc.Text = i.Title + "\n" + doc.Text
		}
		chunks = append(chunks, Chunk{sha256.Sum256([]byte(i.Scope + "|" + doc.Text)), rank.Entry(doc)})
	}
	return chunks
}

// hasOwnTitle reports whether the title is more than the start of the content.
func (i Item) hasOwnTitle() bool {
	return i.Title != "" && !strings.HasPrefix(oneLine(runes.Head(i.Content, 4*maxNameBytes)), strings.TrimSuffix(i.Title, runes.Ellipsis))
}

const (
	bytesPerToken = 4
	segmentBytes  = 450 * bytesPerToken
	overlapBytes  = 60 * bytesPerToken
)

func estimateTokens(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }

// segments cuts text into overlapping pieces, between words where it can.
func segments(text string) []string {
	var pieces []string
	for len(text) > segmentBytes {
		piece := runes.Head(text, segmentBytes)
		if space := strings.LastIndexAny(piece, " \n"); space > segmentBytes/2 {
			piece = piece[:space]
		}
		next := len(runes.Head(piece, len(piece)-overlapBytes))
		if space := strings.IndexAny(piece[next:], " \n"); space >= 0 {
			next += space + 1
		}
		pieces, text = append(pieces, piece), text[next:]
	}
	return append(pieces, text)
}
