package main

import (
	"encoding/xml"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/scheduler"
)

func TestInitAsksAgainAfterASlip(t *testing.T) {
	var shown strings.Builder
	typed := "openai/Llama\n\n0\n$3\nSlack\n\n9 am\n09:15\nAsia/Tokyo\n"
	choice, err := initCmd{}.interview(t.Context(), &interview{prompt: newPrompt(strings.NewReader(typed), &shown)}, modelFlags{}, false)
	require.NoError(t, err)
	assert.Equal(t, choices{
		job: "digest", channel: "slack", model: "openai/Llama", budget: 3, price: []float64{},
		when: scheduler.When{Cron: "15 9 * * *", Zone: "Asia/Tokyo"},
	}, choice)
	assert.Contains(t, shown.String(), "That is 0, which would allow no call.")

	_, err = initCmd{}.interview(t.Context(), &interview{prompt: newPrompt(strings.NewReader("\n"), &shown)}, modelFlags{}, false)
	assert.ErrorContains(t, err, "nothing was set up")
}

func TestTheServiceFilesAreWellFormed(t *testing.T) {
	plist, err := os.ReadFile("../../examples/service/steward.plist")
	require.NoError(t, err)
	require.NoError(t, xml.Unmarshal(plist, new(struct{})))

	if _, err := exec.LookPath("systemd-analyze"); err != nil && os.Getenv("STEWARD_TEST_STRICT") == "" {
		t.Skip("needs systemd-analyze")
	}
	out, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", "--man=no", "../../examples/service/steward.service").CombinedOutput()
	require.NoError(t, err, string(out))
	assert.NotContains(t, string(out), "steward.service")
}
