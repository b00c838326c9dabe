package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRemembersAcrossStarts(t *testing.T) {
	for _, name := range []string{"chat.db", "chat.jsonl"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name)
			start := func(input string) string {
				var out strings.Builder
				require.NoError(t, run(t.Context(), path, nil, strings.NewReader(input), &out))
				return out.String()
			}
			assert.Equal(t, "> Noted.\n> ", start("My dog is called Biscuit.\n"))
			assert.Contains(t, start("What is my dog's name?\n"), "- My dog is called Biscuit. [user, ")

			id, text, _ := strings.Cut(strings.TrimPrefix(start("/search Biscuit\n"), "> "), " ")
			assert.True(t, strings.HasPrefix(text, "My dog is called Biscuit.\n"), text)
			start("/forget " + id + "\n/todo Book the vet\n")
			assert.Equal(t, "> > <memory_brief>\n### Open Loops\n- Book the vet\n</memory_brief>\n> ", start("/search Biscuit\n/brief\n"))
		})
	}
}
