// Package storage gathers the store ports in one value, for hosts that wire
// everything. The implementations are below it: sqlite is the default, inmem
// needs no cgo and keeps nothing, and storagetest is the contract that they,
// and any other, must pass.
package storage

import (
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/memory"
	"github.com/steward/steward/notify"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/routine"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/spend"
	"github.com/steward/steward/task"
	"github.com/steward/steward/task/extract"
	"github.com/steward/steward/task/ledger"
)

// Stores holds the ports of one database. Each field is what the package of
// that name takes in its Config.
type Stores struct {
	Events     event.Log
	Work       work.Queue
	Task       task.Stores
	Permission permission.Stores
	Ledger     ledger.Store // It shares no transaction with the others, so storage/file can stand in.
	Candidates extract.Store
	Scheduler  scheduler.Stores
	Memory     memory.Stores
	Execute    record.Stores
	Routine    routine.Stores
	Workflow   workflow.Stores
	Notify     notify.Stores // Without it, nothing can be delivered.
	Spend      spend.Store   // Nil means that no spending is recorded, and no budget can be set.

	Revoked Revoked      // Nil means that signing out of the web page holds only in the process where it is done.
	Owners  Owners       // Nil means that no owner can be erased.
	Health  store.Health // Nil means that the database is taken to be well while it answers.

	// Files lists the files that hold the stores, if any. The root package has
	// the guard rate a tool's write to them as high risk.
	Files []string
}
