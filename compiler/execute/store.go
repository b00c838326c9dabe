// Package execute carries a plan out.
package execute

// Stores is the storage that executions need.
type Stores struct{}
