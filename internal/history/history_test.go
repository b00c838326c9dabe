package history_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/history"
)

func read(r io.Reader) (lines []string) {
	for m := range history.Read(r, nil) {
		switch {
		case m.Err != nil:
			lines = append(lines, fmt.Sprint("line ", m.Line, ": ", m.Err))
		case m.Text != "":
			at := strings.TrimPrefix(m.At.In(time.UTC).Format(time.DateTime), "0001-01-01 00:00:00")
			lines = append(lines, strings.Join(strings.Fields(strings.Join([]string{m.ConversationID, m.ConversationTitle, m.ID, at, m.Role, m.Speaker, m.Text}, " ")), " "))
		}
	}
	return lines
}

// The files are model-written after the public descriptions of each format.
func TestExports(t *testing.T) {
	for file, want := range map[string][]string{
		"chatgpt.json": {
			"c1 Bread n2 2025-02-19 21:21:00 user Adapt recipes/rye.md to my oven. It tops out at 230.",
			"c1 Bread n7 2025-02-19 21:21:00 assistant Bake longer.",
			"c2 n2 2025-06-15 15:06:40 user Plan a walk round the lake.",
		},
		"claude.json": {"c1 Kiln m1 2025-01-02 10:00:01 user How hot for stoneware?", "c1 Kiln m2 2025-01-02 10:00:09 assistant About 1,250."},
		"session.jsonl": {
			"s1 u1 2025-04-02 09:00:00 user Why is src/cache.go slow?",
			"s1 u5 2025-04-02 09:00:05 assistant The eviction scan is quadratic.",
		},
	} {
		data, err := os.ReadFile("testdata/" + file)
		require.NoError(t, err)
		assert.Equal(t, want, read(iotest.OneByteReader(strings.NewReader(string(data)))), file)
	}
}

func TestOneMessageInItsUsualSpellings(t *testing.T) {
	for _, text := range []string{
		`{"conversation_id": "c", "role": "user", "speaker": "Ana", "content": "Tea", "created_at": "2023-06-11T08:00:00Z"}`,
		`[{"conversationId": "c", "role": "human", "name": "Ana", "text": "Tea", "timestamp": 1686470400000}]`,
		`{"session_id": "c", "author": {"role": "user", "name": "Ana"}, "message": "Tea", "date": "11 June 2023", "time": "8:00 AM"},`,
		`{"Chat ID": "c", "Role": "User", "From": "Ana", "content": [{"type": "image_url"}, {"type": "input_text", "text": "Tea"}], "posted_at": "2023-06-11 08:00"}`,
		"\n{\n \"id\": \"c\", \"created_at\": \"2023/06/11 08:00\",\n \"messages\": [\n{\"role\": \"user\", \"speaker\": \"Ana\", \"parts\": [{\"text\": \"Tea\"}]}]\n}",
		`{"conversations": [{"id": "c", "messages": [{"sender": "user", "speaker": "Ana", "content": {"parts": ["Tea"]}, "ts": "1686470400.000200"}]}]}`,
	} {
		assert.Equal(t, []string{"c 2023-06-11 08:00:00 user Ana Tea"}, read(strings.NewReader(text)), text)
	}
}

func TestBadInputIsNamedByItsLine(t *testing.T) {
	const good = `{"content": "x"}`
	for text, want := range map[string][]string{
		"{\"content\":\n" + good:                                 {"line 1: is not one whole JSON object", "x"},
		"[\n" + good + ",\n\n 7,\n" + good + "\n]":               {"x", "line 4: is not a JSON object", "x"},
		"[" + good + "]\n[" + good + "]":                         {"x", "x"},
		"[\n" + good + ",\n{\"content\": \"y":                    {"x", "line 3: the file ends in the middle"},
		"[\n" + good:                                             {"x", "line 2: the file ends in the middle"},
		"[\n" + good + "\n" + good + "]":                         {"x", "line 3: is not valid JSON, and nothing after it was read"},
		"[{\"content\": \"caf\xe9\"}]":                           {"line 1: is not text in a known encoding"},
		`{"content": "x", "timestamp": "soon"}`:                  {`line 1: timestamp: "soon" is not a time`},
		`{"id": "c", "messages": [` + good + `, {"role": "x"}]}`: {"c x", "line 1: entry 2 of its list: content: is required"},
		"```json\n[\n" + good + "\n]\n```":                       {"line 1: is not JSON: remove what stands before"},
		"// note\n" + good:                                       {"line 1: is not a JSON object", "x"},
		good + "\r" + good:                                       {"x", "x"},
		"PK\x03\x04":                                             {"line 1: is a zip archive"},
	} {
		got := read(strings.NewReader(text))
		require.Len(t, got, len(want), "%q gave %q", text, got)
		for i := range want {
			assert.True(t, strings.HasPrefix(got[i], want[i]), "%q gave %q", text, got[i])
		}
	}
}

func TestAListIsAStream(t *testing.T) {
	start := "[" + strings.Repeat(`{"content": "x"},`, 10_000)
	count := 0
	for m := range history.Read(io.MultiReader(strings.NewReader(start), iotest.ErrReader(errors.New("torn"))), nil) {
		if m.Err != nil {
			assert.ErrorIs(t, m.Err, history.ErrRead)
			assert.Equal(t, 10_000, count)
			return
		}
		count++
	}
	t.Error("the failure was not reported")
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"[]]", "[[", `{"mapping":{"a":{"parent":"a","message":{}}},"current_node":"a"}`, "{\n}}", `{"mapping":{}}`, `{"messages":[null]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		assert.LessOrEqual(t, len(read(strings.NewReader(text))), len(text))
	})
}
