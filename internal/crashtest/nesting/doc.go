// Package nesting holds the proof that durable work survives a fault at any of
// its writes, however its kinds lie in each other. It has no other code.
package nesting
