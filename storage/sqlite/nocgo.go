//go:build !cgo

package sqlite

const haveCgo = false
