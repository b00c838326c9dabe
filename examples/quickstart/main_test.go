package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/llm"
)

func TestTheWholeLoop(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.org/shop\n\nrequire example.org/cart v1.0.0\n"), 0o600))
	var out strings.Builder
	require.NoError(t, run(t.Context(), dir, llm.ModelFunc(scripted), &out))

	assert.Regexp(t, `^
The routine "survey" fires.*
  allowed   read_file.*
  denied    write_file.*
  answered  "example.org/shop requires 1 modules. I may not save notes."
The fire is marked as failed.*refused its call to write_file.*

The routine "survey" fires.*
  allowed   read_file.*
  recalled  .*example.org/shop requires 1 modules.*
  answered  "No change since my last survey."
The fire has completed.
$`, out.String())
	assert.NoFileExists(t, filepath.Join(dir, "SURVEY.md"))
}
