package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/steward/steward"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/storage/sqlite"
)

func benchRoutines(b *bench) {
	var reloads []func()
	var written int64
	for _, n := range []int{1000, 100} {
		dir := b.writeRoutines(n)
		root, db := must(os.OpenRoot(dir)), must(sqlite.Open(b.ctx, dir+".db"))
		defer root.Close()
		defer db.Close()
		s := must(steward.New(steward.Config{Stores: db.Stores(), Routine: routine.Config{Workspaces: []routine.Workspace{{Dir: dir, FS: root.FS()}}}}))
		reload := func() {
			if report := must(s.Routines.Reload(b.ctx)); len(report.Registered) != n {
				panic(report.Errors)
			}
		}
		reload()
		// Every commit lengthens the write-ahead log or starts it anew, which changes its time.
		logTime := func() int64 { return must(os.Stat(dir + ".db-wal")).ModTime().UnixNano() }
		before := logTime()
		reloads = append(reloads, func() {
			if reload(); logTime() != before {
				written++
			}
		})
	}
	t := compare(15, 2, reloads...)
	b.atMost("Reloading 1,000 unchanged routines, to 100", t[0], t[1], 12)
	b.report("Such reloads that wrote to the database", fmt.Sprint(written), "0", written == 0)
}

// writeRoutines returns a workspace with n routines, none of which is due soon.
func (b *bench) writeRoutines(n int) string {
	dir := b.path(fmt.Sprint("routines", n))
	for i := range n {
		folder := filepath.Join(dir, ".routines", fmt.Sprint("r", i))
		check(os.MkdirAll(folder, 0o700))
		check(os.WriteFile(filepath.Join(folder, "ROUTINE.md"), fmt.Appendf(nil,
			"---\nschema: routine/v1\nid: r%d\ndescription: One of many.\nschedule: {kind: cron, cron: '%d 4 29 2 *'}\ntarget: {tool: list_dir}\n---\n", i, i%60), 0o600))
	}
	return dir
}
