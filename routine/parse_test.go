package routine_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
)

func TestPublishedRoutines(t *testing.T) {
	table, err := os.ReadFile(fixture.Shared(t, "data/routines/expected.tsv"))
	require.NoError(t, err)
	count := 0
	for line := range strings.Lines(string(table)) {
		if row := strings.Split(line, "\t"); strings.HasSuffix(row[0], "ROUTINE.md") {
			data, err := os.ReadFile(fixture.Shared(t, "data/routines/"+row[0]))
			require.NoError(t, err)
			_, _, err = routine.Parse(row[0], data)
			assert.Equal(t, row[1] == "valid", err == nil, "%s: %v", row[0], err)
			count++
		}
	}
	assert.Equal(t, 18, count)
}

func TestParse(t *testing.T) {
	text := manifest(`"@acme/nightly"`, `schedule: {kind: interval, every: 2d, from: 2026-01-01T00:00:00Z, jitter_seconds: 5}
target: {workflow: ./WORKFLOW.md, inputs: {z: 1, a: "${{ nope }}"}}
retry: {max_attempts: 3, initial_ms: 0, on: [timeout]}
history: {retain_runs: 0}
fires_events: [a.completed, a.noticed]
metadata: {other: 1, steward: {overlap: queue, timeout: 90s, unattended: wait, catchup: all}}
`)
	r, warnings, err := routine.Parse("R.md", []byte(text))
	require.NoError(t, err)
	assert.Equal(t, routine.Schedule{
		Kind: "interval", CatchUp: scheduler.CatchUpAll,
		When: scheduler.When{Every: 48 * time.Hour, From: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Jitter: 5 * time.Second},
	}, r.Schedule)
	assert.Equal(t, &routine.WorkflowRef{File: "./WORKFLOW.md"}, r.Target.Workflow)
	assert.Equal(t, scheduler.Retry{Attempts: 3, Backoff: scheduler.Exponential, Initial: time.Millisecond, Max: time.Hour}, r.Retry)
	assert.Equal(t, `["1.0.0",true,{"failed":30,"others":1},"queue",90000000000,"wait"]`, asJSON(t, r.Version, r.Enabled, r.History, r.Overlap, r.Timeout, r.Unattended))
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0].String(), "R.md:6: target.inputs.a: ${{ nope }} is passed on as text")
	assert.Contains(t, warnings[1].String(), `R.md:9: fires_events[1]: "a.noticed" is never emitted`)

	saved, _, err := routine.Parse("R.md", []byte("\ufeff\r\n"+strings.ReplaceAll(text, "\n", " \r\n")))
	require.NoError(t, err)
	assert.Equal(t, r, saved)
}

