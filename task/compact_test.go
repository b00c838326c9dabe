package task_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/task"
)

const longPrompt = "Read every page, <b>in order</b>.\n\n  Keep this text word for word."

// reader is a model with a window that reads pages, and knows how far it has come
// only from the request.
type reader struct {
	t       *testing.T
	window  int
	pages   int
	perTurn int  // Zero means 1.
	tells   bool // Whether its replies give the window.
	vague   bool // Whether its overflows give no sizes.
	// summarize replaces the answer to a request for a summary, if it returns true.
	summarize func(llm.Request) (llm.Response, bool, error)

	last                         llm.Request
	overflows, summaries, resets int
}

var pageNumber = regexp.MustCompile(`page-(\d+)`)

func textOf(messages ...llm.Message) string {
	var b strings.Builder
	for _, m := range messages {
		b.WriteString(m.Text())
		for _, c := range m.Calls() {
			b.Write(c.Input)
		}
		for _, r := range m.Results() {
			b.WriteString(r.Content)
		}
	}
	return b.String()
}

func (r *reader) Generate(_ context.Context, req llm.Request) (llm.Response, error) {
	text := textOf(req.Messages...)
	tokens := (len(req.System) + len(text)) / 3
	if tokens > r.window {
		r.overflows++
		if r.vague {
			return llm.Response{}, fmt.Errorf("wrapped: %w", &llm.OverflowError{})
		}
		return llm.Response{}, &llm.OverflowError{Window: r.window, Tokens: tokens}
	}
	r.checkPairs(req.Messages)

	read := 0
	for _, found := range pageNumber.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(found[1])
		read = max(read, n)
	}
	resp := llm.Response{Stop: llm.StopEnd, Usage: llm.Usage{InputTokens: tokens, OutputTokens: 10}}
	if r.tells {
		resp.Window = r.window
	}

	if req.NoCalls || len(req.Tools) == 0 {
		r.summaries++
		if r.summarize != nil {
			if resp, ok, err := r.summarize(req); ok {
				return resp, err
			}
		}
		resp.Message = llm.Assistant(fmt.Sprintf("I have read up to page-%d.</summary>", read))
		return resp, nil
	}

	assert.Equal(r.t, longPrompt, req.Messages[0].Parts[0].Text)
	assert.LessOrEqual(r.t, strings.Count(req.Messages[0].Text(), "</summary>"), 1)
	n := len(r.last.Messages)
	if n > 0 && (n > len(req.Messages) || !reflect.DeepEqual(r.last.Messages, req.Messages[:n]) || r.last.System != req.System) {
		r.resets++
	}
	r.last = req

	resp.Message = llm.Assistant("All read.")
	if read < r.pages {
		resp.Stop = llm.StopTools
		resp.Message.Parts = nil
	}
	for page := read + 1; page <= min(read+max(r.perTurn, 1), r.pages); page++ {
		resp.Message.Parts = append(resp.Message.Parts, callPart(fmt.Sprint("c", page), "read", fmt.Sprintf(`{"path":"page-%d"}`, page)))
	}
	return resp, nil
}

func (r *reader) checkPairs(messages []llm.Message) {
	var open []string
	for _, m := range messages {
		for _, result := range m.Results() {
			assert.Contains(r.t, open, result.CallID, "a result has lost its call")
			open = slices.DeleteFunc(open, func(id string) bool { return id == result.CallID })
		}
		if m.Role != llm.RoleTool {
			assert.Empty(r.t, open, "a call has lost its result")
		}
		for _, c := range m.Calls() {
			open = append(open, c.ID)
		}
	}
	assert.Empty(r.t, open)
}

