package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture"
)

func TestPublishedFilesGetTheirVerdicts(t *testing.T) {
	dir, err := filepath.Abs(fixture.Shared(t, "data/routines"))
	require.NoError(t, err)
	table, err := os.ReadFile(filepath.Join(dir, "expected.tsv"))
	require.NoError(t, err)
	args, want := []string{"routine", "check", "--json"}, []string{}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		row := strings.Split(line, "\t")
		args, want = append(args, filepath.Join(dir, row[0])), append(want, row[1])
	}
	cmd := exec.CommandContext(t.Context(), "steward", args...) // TestMain has put this binary on the path.
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	out, err := cmd.Output()
	require.ErrorAs(t, err, new(*exec.ExitError), "some are invalid")

	var got []checkedFile
	require.NoError(t, json.Unmarshal(out, &got))
	require.Len(t, got, len(want))
	for i, file := range got {
		if want[i] != "either" {
			assert.Equal(t, want[i] == "valid", file.Valid, "%s: %v", file.File, file.Errors)
		}
	}
}

func TestCheckTakesAFolder(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "tidy", "ROUTINE.md")
	require.NoError(t, os.Mkdir(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, nil, 0o600))

	for _, name := range []string{dir, filepath.Dir(file), file} {
		assert.Equal(t, []string{file}, definitionsAt(name))
	}
}
