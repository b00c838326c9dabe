package sqlstore

import "github.com/steward/steward/compiler/execute"

func (db *DB) executeStores() execute.Stores { return execute.Stores{} }
