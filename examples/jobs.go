// Package examples holds the example jobs that "steward init" can set up. The programs are in the folders below it.
package examples

import "embed"

// Jobs has the task files.
//
//go:embed digest/releases.md nightly/check.md
var Jobs embed.FS
