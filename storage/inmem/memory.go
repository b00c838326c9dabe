package inmem

import "github.com/steward/steward/memory"

func (d *db) memoryStores() memory.Stores { return memory.Stores{} }
