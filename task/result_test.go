package task_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/task"
)

func lastResult(req llm.Request) llm.ToolResult {
	return req.Messages[len(req.Messages)-1].Results()[0]
}

func TestTheOneFailureInALongOutputCanBeFound(t *testing.T) {
	passes := strings.Repeat("--- PASS: TestSomething (0.00s)\n", 4300)
	output, err := json.Marshal(map[string]any{"exitCode": 1, "stdout": "START\n" + passes + "--- FAIL: TestNeedle\n" + passes + "END\n"})
	require.NoError(t, err)
	h := newHost(t,
		porttest.CallTool("test", `{}`),
		porttest.CallTool("read_result", `{"result":2,"pattern":"^--- FAIL"}`),
		porttest.CallTool("read_result", `{"pattern":"Needle$"}`),
		porttest.CallTool("read_result", `{"result":2,"pattern":"PASS"}`),
		porttest.CallTool("read_result", `{"result":1}`),
		porttest.CallTool("read_result", `{"result":2,"pattern":"("}`),
		porttest.Say("Found."),
	).define(task.Definition{Allow: []string{"test"}})
	h.tools.Stub(tool.Spec{Name: "test"}, string(output))

	run, err := h.run()
	require.NoError(t, err)
	assert.Equal(t, string(output), h.results(run.ID)[0].Content, "it is kept whole")

	requests := h.model.Requests()
	shown := lastResult(requests[1]).Content
	assert.LessOrEqual(t, len(shown), 32_000)
	assert.Regexp(t, `(?s)^exitCode: 1\nstdout:\nSTART\n.*call read_result with result=2 .*END\n$`, shown)
	assert.Regexp(t, `^offset \d+: --- FAIL: TestNeedle\n$`, lastResult(requests[2]).Content)
	assert.Regexp(t, `^result 2 \(test\), offset \d+: --- FAIL: TestNeedle\n$`, lastResult(requests[3]).Content)
	assert.Regexp(t, `More lines match. Go on with offset=\d+.]$`, lastResult(requests[4]).Content)
	assert.Contains(t, lastResult(requests[5]).Content, "there is no result 1")
	assert.Contains(t, lastResult(requests[6]).Content, "missing closing )")
}

func TestPagesAddUpToTheResult(t *testing.T) {
	footer := regexp.MustCompile(`\n\[The result (?:ends here|has \d+ bytes. Go on with offset=(\d+)).\]$`)
	for _, content := range []string{strings.Repeat("配置", 30_000), strings.Repeat("A line of text.\r\n", 9000)} {
		var pages strings.Builder
		model := llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Response, error) {
			if len(req.Messages) == 1 {
				return porttest.CallTool("dump", `{}`)(ctx, req)
			}
			page := lastResult(req).Content
			assert.True(t, utf8.ValidString(page))
			next := "0"
			if len(req.Messages) > 3 {
				found := footer.FindStringSubmatch(page)
				pages.WriteString(strings.TrimSuffix(page, found[0]))
				next = found[1]
			}
			if next == "" {
				return porttest.Say("Read.")(ctx, req)
			}
			return porttest.CallTool("read_result", fmt.Sprintf(`{"result":2,"offset":%s}`, next))(ctx, req)
		})
		h := newHost(t).with(func(c *task.Config) { c.Model = model }).define(task.Definition{Allow: []string{"dump"}})
		h.tools.Stub(tool.Spec{Name: "dump"}, content)

		_, err := h.run()
		require.NoError(t, err)
		assert.Equal(t, content, pages.String())
	}
}

func TestImagesReachTheModel(t *testing.T) {
	h := newHost(t, porttest.CallTool("look", `{}`), porttest.Say("A cat.")).define(task.Definition{Allow: []string{"look"}})
	h.tools.Handle(tool.Spec{Name: "look"}, func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Result{Content: "Three pictures.", Images: []tool.Image{
			{MediaType: "image/png", Data: []byte("png")},
			{MediaType: "image/svg+xml", Data: []byte("<svg/>")},
			{MediaType: "image/png", Data: make([]byte, 4<<20)},
		}}, nil
	})

	_, err := h.run()
	require.NoError(t, err)
	result := lastResult(h.model.Requests()[1])
	assert.Equal(t, []llm.Image{{MediaType: "image/png", Data: []byte("png")}}, result.Images)
	assert.Contains(t, result.Content, "2 images are left out")
}