// reading returns a host whose task has r read pages of the given sizes, in turn.
func reading(t *testing.T, r *reader, limits task.Limits, sizes ...int) *host {
	r.t = t
	h := newHost(t).with(func(c *task.Config) { c.Model = r })
	h.tools = new(porttest.Tools).Handle(readSpec, func(context.Context, tool.Call) (tool.Result, error) {
		size := sizes[len(h.tools.Calls())%len(sizes)]
		return tool.Result{Content: strings.Repeat("Some words.\n", size/12)}, nil
	})
	return h.peer().with(func(c *task.Config) { c.Model = r }).define(task.Definition{Template: longPrompt, Allow: []string{"read"}, Limits: limits})
}

// finish runs the task, and checks that each page was read once and that the transcript is whole.
func (r *reader) finish(h *host) task.Run {
	r.t.Helper()
	run, err := h.run()
	require.NoError(r.t, err)
	assert.Equal(r.t, "All read.", run.Output)
	assert.Len(r.t, h.tools.Calls(), r.pages)
	assert.Len(r.t, h.results(run.ID), r.pages)
	return run
}

func TestAKnownWindowNeverOverflows(t *testing.T) {
	for name, c := range map[string]struct {
		tells  bool
		limits task.Limits
	}{"told": {tells: true}, "configured": {limits: task.Limits{Context: 16_000}}} {
		t.Run(name, func(t *testing.T) {
			r := &reader{window: 16_000, pages: 200, tells: c.tells}
			h := reading(t, r, c.limits, 600, 3000, 20_000)
			run := r.finish(h)

			assert.Zero(t, r.overflows)
			assert.Equal(t, 201, run.Turns, "the default limits suffice, and a summary is no turn")
			assert.Greater(t, r.summaries, 10)
			assert.Equal(t, r.summaries, r.resets, "the prefix changes only in a compaction")
			assert.Len(t, h.sink.Events(task.NoticeCompacted), r.summaries)
		})
	}
}

func TestTheWindowIsLearnt(t *testing.T) {
	for _, vague := range []bool{false, true} {
		for _, window := range []int{4000, 9000, 32_000, 64_000} {
			for _, sizes := range [][]int{{2500}, {200, 200, 9000}, {35_000}} {
				r := &reader{window: window, pages: 20 + window/700, perTurn: 1 + window%3, vague: vague}
				r.finish(reading(t, r, task.Limits{}, sizes...))

				most := 1
				if vague {
					most = 2
				}
				if vague && window < 10_000 { // One reply's results overshoot it several times.
					most = 4
				}
				assert.Positive(t, r.overflows)
				assert.LessOrEqual(t, r.overflows, most, "vague %v, window %d, sizes %v", vague, window, sizes)
			}
		}
	}
}

func TestManyLargeResultsInOneReplyFit(t *testing.T) {
	r := &reader{window: 32_000, pages: 60, perTurn: 20, tells: true}
	r.finish(reading(t, r, task.Limits{}, 50_000))
	assert.Zero(t, r.overflows)
}

func TestAHostsLoopIsCompactedToo(t *testing.T) {
	r := &reader{window: 8000, pages: 40}
	h := reading(t, r, task.Limits{}, 2000).with(func(c *task.Config) {
		c.Model = nil
		c.Agent = task.AgentFunc(func(ctx context.Context, s *task.Session) (string, error) {
			for {
				req, err := s.ModelRequest(ctx)
				if err != nil {
					return "", err
				}
				resp, err := r.Generate(ctx, req)
				if err != nil {
					return "", err
				}
				calls, err := s.Record(resp)
				if err != nil || len(calls) == 0 {
					return resp.Message.Text(), err
				}
				for _, call := range calls {
					_, _ = s.Dispatch(ctx, call)
				}
			}
		})
	})
	r.finish(h)
	assert.Equal(t, 1, r.overflows)
}

