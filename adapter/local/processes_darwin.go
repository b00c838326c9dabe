package local

import "golang.org/x/sys/unix"

// processes lists the ids of the running processes, as far as they can be seen.
func processes() []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(all))
	for i := range all {
		pids[i] = int(all[i].Proc.P_pid)
	}
	return pids
}
