package inmem

import "github.com/steward/steward/compiler/execute"

func (d *db) executeStores() execute.Stores { return execute.Stores{} }
