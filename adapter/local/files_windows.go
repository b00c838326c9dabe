package local

import (
	"io/fs"
	"os"
)

const noBlock = 0 // Pipes do not live in directories here.

// keepOwner does nothing: a new file takes its access list from its directory.
func keepOwner(*os.File, fs.FileInfo) {}
