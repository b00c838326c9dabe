package js_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/js"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/routine/workflow"
)

type files map[string]string

func (f files) read(name string) (string, error) {
	if text, ok := f[name]; ok {
		return text, nil
	}
	return "", fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}

func ExampleLoader() {
	entry := files{
		"entry.mjs":    `import { twice } from "./lib/math.mjs"; export default { compute: async () => twice(await 21) }`,
		"lib/math.mjs": `import { two } from "../two.mjs"; export const twice = n => n * two`,
		"two.mjs":      `export const two = await Promise.resolve(2)`,
	}
	m, err := js.Loader{}.Load(context.Background(), workflow.Entry{Name: "entry.mjs", Read: entry.read})
	if err != nil {
		panic(err)
	}
	out, err := m.Call(context.Background(), `["compute"]`, workflow.Scope{})
	fmt.Println(string(m.Definition()), string(out), err)
	// Output: {"compute":{"$function":"[\"compute\"]"}} 42 <nil>
}

func TestBadModules(t *testing.T) {
	for text, want := range map[string]string{
		`export const a = 1`:                      "no default export",
		`export default {`:                        "entry.mjs",
		`import fs from "node:fs"`:                `cannot import "node:fs"`,
		`import "./gone.mjs"`:                     "gone.mjs: file does not exist",
		`import "./types.ts"`:                     "not a JavaScript module",
		`throw new Error("broken")`:               "broken",
		`await new Promise(() => {})`:             "never settles",
		`const f = () => f(); f()`:                "limit of 2000",
		`const a = {}; a.a = a; export default a`: "circular",
		strings.Repeat("(", 99999):                "Maximum nesting depth",
		strings.Repeat(" ", 1<<20):                "limit of 256 KiB",
	} {
		_, err := js.Loader{}.Load(t.Context(), workflow.Entry{Name: "entry.mjs", Read: files{"entry.mjs": text}.read})
		assert.ErrorContains(t, err, want)
	}
}

func TestCallsAreConfined(t *testing.T) {
	m, err := js.Loader{}.Load(t.Context(), workflow.Entry{Name: "e.mjs", Read: files{"e.mjs": `let n = 0
		export default { f: () => [++n, typeof fetch, typeof process, typeof require, typeof setTimeout] }
		//# sourceMappingURL=missing.map`}.read})

	require.NoError(t, err)
	for range 2 {
		out, err := m.Call(t.Context(), `["f"]`, workflow.Scope{})
		require.NoError(t, err)
		assert.JSONEq(t, `[1,"undefined","undefined","undefined","undefined"]`, string(out))
	}
}

func TestTimeLimit(t *testing.T) {
	clock := porttest.NewClock(time.Now())
	go func() {
		clock.AwaitTimers(1)
		clock.Advance(time.Second)
	}()
	_, err := js.Loader{Timeout: time.Second, Clock: clock}.Load(t.Context(), workflow.Entry{Name: "e.mjs", Read: files{"e.mjs": "for (;;) {}"}.read})
	assert.ErrorContains(t, err, "limit of 1s")
}

func TestMemoryIsLimited(t *testing.T) {
	load := func(text string) error {
		_, err := js.Loader{Memory: 32 << 20, Timeout: time.Minute}.Load(t.Context(), workflow.Entry{Name: "entry.mjs", Read: files{"entry.mjs": text}.read})
		return err
	}
	for _, text := range []string{
		`const all = []; for (;;) all.push("x".repeat(1 << 16))`,
		`const all = []; for (;;) try { all.push(new Array(1 << 12).fill(1)) } catch {}`,
		`"x".repeat(2 ** 40)`,
		`new Array(2 ** 31).fill(0)`,
		`new Float64Array(2 ** 33)`,
	} {
		assert.ErrorContains(t, load(text), "more memory than the limit of 32 MiB", text)
	}
	assert.Error(t, load(`let s = "x"; for (;;) s += s`))
	assert.NoError(t, load(`for (let i = 0; i < 2000; i++) "x".repeat(1 << 16); export default new Uint8Array([1, 2]).join()`), "garbage is no fault")
}
