package sqlstore

import "github.com/steward/steward/routine/workflow"

func (db *DB) workflowStores() workflow.Stores { return workflow.Stores{} }
