package extract_test

import (
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/extract"
	"github.com/steward/steward/task/template"
)

// draft extracts from a request, and checks that its examples give the request back.
func draft(t *testing.T, request string) extract.Draft {
	d, err := extract.From([]llm.Message{llm.User(request)}, extract.Options{})
	require.NoError(t, err)
	require.NoError(t, d.Definition().Validate(), "%q", request)
	var schema struct {
		Properties map[string]struct{ Examples []string }
		Required   []string
	}
	require.NoError(t, json.Unmarshal(d.InputSchema, &schema))
	require.Len(t, schema.Required, len(schema.Properties))
	inputs := map[string]string{}
	for name, p := range schema.Properties {
		inputs[name] = p.Examples[0]
	}
	tmpl, err := template.New(d.Template, d.InputSchema)
	require.NoError(t, err)
	raw, err := json.Marshal(inputs)
	require.NoError(t, err)
	rendered, err := tmpl.Render(raw)
	require.NoError(t, err)
	require.Equal(t, request, rendered.Text)
	return d
}

func TestTemplates(t *testing.T) {
	for request, want := range map[string]string{
		"Read ~/docs/a.txt and src/pkg/main.go.":                  "Read {{file_path}} and {{file_path_1}}.",
		"Compare /etc/hosts, ./run and ../x with /etc/hosts":      "Compare {{file_path}}, {{file_path_1}} and {{file_path_2}} with {{file_path}}",
		`Open C:\Users\me\a.docx or \\host\share\b or src\a.cs`:   "Open {{file_path}} or {{file_path_1}} or {{file_path_2}}",
		`Open "C:\My Files\a.txt" and 'docs/a.md'`:                `Open "{{file_path}}" and '{{file_path_1}}'`,
		"Fix README.md and main.go:42, then run ./cmd/...":        "Fix {{file_path}} and {{file_path_1}}:42, then run {{file_path_2}}",
		"See https://example.com/a?b=1&c=/d/e.txt. Then stop.":    "See {{url}}. Then stop.",
		"([x](https://example.com/A_(b)), <http://[::1]:80/>)":    "([x]({{url}}), <{{url_1}}>)",
		"Fill {{url}} from www.example.com!":                      `Fill {{"{{"}}url}} from {{url_1}}!`,
		"Don't rename \"a b\" to ‘it’s’ or `c d`; it's 'a b'.":    "Don't rename \"{{text}}\" to ‘{{text_1}}’ or `{{text_2}}`; it's '{{text}}'.",
		"请读取/tmp/文档/a.txt并总结https://example.com/x，谢谢":             "请读取{{file_path}}并总结{{url}}，谢谢",
		"By 12/25/2026, 24/7, and/or 3/4 of TCP/IP at 5 km/h":     "",
		"Use Node.js, e.g. v1.2.3, /help, <b>x</b> or a@b.com":    "",
		"The users' 6' and 5\" boxes aren't \"\" or \" spaced \"": "",
	} {
		if want == "" {
			want = request
		}
		assert.Equal(t, want, draft(t, request).Template)
	}
}

func TestValuesAreTakenWhole(t *testing.T) {
	for _, path := range []string{
		"app/(auth)/login/page.tsx", "pages/[id].tsx", "app/[[...slug]]/page.tsx", "src/{a,b}.go", "${HOME}/a.txt", "report(1).pdf",
		`C:\Program Files\App\config.ini`, `C:\Program Files (x86)\App`, `/Users/me/My\ Documents/a.txt`, "/srv/R&D/John's/plan.md",
		"/data/year=2024/month=01/part-0.parquet", "/logs/2026-01-01T10:00:00.log", "./2024/01", "pkg/__init__.py", "src/**/*.ts", "build/out/app",
	} {
		for _, around := range []string{"Read %s.", "Read (%s) Now", "Read **%s**, then", "Read _%s_.", "Read %s...then stop", "Read %s:12 too"} {
			assert.Equal(t, fmt.Sprintf(around, "{{file_path}}"), draft(t, fmt.Sprintf(around, path)).Template, path)
		}
	}
	for request, want := range map[string]string{
		"Compare https://a.com/x,https://b.com/y's text": "Compare {{url}},{{url_1}}'s text",
		`Move C:\Temp to src\a.cs`:                       "Move {{file_path}} to {{file_path_1}}",
		"Map a/b.txt=c/d.txt in src/a.go's table":        "Map {{file_path}}={{file_path_1}} in {{file_path_2}}'s table",
		"Then test/debug and build/deploy f(x).y":        "Then test/debug and build/deploy f(x).y",
	} {
		assert.Equal(t, want, draft(t, request).Template)
	}
}

