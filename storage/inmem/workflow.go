package inmem

import "github.com/steward/steward/routine/workflow"

func (d *db) workflowStores() workflow.Stores { return workflow.Stores{} }
