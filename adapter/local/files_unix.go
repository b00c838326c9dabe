//go:build unix

package local

import (
	"io/fs"
	"os"
	"syscall"
)

// noBlock keeps an open from hanging if a pipe has just taken a file's place.
const noBlock = syscall.O_NONBLOCK

// keepOwner gives f the owner and group of old, as far as this user may.
func keepOwner(f *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok && f.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = f.Chown(-1, int(stat.Gid))
	}
}
