//go:build race

package nesting

// stride thins the table out, since the race detector makes it ten times as slow.
const stride = 11
