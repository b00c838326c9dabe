package childenv

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWithout(t *testing.T) {
	for _, name := range []string{"PGPASSWORD", "PGSSLPASSWORD", "STEWARD_TOKEN", "STEWARD_VAULT_KEY", "NAMED"} {
		t.Setenv(name, "hunter2")
	}
	t.Setenv("STEWARD_DB", "postgres://me:hunter2@127.0.0.1/db")
	for _, entry := range Without("NAMED") {
		assert.NotContains(t, entry, "hunter2")
	}
	t.Setenv("STEWARD_DB", "steward.db")
	assert.Subset(t, Without(), []string{"STEWARD_DB=steward.db", "NAMED=hunter2"})
}
