//go:build unix && !darwin

package local

import (
	"os"
	"strconv"
)

// processes lists the ids of the running processes, as far as they can be seen.
func processes() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
