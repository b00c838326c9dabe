package secret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/internal/secret"
)

const key = "huntertwohuntertwo2222"

func TestBothKnowTheCommonForms(t *testing.T) {
	for _, line := range []string{
		"API_TOKEN=" + key + " make", "make DB_PASSWORD='a " + key + "'", "MYSQL_PWD=" + key, "x --password " + key, "x --api-key=" + key, "x -u me:" + key,
		`x -H "Authorization: Basic ` + key[:18] + `"`, "x -H 'Authorization: Bearer " + key + "'", "x -H 'X-Api-Key: " + key + "'",
		"https://me:" + key + "@example.com", "https://" + key + "@example.com/a.git", "https://example.com?key=" + key,
		"sk-" + key, "a:ghp_" + key, "npm_" + key, `{"client_secret":"` + key + `"}`, "-----BEGIN RSA PRIVATE KEY----- " + key,
	} {
		assert.NotContains(t, secret.Redact(line), "hunter")
		assert.NotContains(t, secret.RedactProse(line), "hunter")
	}
}

func TestOnlyProseIsGuessedAt(t *testing.T) {
	for line, want := range map[string]string{
		"The password is " + key + ".":           "The password is [redacted].",
		"git show 3d78036dcac289d6c1d54934708ac": "git show [redacted]",
		"See `https://example.com/?page=2`":      "See `https://example.com/?[redacted]`",
	} {
		assert.Equal(t, line, secret.Redact(line))
		assert.Equal(t, want, secret.RedactProse(line))
	}
}

func TestProseKeepsItsMeaning(t *testing.T) {
	for line, want := range map[string]string{
		"Credentials: never commit them":        "Credentials: never commit them",
		"Authorization: every route must check": "Authorization: every route must check",
		"Set npm_config_registry_mirror first":  "Set npm_config_registry_mirror first",
		"Set `TOKEN=ghp_" + key + "` first":     "Set `TOKEN=[redacted]` first",
		`Send {"token": "` + key + `"} first`:   `Send {"token": "[redacted]"} first`,
	} {
		assert.Equal(t, want, secret.RedactProse(line))
	}
}
