package analyzer_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/analyzer"
)

func TestHeadersAndPortableCommands(t *testing.T) {
	a, err := analyzer.New(analyzer.Config{})
	require.NoError(t, err)
	p, err := a.Analyze(t.Context(), analyzer.Source{FS: fstest.MapFS{
		"a.h": {Data: make([]byte, 900)}, "a.cpp": {Data: make([]byte, 90)}, "go.mod": {Data: []byte("module x")}, "x.go": {Data: []byte("package x")},
		"AGENTS.md": {Data: []byte("```sh\n/opt/homebrew/bin/golangci-lint run ./...\n```\n")},
	}})
	require.NoError(t, err)
	assert.Equal(t, "cpp", p.Languages[0].Name)
	assert.Equal(t, []string{"golangci-lint run ./..."}, p.Commands.Lint)
}
