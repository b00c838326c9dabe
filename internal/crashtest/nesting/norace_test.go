//go:build !race

package nesting

const stride = 1
