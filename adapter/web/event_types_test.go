package web

import (
	"bufio"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMisspeltEventTypes(t *testing.T) {
	s := newSite(t, Config{})
	for _, name := range []string{"task_run_complete", "tsk_run_completed", "TaskRunCompleted"} {
		assert.Contains(t, as[failure](t, s.do(400, "GET /api/events?types=task_saved,"+name, "")).Error, `did you mean "task_run_completed"`)
	}
	for _, name := range []string{"task_finished", "task_run_call", "permission_decided"} {
		s.do(400, "GET /api/events?types="+name, "")
	}

	resp, err := http.DefaultClient.Do(s.request("GET /api/events?types=task_saved,task.saved,routine-failed,deployed,a%0Ab", ""))
	require.NoError(t, err)
	defer resp.Body.Close()
	line, err := bufio.NewReader(resp.Body).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, `: these types are not checked, and match only as spelt: ["task.saved" "routine-failed" "deployed" "a\nb"]`+"\n", line)
}

func TestOwnEventsAreAllListed(t *testing.T) {
	root, declaration := os.DirFS("../.."), regexp.MustCompile(`\bEvent[A-Z]\w* += "([a-z]+_[a-z_]+)"`)
	var declared []string
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(root, name)
		for _, m := range declaration.FindAllSubmatch(text, -1) {
			declared = append(declared, string(m[1]))
		}
		return err
	}))
	assert.ElementsMatch(t, declared, ownEvents)
}
