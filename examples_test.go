package steward_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An example must build, with its tests, when its folder is copied to another module.
func TestExamplesImportOnlyWhatAnybodyCan(t *testing.T) {
	checked := 0
	require.NoError(t, filepath.WalkDir("examples", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}

		checked++
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			require.NoError(t, err)
			assert.NotContains(t, imported+"/", "/internal/", path)
			assert.False(t, within(imported, modulePath+"/examples"), "%s imports another example", path)
		}
		return nil
	}))
	assert.Positive(t, checked)
}
