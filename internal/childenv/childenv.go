// Package childenv gives the environment of the child processes that inherit the host's.
package childenv

import (
	"os"
	"runtime"
	"slices"
	"strings"
)

// Without returns this process's environment less the named variables, and less
// those that open Steward's database, where a child could answer its own approvals.
func Without(names ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
		}
		return slices.Contains(names, name) || name == "PGPASSWORD" || name == "PGSSLPASSWORD" ||
			name == "STEWARD_DB" && strings.Contains(value, "://") // A file's path is no secret.
	})
}