func TestASummaryThatGoesWrongIsAskedForAgain(t *testing.T) {
	calling := llm.Response{Message: llm.Message{Parts: []llm.Part{callPart("x", "read", `{"path":"page-999"}`)}}, Stop: llm.StopTools}
	for name, summarize := range map[string]func(llm.Request) (llm.Response, bool, error){
		"the server ignores tool_choice": func(req llm.Request) (llm.Response, bool, error) { return calling, req.NoCalls, nil },
		"the server refuses its shape": func(req llm.Request) (llm.Response, bool, error) {
			return llm.Response{}, req.NoCalls, errors.New("bad order")
		},
		"the model never writes one": func(llm.Request) (llm.Response, bool, error) { return llm.Response{Stop: llm.StopEnd}, true, nil },
	} {
		t.Run(name, func(t *testing.T) {
			r := &reader{window: 16_000, pages: 40, tells: true, summarize: summarize}
			r.finish(reading(t, r, task.Limits{}, 3000))
			assert.Equal(t, 2*r.resets, r.summaries)
		})
	}
}

func TestCompactionSurvivesACrashAtEachWrite(t *testing.T) {
	for crash := int64(1); crash <= 26; crash++ {
		synctest.Test(t, func(t *testing.T) {
			r := &reader{window: 4000, pages: 12}
			h := reading(t, r, task.Limits{}, 1500).failing(func(n int64) bool { return n >= crash })
			run, err := h.Run(t.Context(), task.Request{TaskID: "t"})
			require.Error(t, err)

			time.Sleep(24 * time.Hour)
			run, err = h.peer().with(func(c *task.Config) { c.Model = r }).Resume(t.Context(), run.ID)
			require.NoError(t, err)
			assert.Equal(t, "All read.", run.Output)
			assert.Len(t, h.results(run.ID), r.pages)
			assert.LessOrEqual(t, len(h.tools.Calls()), r.pages+1, "only the read in flight is made again")
		})
	}
}

func TestAReplyThatFillsTheWindowIsAskedAgain(t *testing.T) {
	full := func(context.Context, llm.Request) (llm.Response, error) {
		return llm.Response{Message: llm.Assistant("Th"), Stop: llm.StopLength, Usage: llm.Usage{InputTokens: 1990, OutputTokens: 10}, Window: 2000}, nil
	}
	h := newHost(t, porttest.CallTool("read", `{"path":"a"}`), full, porttest.Say("I read a."), porttest.Say("Done."))
	run, err := h.define(task.Definition{Allow: []string{"read"}}).run()
	require.NoError(t, err)
	assert.Equal(t, "Done.", run.Output)
	assert.Contains(t, h.model.Requests()[3].Messages[0].Text(), "I read a.")
}

func TestOverflowsThatCompactionCannotMend(t *testing.T) {
	read := porttest.CallTool("read", `{"path":"a"}`)
	overflow := porttest.Fail(&llm.OverflowError{Window: 1000})
	for want, script := range map[string][]llm.ModelFunc{
		"leave no room":         {overflow},
		"OLLAMA_CONTEXT_LENGTH": {read, porttest.Fail(&llm.OverflowError{Cut: true, Detail: "set OLLAMA_CONTEXT_LENGTH"})},
		"6 shorter requests":    append([]llm.ModelFunc{read}, slices.Repeat([]llm.ModelFunc{overflow}, 7)...),
	} {
		h := newHost(t, script...).define(task.Definition{Allow: []string{"read"}})
		run, err := h.run()
		assert.ErrorAs(t, err, new(*llm.OverflowError))
		assert.Contains(t, run.Error, want)
		assert.Len(t, h.model.Requests(), len(script))
	}
}

func TestTokensCountOnlyWhatIsNew(t *testing.T) {
	r := &reader{window: 100_000, pages: 30}
	run := r.finish(reading(t, r, task.Limits{Tokens: 35_000}, 3000))
	assert.Greater(t, run.Usage.Total(), 400_000)

	r = &reader{window: 100_000, pages: 30}
	run, _ = reading(t, r, task.Limits{Tokens: 25_000}, 3000).run()
	assert.Contains(t, run.Error, "limit of 25000 tokens")
}
