package durable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Stored work would be stranded if the kinds changed.
func TestTheKindsOfAGroup(t *testing.T) {
	assert.Equal(t, []string{"run"}, Groups{}.Kinds("run"))
	assert.Equal(t, []string{"run", "run@fbae041b02c41ed0"}, Groups{Named: "site"}.Kinds("run"))
}
