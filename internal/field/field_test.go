package field_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/internal/field"
)

func TestName(t *testing.T) {
	longest := strings.Repeat("é", field.MaxNameBytes/2)
	assert.NoError(t, field.Name(""))
	assert.NoError(t, field.Name(longest))
	assert.ErrorContains(t, field.Name(longest+"x"), "limit of 512 bytes")
	assert.ErrorContains(t, field.Name("a\x00"), "control character")
	assert.ErrorContains(t, field.Name("a\xff"), "UTF-8")
}

func TestOneOf(t *testing.T) {
	assert.NoError(t, field.OneOf("status", "shut", "open", "ajar", "shut"))
	assert.EqualError(t, field.OneOf("status", "Open", "open", "ajar", "shut"), `status: is "Open": use open, ajar or shut; did you mean "open"?`)
}