func TestParseRefuses(t *testing.T) {
	for rest, want := range map[string]string{
		"schedule: {kind: cron, cron: '0 0 * * * *'}\n" + ping:                ":5: schedule.cron: ",
		"schedule: {kind: cron, cron: '0 0 * * *', timezone: EST}\n" + ping:   `:5: schedule.timezone: "EST"`,
		"schedule: {kind: interval, every: 0s}\n" + ping:                      ":5: schedule.every: must be a duration",
		"schedule: {kind: interval, every: 1h, catchup: one}\n" + ping:        ":5: schedule.catchup: ",
		"schedule: {kind: calendar, rrule: sometimes}\n" + ping:               ":5: schedule.rrule: ",
		"schedule: {kind: event}\n" + ping:                                    ":5: schedule.on: ",
		manual + "target: {tool: a, action: b}\n":                             ":6: target: must have exactly one of",
		manual + "target: {agent: {prompt: 'Use ${{ vault.KEY }}'}}\n":        ":6: target.agent.prompt: ${{ vault.KEY }} would be stored",
		manual + "target: {agent: {prompt: Go, cwd: ../x}}\n":                 ":6: target.agent.cwd: must lie inside",
		manual + "target: {tool: a, inputs: {x: '${{ event.y }}'}}\n":         ":6: target.inputs.x: ${{ event.y }} needs",
		manual + ping + "enabeld: true\n":                                     `"enabled"`,
		manual + ping + "enabled: maybe\n":                                    ":7: enabled: ",
		manual + ping + "version: 1.0\n":                                      ":7: version: ",
		manual + ping + "retry: {max_attempts: 11}\n":                         ":7: retry.max_attempts: must be from 1 to 10",
		manual + ping + "fires_events: [task_run_completed]\n":                ":7: fires_events[0]: ",
		manual + ping + "metadata: {steward: {allow: [shell]}}\n":             ":7: metadata.steward.allow: ",
		manual + ping + "metadata: {steward: {overlap: queue, timeout: 5}}\n": ":7: metadata.steward.timeout: ",
	} {
		_, _, err := routine.Parse("R.md", []byte(manifest("test", rest)))
		var bad *invalid.Error
		require.ErrorAs(t, err, &bad, rest)
		assert.Len(t, bad.Problems, 1, rest)
		assert.ErrorContains(t, err, want)
	}
	for _, id := range []string{"a/../../b", "a//b", "a/", "x", "Upper"} {
		_, _, err := routine.Parse("R.md", []byte(manifest(id, manual+ping)))
		assert.ErrorContains(t, err, "R.md:3: id: ", id)
	}
	bomb := "metadata:\n  k0: &k0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("  k%d: &k%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*k%d, ", i), 9))
	}
	_, _, err := routine.Parse("R.md", []byte(manifest("test", manual+ping+bomb)))
	assert.ErrorContains(t, err, "limit")
}

func FuzzParse(f *testing.F) {
	f.Add(manifest("test", hourly+ping+"fires_events: [a, b.failed]\nidentity: {ref: x}\n"))
	f.Add(manifest("test", "schedule: {kind: event, on: x, filter: {a: [1]}}\ntarget: {agent: {prompt: '${{ event.a }}', model: m}}\n"))
	f.Add(manifest("test", "schedule: {kind: calendar, rrule: FREQ=DAILY;BYHOUR=9}\ntarget: {workflow: {inline: {}}}\nretry: {on: [x]}\n"))
	f.Fuzz(func(t *testing.T, text string) {
		r, _, err := routine.Parse("R.md", []byte(text))
		if err != nil {
			require.ErrorAs(t, err, new(*invalid.Error))
			return
		}
		// What parses must be something that the scheduler takes.
		require.NoError(t, scheduler.Definition{ID: r.ID, Job: scheduler.Job{Kind: "k"}, When: r.Schedule.When, Retry: r.Retry, Overlap: r.Overlap}.Validate())
	})
}

func ExampleParse() {
	r, warnings, err := routine.Parse("ROUTINE.md", []byte(`---
schema: routine/v1
id: tidy
description: Remove merged worktrees.
schedule: {kind: cron, cron: "0 4 * * *", timezone: Europe/Oslo}
target: {tool: worktree_gc, inputs: {apply: true}}
---`))
	fmt.Println(r.Principal(), "runs", r.Target, "at", r.Schedule, warnings, err)
	// Output: routine:tidy runs tool worktree_gc at 0 4 * * * in Europe/Oslo [] <nil>
}

func TestARoutineAsPeopleWriteIt(t *testing.T) {
	r, _, err := routine.Parse("R.md", []byte(manifest("rr", "schedule: {kind: Interval, every: 1d 12h, from: 2026-01-31}\nenabled: no\n"+ping)))
	require.NoError(t, err)
	assert.False(t, r.Enabled)
	assert.Equal(t, scheduler.When{Every: 36 * time.Hour, From: time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)}, r.Schedule.When)

	for _, cron := range []string{"*/5 * * * *", "* * * * *", "@daily"} {
		_, _, err = routine.Parse("R.md", []byte(manifest("rr", "schedule:\n  kind: cron\n  cron: "+cron+"\n"+ping)))
		assert.ErrorContains(t, err, "R.md:7:")
		assert.ErrorContains(t, err, "put quotes round the value")
	}
}
