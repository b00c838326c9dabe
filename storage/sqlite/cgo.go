//go:build cgo

package sqlite

const haveCgo = true
