// Package childenv gives the environment of the child processes that inherit the host's.
package childenv

import (
	"os"
	"runtime"
	"slices"
	"strings"
)

// Without returns this process's environment less the named variables, and less
// Steward's secrets: the vault, and the keys to the database and the HTTP API,
// with which a child could answer its own approvals.
func Without(names ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
		}
		return slices.Contains(names, name) || name == "PGPASSWORD" || name == "PGSSLPASSWORD" ||
			name == "STEWARD_TOKEN" || strings.HasPrefix(name, "STEWARD_VAULT_") ||
			name == "STEWARD_DB" && strings.Contains(value, "://") // A file's path is no secret.
	})
}
