// Package memory remembers conversations, and recalls what matters to a new message.
package memory

// Stores is the storage that memory needs.
type Stores struct{}
