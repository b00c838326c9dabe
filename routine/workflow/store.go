// Package workflow runs WORKFLOW.md files durably.
package workflow

// Stores is the storage that workflows need.
type Stores struct{}