func TestInjectedMemoryIsNotPartOfTheRequest(t *testing.T) {
	const brief = "<memory_brief>\n### Open Loops\n- Pay \"Bob\"\n</memory_brief>\n\n"
	for _, parts := range [][]llm.Part{{{Text: brief + "Read /tmp/a.txt"}}, {{Text: brief}, {Text: "Read /tmp/a.txt"}}} {
		d, err := extract.From([]llm.Message{{Role: llm.RoleUser, Parts: parts}}, extract.Options{})
		require.NoError(t, err)
		assert.Equal(t, "Read {{file_path}}", d.Template)
		assert.Equal(t, "Read /tmp/a.txt", d.Title)
	}
}

func TestProseIsNoPath(t *testing.T) {
	for word := range strings.SplitSeq(`and/or|and/or.Then|and/ or|a /or/ b|/and/or|either/or/|yes/no/|yes/ no|read/write/|a.m./p.m.|U.S./U.K.|i.e./e.g.|Ph.D/M.Sc|km/h.It|`+
		`public/private|internal/external|src/dst|bin/hex|docs/tests|test/dev/prod|build/test/deploy|ASP.NET/VB.NET|Angular/Backbone.js|$USD/EUR`, "|") {
		request := "Use " + word + " now"
		assert.Equal(t, request, draft(t, request).Template)
	}
	for word := range strings.SplitSeq(`public/img|internal/auth|src/lib|docs/|out/|input/output.txt|./and/or|a/b.R|photos/IMG_1.HEIC|ui/Main.Designer|$HOME/notes|$ROOT/BUILD/a|../../a.odd`, "|") {
		assert.Equal(t, "Use {{file_path}} now", draft(t, "Use "+word+" now").Template, word)
	}
}

func TestSmallTalkIsNoRequest(t *testing.T) {
	from := func(said ...string) (extract.Draft, error) {
		var messages []llm.Message
		for _, text := range said {
			messages = append(messages, llm.User(text), llm.Assistant("Yes?"))
		}
		return extract.From(messages, extract.Options{})
	}
	for _, talk := range []string{"hi", "Hello there!", "hey 👋", "👋", "Good morning, how are you?", "Hi! Can you help me with something?", "I’ve got a quick question", "ok, thanks", "Hola", "你好！"} {
		d, err := from(talk, "are you there?", "Lint a.go", "Now b.go")
		require.NoError(t, err)
		assert.Equal(t, "Lint a.go", d.Title, talk)
		_, err = from(talk)
		assert.ErrorContains(t, err, "only small talk", talk)
	}
	for _, request := range []string{"Hi, deploy", "Help me write a poem", "history", "Hello world", "test", "2+2"} {
		d, err := from(request, "Lint a.go")
		require.NoError(t, err)
		assert.Equal(t, request, d.Template)
	}
}

func TestExamplesGiveTheRequestBack(t *testing.T) {
	pieces := strings.Split(`{|}|{{|}}|{{url}}|{{"{{"}}|"|'|“|”|`+"`|\n|\r\n| | |\x00|"+`.|/|\|~/|C:\|https://|a.b|x|main.go|src/|(|)|配|é|🙂|www.|:|<|%|*|_|[x]|{a}|...|=|,`, "|")
	rng := rand.New(rand.NewPCG(7, 8))
	for range 1500 {
		request := "Do"
		for range rng.IntN(25) {
			request += pieces[rng.IntN(len(pieces))]
		}
		draft(t, request)
	}
	var many strings.Builder
	for i := range 500 {
		fmt.Fprintf(&many, "/tmp/%d.txt ", i)
	}
	assert.Equal(t, 100, strings.Count(draft(t, many.String()).Template, "{{"))
}

func TestTitles(t *testing.T) {
	pad := strings.Repeat("配", 56)
	for request, want := range map[string]string{
		"\n  Short\tone \r\nMore": "Short one",
		pad + "abcd":              pad + "abcd",
		pad + "abcde":             pad + "a...",
		pad + "e\u0301 and more":  pad + "...",
		pad + "👩‍👩‍👧 and more":    pad + "...",
		pad + "🇳🇴🇸🇪 and more":     pad + "...",
	} {
		assert.Equal(t, want, draft(t, request).Title)
	}
}

