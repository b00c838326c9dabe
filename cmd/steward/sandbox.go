package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/steward/steward/adapter/sandbox"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/task"
)

const vaultPrefix = "STEWARD_VAULT_"

func (a *app) sandboxConfig(log *slog.Logger) sandbox.Config {
	return sandbox.Config{Mechanism: a.Sandbox, Logger: log}
}

// environmentVault holds each STEWARD_VAULT_NAME as the secret NAME.
func environmentVault() *permission.Vault {
	values := map[string]string{}
	for _, entry := range os.Environ() {
		variable, value, _ := strings.Cut(entry, "=")
		if name, ok := strings.CutPrefix(variable, vaultPrefix); ok {
			values[name] = value
		}
	}
	return permission.NewVault(values, func(_ context.Context, _, name string) (string, error) {
		return "", fmt.Errorf("%s%s is not set", vaultPrefix, name)
	})
}

// consents lists all that storing a task accepts.
func consents(t task.Task) (lines []string) {
	lines = append(lines, t.Allow...)
	for _, name := range t.Secrets {
		lines = append(lines, "the secret "+name)
	}
	for _, path := range t.Sandbox.Write {
		lines = append(lines, "commands may write "+path)
	}
	for _, path := range t.Sandbox.Read {
		lines = append(lines, "commands may read "+path)
	}
	return lines
}
