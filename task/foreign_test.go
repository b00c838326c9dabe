package task_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/task"
	"github.com/steward/steward/task/template"
)

func imported(t *testing.T, name, text string) (d task.Definition, warnings string) {
	t.Helper()
	d, problems, err := task.Import(name, []byte(text))
	require.NoError(t, err, text)
	for _, p := range problems {
		warnings += p.String() + "\n"
	}
	return d, warnings
}

func TestOtherProgramsFilesAreNamedAsThere(t *testing.T) {
	for _, c := range []struct{ name, text, id string }{
		{".claude/commands/changes.md", "---\ndescription: What changed\n---\nGo.", "changes"},
		{"/a/.claude/commands/git/Fix issue.md", "Go.", "git-Fix-issue"},
		{"plugin/commands/go.md", "\uFEFF# Go\r\n\r\n---\r\nOn.", "go"},
		{"review.md", "---\nargument-hint: [pr] [focus]\ndescription: Review: all of it\n---\nGo.", "review"},
		{"fix.md", "Fix $ARGUMENTS", "fix"},
		{"x/SKILL.md", "---\nname: tidy-notes\ndescription: >\n  Sorts.\nlicense: MIT\nmetadata: {a: b}\n---\nGo.", "tidy-notes"},
		{"tidy/skill.md", "---\ndescription: Sorts.\n---\nGo.", "tidy"},
		{"-", "---\nname: PDF Tools\n---\nGo.", "PDF-Tools"},
		{"commands/ours.md", "---\nid: mine\n---\nGo.", "mine"},
	} {
		d, warnings := imported(t, c.name, c.text)
		assert.Equal(t, c.id, d.ID)
		assert.Empty(t, warnings)
	}

	for text, want := range map[string]string{
		"---\nid: a\nallowed-tools: Read\n---\nGo.": "allowed-tools: is not a known key",
		"---\nname: a\n---\n":                       "has no prompt",
		"---\nname: a\nGo.":                         "no closing",
	} {
		_, err := task.Parse("commands/a.md", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestAllowedToolsBecomeGrants(t *testing.T) {
	want := []string{"shell(git diff *)", "shell(cut -d, -f1 *)", "read_file", "list_dir", "grep"}
	for _, list := range []string{
		"Bash(git diff:*), Bash(cut -d, -f1 *), Read, Grep", "Bash(git diff *) Bash(cut -d, -f1 *) Read Grep Read",
		`["Bash(git diff:*)", "Bash(cut -d, -f1:*)", Read, Grep]`, "\n  - Bash(git diff:*)\n  - Bash(cut -d, -f1 *)\n  - Read, Grep",
		`"Bash(git diff:*)", "Bash(cut -d, -f1 *)", "Read", "Grep"`,
	} {
		d, warnings := imported(t, "a.md", "---\nallowed-tools: "+list+"\n---\nGo.")
		assert.Equal(t, want, d.Allow, list)
		assert.Empty(t, warnings)
	}

	d, warnings := imported(t, "a.md", "---\nallowed-tools: Bash, Edit(docs/**), Write(x), Task, *, mcp__db\ndisallowed-tools: Bash(rm *) mcp__db__drop\nmodel: opus\n---\nGo.")
	assert.Equal(t, []string{"write_file(docs/**)"}, d.Allow)
	for _, want := range []string{"a.md:2: allowed-tools: Write(x) grants nothing", "no counterpart of Task, *", "shell is not granted", "mcp__db__* is not granted", "a.md:4: model"} {
		assert.Contains(t, warnings, want)
	}
}

func TestArgumentsBecomeInputs(t *testing.T) {
	for _, c := range []struct{ front, body, inputs, want string }{
		{"", "Fix $ARGUMENTS. Keep ${{ secrets.A }} and {{arguments}}, {$ARGUMENTS}.", `{"arguments": "7"}`, "Fix 7. Keep ${{ secrets.A }} and {{arguments}}, {7}."},
		{"", "Fix $ARGUMENTS.", `{}`, "Fix ."},
		{"", `From $ARGUMENTS[0] to $1, for $5, $10 or $1.50, not \$1 or $HOME.`, `{"arg0": "a", "arg1": "b"}`, `From a to b, for $5, $10 or $1.50, not \$1 or $HOME.`},
		{"arguments: [issue, branch]\n", "$issue on $1, not $issues", `{"issue": "7", "branch": "b"}`, "7 on b, not $issues"},
		{"argument-hint: <file>\n", "Go.", `{"arguments": "a"}`, "Go.\n\nARGUMENTS: a"},
		{"", "```\nawk '{print $1}'\n```\nSee ${CLAUDE_SKILL_DIR}/a.", `{}`, "```\nawk '{print $1}'\n```\nSee skills/s/a."},
	} {
		d, _ := imported(t, "skills/s/SKILL.md", "---\n"+c.front+"---\n"+c.body)
		tmpl, err := template.New(d.Template, d.Inputs)
		require.NoError(t, err)
		rendered, err := tmpl.Render(json.RawMessage(c.inputs))
		require.NoError(t, err)
		assert.Equal(t, c.want, rendered.Text)
	}

	d, warnings := imported(t, "job.md", "---\nid: job\n---\nLook into $ARGUMENTS.")
	assert.Equal(t, "Look into $ARGUMENTS.", d.Template)
	assert.Contains(t, warnings, "job.md:4: $ARGUMENTS is plain text")

	d, warnings = imported(t, "commands/a.md", "Status:\n!`git status`")
	assert.Contains(t, warnings, "a.md:2: commands after")
	assert.True(t, strings.HasSuffix(d.Template, "in its place."))
}
