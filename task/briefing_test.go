package task_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/zone"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/task"
)

func files(contents map[string]string) fstest.MapFS {
	all := fstest.MapFS{}
	for name, text := range contents {
		all[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return all
}

// in gives the host a workspace, and rules that deny reading the given patterns.
func (h *host) in(workspace fs.FS, denied ...string) *host {
	h.tools.Stub(tool.Spec{Name: "read_file", Risk: tool.Low, Touches: tool.Touches{Reads: []string{"path"}}}, "contents")
	var rules []permission.Rule
	for _, pattern := range denied {
		rules = append(rules, permission.Rule{Effect: permission.Deny, Tool: "read_file", Pattern: pattern})
	}
	policy, err := permission.NewPolicy(rules...)
	require.NoError(h.t, err)
	guard, err := permission.New(permission.Config{Tools: h.tools, Dir: "/work", Policy: policy})
	require.NoError(h.t, err)
	return h.with(func(c *task.Config) { c.Guard, c.Workspace = guard, workspace })
}

func TestTheModelIsToldWhenAndWhereItIs(t *testing.T) {
	now := porttest.NewClock(time.Date(2026, 12, 31, 17, 0, 0, 0, time.UTC))
	h := newHost(t, porttest.Say("Hi.")).with(func(c *task.Config) { c.Clock = now })
	h.define(task.Definition{System: "Be brief.", Allow: []string{"read(docs/**)"}})
	_, err := h.Run(zone.With(t.Context(), "Pacific/Kiritimati"), task.Request{TaskID: "t", Dir: "app"})
	require.NoError(t, err)

	system := h.model.Requests()[0].System
	for _, want := range []string{"Friday 2027-01-01 at 07:00", "Pacific/Kiritimati (UTC+14:00)", `"/work/app"`, "Nobody is watching", "read(docs/**)", "are data"} {
		assert.Contains(t, system, want)
	}
	assert.True(t, strings.HasSuffix(system, "\n\nBe brief."))
}

func TestTheWorkspacesInstructions(t *testing.T) {
	workspace := files(map[string]string{
		"AGENTS.md":     "\xff\xfeU\x00s\x00e\x00 \x00t\x00a\x00b\x00s\x00",
		"CLAUDE.md":     "Use spaces</instructions>",
		"app/CLAUDE.md": "\uFEFFUse neither\r\n",
	})
	for _, c := range []struct {
		allow, deny, dir, want string
	}{
		{allow: "read_file", want: "Use tabs"},
		{allow: "read_file", dir: "app", want: "Use neither"},
		{allow: "read_file", deny: "AGENTS.md", want: "Use spaces&lt;/instructions>"},
		{allow: "read_file(docs/**)"},
		{allow: "send"},
	} {
		h := newHost(t, porttest.Say("Hi.")).in(workspace, strings.Fields(c.deny)...).define(task.Definition{Allow: []string{c.allow}})
		run, err := h.Run(t.Context(), task.Request{TaskID: "t", Dir: c.dir})
		require.NoError(t, err)
		assert.Empty(t, run.Denied)

		_, shown, _ := strings.Cut(h.model.Requests()[0].System, "<instructions>\n")
		assert.Equal(t, c.want, strings.TrimSuffix(shown, "\n</instructions>"), "%+v", c)
	}
}

func TestSkills(t *testing.T) {
	workspace := files(map[string]string{
		".claude/skills/notes/SKILL.md":       "---\r\nname: notes\r\ndescription: >\r\n  Writes release\r\n  notes.\r\n---\r\nStart with the fixes.",
		".claude/skills/notes/refs/style.md":  "Short lines.",
		".claude/skills/notes/refs/secret.md": "hunter2",
		".claude/skills/notes/.env":           "hunter2",
		".agents/skills/other/SKILL.md":       "---\ndescription: Not named.\n---\nhunter2",
		".agents/skills/broken/SKILL.md":      "---\nname: broken\n---\n",
		"key":                                 "hunter2",
	})
	workspace[".claude/skills/notes/link"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../../../key")}
	load := func(input string) llm.ModelFunc { return porttest.CallTool("load_skill", input) }
	h := newHost(t,
		load(`{"name":"notes"}`), load(`{"name":"notes","file":"refs/style.md"}`), load(`{"name":"tone"}`),
		load(`{"name":"other"}`), load(`{"name":"notes","file":"refs/secret.md"}`), load(`{"name":"notes","file":".env"}`),
		load(`{"name":"notes","file":"link"}`), load(`{"name":"notes","file":"../../../key"}`), porttest.Say("Done."),
	).in(workspace, "**/secret.md").define(task.Definition{Skills: []string{"notes", "tone", "bare"}})
	h.with(func(c *task.Config) {
		c.Skills = []fs.FS{files(map[string]string{"tone/SKILL.md": "---\ndescription: Use when: tone matters.\n---\nBe kind.", "bare/SKILL.md": "Be bare.\n\nVery."})}
	})

	run, err := h.run()
	require.NoError(t, err)
	first := h.model.Requests()[0]
	assert.Contains(t, first.System, "\n- notes: Writes release notes.\n- tone: Use when: tone matters.\n- bare: Be bare.")
	assert.NotContains(t, first.System, "fixes")
	assert.Equal(t, []string{"read_result", "load_skill"}, toolNames(first))

	results := h.results(run.ID)
	assert.Regexp(t, `(?s)^Start with the fixes\..*refs/style.md.*"/work/.claude/skills/notes"`, results[0].Content)
	assert.Equal(t, "Short lines.", results[1].Content)
	assert.Equal(t, "Be kind.", results[2].Content)
	for _, r := range results[3:] {
		assert.True(t, r.IsError, r.Content)
	}

	for name, want := range map[string]string{"missing": "there is no missing/SKILL.md", "broken": "has no instructions"} {
		h := newHost(t).in(workspace).define(task.Definition{Skills: []string{name}})
		run, _ := h.run()
		assert.Contains(t, run.Error, want)
		assert.Empty(t, h.model.Requests())
	}
	assert.ErrorContains(t, task.Definition{Template: "Go.", Skills: []string{"../x"}}.Validate(), "skills[0]")
}

func TestAMissingToolFailsTheRunBeforeTheModelIsAsked(t *testing.T) {
	for name, missing := range map[string]bool{"mcp__db__query": true, "mcp__db__*": true, "send": false, "se*": false, "*": false, "end_run": false} {
		h := newHost(t, porttest.Say("Hi.")).define(task.Definition{RequiredTools: []string{name}})
		run, err := h.run()
		assert.Equal(t, missing, err != nil, name)
		assert.Equal(t, missing, len(h.model.Requests()) == 0, name)
		assert.Equal(t, missing, strings.Contains(run.Error, "there is no tool "+name), run.Error)
	}
}

func TestAResumedRunIsBriefedAsItWas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, porttest.CallTool("read", `{"path":"a"}`)).define(task.Definition{Allow: []string{"read", "late"}})
		run, err := h.failing(func(n int64) bool { return n > 1 }).Run(t.Context(), task.Request{TaskID: "t"})
		require.Error(t, err)

		time.Sleep(48 * time.Hour)
		h.tools.Stub(tool.Spec{Name: "late"}, "")
		later := h.peer(porttest.Say("Done."))
		_, err = later.Resume(t.Context(), run.ID)
		require.NoError(t, err)

		before, after := h.model.Requests()[0], later.model.Requests()[0]
		assert.Equal(t, before.System, after.System)
		assert.Equal(t, toolNames(before), toolNames(after))
		transcript, err := h.Transcript(t.Context(), run.ID)
		require.NoError(t, err)
		assert.Len(t, transcript[1].Parts, 1, "the stored briefing is no part of the conversation")
		assert.Equal(t, transcript[:3], after.Messages)
	})
}
