package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRemembersAcrossStarts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chat.db")
	var first, second strings.Builder
	require.NoError(t, run(t.Context(), path, nil, strings.NewReader("My dog is called Biscuit.\n"), &first))
	require.NoError(t, run(t.Context(), path, nil, strings.NewReader("What is my dog's name?\n"), &second))
	assert.Contains(t, first.String(), "Noted.")
	assert.Contains(t, second.String(), "- My dog is called Biscuit. [user, ")
	assert.NotContains(t, second.String(), "Noted.")
}
