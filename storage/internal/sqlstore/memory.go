package sqlstore

import "github.com/steward/steward/memory"

func (db *DB) memoryStores() memory.Stores { return memory.Stores{} }
