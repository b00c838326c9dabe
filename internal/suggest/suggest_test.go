package suggest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/internal/suggest"
)

func TestHint(t *testing.T) {
	known := []string{"id", "title", "inputs", "input_file", "max_turns", "n"}
	for word, want := range map[string]string{
		"titel": "title", "Title": "title", "input": "inputs", "maxTurns": "max_turns", "max-turn": "max_turns", "ID": "id",
	} {
		assert.Equal(t, `; did you mean "`+want+`"?`, suggest.Hint(word, known), word)
	}
	for _, word := range []string{"", "x", "title", "description", strings.Repeat("a", 1000)} {
		assert.Empty(t, suggest.Hint(word, known), word)
	}
}
