package extract_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/task/extract"
)

func TestReadTakesWhatMemoryImports(t *testing.T) {
	draft := func(file, id string) (extract.Draft, error) {
		data, err := os.ReadFile("../../internal/history/testdata/" + file)
		require.NoError(t, err)
		c, err := extract.Read(bytes.NewReader(data), id)
		if err != nil {
			return extract.Draft{}, err
		}
		return extract.From(c.Messages, extract.Options{})
	}
	for _, c := range []struct {
		file, id, template string
		tools              []string
	}{
		{"session.jsonl", "", "Why is {{file_path}} slow?", []string{"Read"}},
		{"claude.json", "my own id", "How hot for stoneware?", []string{}},
		{"chatgpt.json", "c2", "Plan a walk round the lake.", []string{}},
	} {
		d, err := draft(c.file, c.id)
		require.NoError(t, err, c.file)
		assert.Equal(t, c.template, d.Template)
		assert.Equal(t, c.tools, d.RequiredTools)
	}

	_, err := draft("chatgpt.json", "")
	assert.ErrorContains(t, err, "the file has 2. Give the id of one:\n  c1  Bread\n  c2  Plan a walk")
	_, err = draft("chatgpt.json", "c3")
	assert.ErrorContains(t, err, `"c3" is not among the 2`)
}