func TestGrantsAreTheCallsThatSucceeded(t *testing.T) {
	messages := []llm.Message{llm.Assistant("Hello."), llm.User(" "), llm.User("Tidy up.")}
	for _, c := range [][3]string{
		{"read_file", `{"path":"/work/docs/[a].md"}`, "Text about an error."},
		{"read_file", `{"path":"/etc/passwd"}`, "root"},
		{"shell", `{"command":"git log -3 | grep 'a b'"}`, `{"exitCode":0}`},
		{"shell", `{"command":"make"}`, `{"exitCode":2}`},
		{"shell", `{"command":"sudo rm -rf /"}`, `{"exitCode":0}`},
		{"write_file", `{"path":"a"}`, "Error: permission denied"},
		{"write_file", `{"path":"b"}`, "The user doesn't want to proceed with this tool use."},
		{"weather", `{}`, "Rain."},
		{"foreign", `{"path":"x"}`, "Done."},
		{"*", `{}`, "Done."},
	} {
		messages = append(messages,
			llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Call: &llm.ToolCall{ID: "same", Name: c[0], Input: json.RawMessage(c[1])}}}},
			llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Result: &llm.ToolResult{CallID: "same", Content: c[2]}}}})
	}
	d, err := extract.From(messages, extract.Options{Dir: "/work", Tools: []tool.Spec{
		{Name: "read_file", Touches: tool.Touches{Reads: []string{"path"}}}, {Name: "write_file", Touches: tool.Touches{Writes: []string{"path"}}},
		{Name: "shell", Touches: tool.Touches{Command: "command"}}, {Name: "weather"},
	}})
	require.NoError(t, err)
	assert.Equal(t, "Tidy up.", d.Template)
	assert.Equal(t, []string{"read_file", "shell", "weather", "foreign"}, d.RequiredTools)
	assert.Equal(t, []string{`read_file(./docs/\[a\].md)`, "shell(git log -3)", "shell(grep 'a b')", "weather"}, d.Allow)

	_, err = extract.From(messages[:2], extract.Options{})
	assert.ErrorContains(t, err, "no text from the user")
}

func TestCandidates(t *testing.T) {
	ctx, stores := t.Context(), inmem.New()
	tasks, err := task.New(task.Config{Stores: stores.Task})
	require.NoError(t, err)
	s, err := extract.New(extract.Config{Store: stores.Candidates, Tasks: tasks})
	require.NoError(t, err)
	record := func(conversation, request string) extract.Candidate {
		c, err := s.Record(ctx, conversation, draft(t, request))
		require.NoError(t, err)
		return c
	}
	first := record("c1", "Lint a.go")
	assert.Equal(t, first, record("c1", "Lint a.go"), "the same conversation adds no confidence")
	assert.Greater(t, record("c2", "Lint src/b.py").Confidence, first.Confidence)
	_, err = s.Dismiss(ctx, record("c3", "Something else").ID)
	require.NoError(t, err)
	assert.Equal(t, extract.Dismissed, record("c4", "Something else").Status)

	var wg sync.WaitGroup
	var promoted atomic.Int64
	for range 8 {
		wg.Go(func() {
			if _, err := s.Promote(ctx, first.ID, nil); err == nil {
				promoted.Add(1)
			} else {
				assert.ErrorIs(t, err, store.ErrConflict)
			}
		})
	}
	wg.Wait()
	made, err := tasks.List(ctx, task.Query{})
	require.NoError(t, err)
	require.Len(t, made.Items, 1)
	assert.EqualValues(t, 1, promoted.Load())
	assert.Equal(t, "c1", made.Items[0].ConversationID)
	left, err := s.List(ctx, extract.Query{})
	require.NoError(t, err)
	assert.Empty(t, left.Items)
	_, err = s.Dismiss(ctx, first.ID)
	assert.ErrorIs(t, err, store.ErrConflict)
}

func ExampleFrom() {
	messages, err := llm.ParseMessages([]byte(`[{"role": "user", "content": "Summarize https://example.com/news into ~/notes/today.md."}]`))
	if err != nil {
		log.Fatal(err)
	}
	d, err := extract.From(messages, extract.Options{})
	fmt.Println(d.Template, err)
	// Output: Summarize {{url}} into {{file_path}}. <nil>
}
