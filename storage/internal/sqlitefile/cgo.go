//go:build cgo

package sqlitefile

const haveCgo = true
