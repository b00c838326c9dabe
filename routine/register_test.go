package routine_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/store"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/scheduler"
)

func TestEveryTimedKindFires(t *testing.T) {
	s := newSite(t)
	s.write("cron", hourly+"target: {tool: ping, inputs: {at: '${{ now }}', n: 9007199254740993}}\n")
	s.write("interval", "schedule: {kind: interval, every: 25m, from: 2026-03-02T00:10:00Z}\n"+ping+"metadata: {steward: {catchup: all}}\n")
	s.write("calendar", "schedule: {kind: calendar, rrule: FREQ=WEEKLY;BYDAY=MO;BYHOUR=2, timezone: Europe/Oslo}\n"+ping)
	s.write("manual", manual+ping)
	s.pass(0)
	s.pass(time.Hour)
	assert.ElementsMatch(t, []string{`{"at":"2026-03-02T01:00:00Z","n":9007199254740993}`, "{}", "{}", "{}", "{}"}, s.inputs())
}

func TestReload(t *testing.T) {
	s := newSite(t).write("aa", "schedule: {kind: interval, every: 1h}\n"+ping).write("bb", hourly+ping).write("cc", hourly+ping)
	s.write("off", hourly+ping+"enabled: false\n").write("ended", "schedule: {kind: calendar, rrule: FREQ=DAILY;UNTIL=20200101}\n"+ping)
	report := s.reload()
	assert.Equal(t, `[["aa","bb","cc"],["off"],[]]`, asJSON(t, report.Registered, report.Skipped, report.Removed))
	assert.Contains(t, report.Errors[0].String(), "ended")
	s.pass(time.Hour)
	before, err := s.List(t.Context())
	require.NoError(t, err)

	written := len(s.logged())
	s.clock.Advance(time.Minute)
	assert.Equal(t, report, s.restart().reload())
	assert.Len(t, s.logged(), written, "nothing was written")
	after, err := s.List(t.Context())
	require.NoError(t, err)
	assert.Equal(t, before, after)

	s.write("aa", "schedule: {kind: interval, evry: 1h}\n"+ping).write("bb", hourly+ping+"enabled: false\n")
	s.locked = ".routines/cc"
	report = s.reload()
	assert.Equal(t, `[[],["bb"],["aa"]]`, asJSON(t, report.Registered, report.Removed, report.Suspended))
	s.reload()
	assert.Len(t, s.logged(routine.EventSuspended), 1)
	s.pass(59 * time.Minute)
	assert.Len(t, s.tools.Calls(), 4, "only the one in the unreadable folder fires")
	assert.Len(t, s.fires(), 4, "all keep their history")

	s.locked = ""
	delete(s.files, ".routines/cc/ROUTINE.md")
	s.write("aa", "schedule: {kind: interval, every: 1h}\n"+ping).pass(0)
	s.pass(time.Hour)
	assert.Equal(t, "routine:aa", s.tools.Calls()[4].Principal, "changed files are noticed without a reload")
	assert.Len(t, s.fires(), 6)
}

func TestDuplicateIDsAreRefused(t *testing.T) {
	s := newSite(t).write("same", hourly+ping).write("other", hourly+ping)
	s.files[".routines/team/copy/routine.md"] = s.files[".routines/same/ROUTINE.md"]
	report := s.reload()
	assert.Equal(t, []string{"other"}, report.Registered)
	assert.Len(t, report.Errors, 2)
	_, err := s.Trigger(t.Context(), "", "same")
	assert.ErrorIs(t, err, store.ErrNotFound)
	assert.ErrorContains(t, err, "is also the id of")
}

func TestWorkspacesLeaveEachOtherAlone(t *testing.T) {
	s := newSite(t).write("same", hourly+ping)
	s.reload()
	first := s.cfg.Workspaces[0]
	s.cfg.Workspaces = []routine.Workspace{{Dir: "/other", FS: fstest.MapFS{".routines/x/ROUTINE.md": s.files[".routines/same/ROUTINE.md"]}}}
	assert.Empty(t, s.restart().reload().Removed)
	s.pass(time.Hour)
	require.Len(t, s.tools.Calls(), 1)
	assert.Equal(t, "/other", s.tools.Calls()[0].Dir)

	s.cfg.Workspaces = append(s.cfg.Workspaces, first)
	s.restart().pass(0)
	assert.Equal(t, "/work", s.tools.Calls()[1].Dir)
}

func TestEachFaultOfAWorkspaceIsNamed(t *testing.T) {
	cfg := newSite(t).cfg
	cfg.Workspaces = append(cfg.Workspaces, routine.Workspace{Dir: "."}, cfg.Workspaces[0])
	_, err := routine.New(cfg)
	assert.EqualError(t, err, `Workspaces[1].FS: is required
Workspaces[1].Dir: "." is not an absolute directory
Workspaces[2]: is called "/work", like an earlier one: give it a Name or Dir of its own`)
}

func TestLinksMayNotLeaveTheWorkspace(t *testing.T) {
	dir := t.TempDir()
	for _, id := range []string{"outside", "work/kept"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, id), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, id, "ROUTINE.md"), []byte(manifest(filepath.Base(id), hourly+ping)), 0o600))
	}
	require.NoError(t, os.Mkdir(filepath.Join(dir, "work/.routines"), 0o700))
	for name, target := range map[string]string{"in": "../kept", "out": "../../outside", "loop": "loop"} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, "work/.routines", name)))
	}
	root, err := os.OpenRoot(filepath.Join(dir, "work"))
	require.NoError(t, err)
	defer root.Close()
	s := newSite(t)
	s.cfg.Workspaces = []routine.Workspace{{Dir: root.Name(), FS: root.FS()}}
	report := s.restart().reload()
	assert.Equal(t, []string{"kept"}, report.Registered)
	require.Len(t, report.Errors, 2)
	assert.Contains(t, report.Errors[1].String(), "out: is a link that leaves the workspace")
}

func TestDisabledRoutineCanBeTriggeredAndWait(t *testing.T) {
	s := newSite(t).write("off", hourly+"target: {tool: launch, inputs: {at: '${{ now }}'}}\nenabled: false\nmetadata: {steward: {unattended: wait}}\n")
	assert.Equal(t, scheduler.Waiting, s.trigger("off").Status)
	s.restart().pass(2 * time.Hour)
	s.allowPending()
	s.pass(0)
	require.Len(t, s.fires(), 1)
	assert.Equal(t, `"launched"`, string(s.fires()[0].Output))
}

func TestListShowsWhatIsMissing(t *testing.T) {
	s := newSite(t).write("a-fine", hourly+ping).write("b-launch", hourly+"target: {tool: launch}\n").write("c-task", manual+"target: {tool: run_task, inputs: {task: other}}\n")
	s.write("d-gone", manual+"target: {tool: gone, inputs: {k: '${{ vault.K }}'}}\n").write("e-action", manual+"target: {action: x}\n")
	list, err := s.List(t.Context())
	require.NoError(t, err)
	assert.Equal(t, epoch.Add(time.Hour), list[0].NextAt)
	assert.Empty(t, list[0].Missing)
	assert.Equal(t, []string{"launch"}, list[1].Missing[0].Allow)
	assert.Equal(t, []string{"run_task(other)"}, list[2].Missing[0].Allow)
	assert.Regexp(t, `no vault.*no tool named \\"gone`, asJSON(t, list[3].Warnings))
	assert.Contains(t, list[4].Warnings[0].Message, "no actions")
	assert.Empty(t, s.logged(), "listing changes nothing")
}
