package invalid_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/port/invalid"
)

func Example() {
	var problems invalid.Error
	problems.Add("title", "is required")
	problems.Merge("inputs", invalid.Field("count", "must be at least %d", 1))
	err := fmt.Errorf("create task: %w", problems.Err())

	if bad, ok := errors.AsType[*invalid.Error](err); ok {
		for _, p := range bad.Problems {
			fmt.Println(p.Field, p.Message)
		}
	}
	// Output:
	// title is required
	// inputs.count must be at least 1
}

func TestProblemString(t *testing.T) {
	for want, p := range map[string]invalid.Problem{
		"a.md:3: id: m": {File: "a.md", Line: 3, Field: "id", Message: "m"},
		"a.md: m":       {File: "a.md", Message: "m"},
		"line 3: m":     {Line: 3, Message: "m"},
		"m":             {Message: "m"},
	} {
		assert.Equal(t, want, p.String())
	}
}

func TestMerge(t *testing.T) {
	var e invalid.Error
	e.Merge("a", nil)
	assert.NoError(t, e.Err())

	inner := invalid.Field("b", "member")
	e.Merge("a", fmt.Errorf("wrapped: %w", inner))
	e.Merge("", inner)
	e.Merge("a", invalid.Field("[0]", "item"))
	e.Merge("a", invalid.Field("", "whole"))
	e.Merge("a", errors.New("100% plain"))
	assert.EqualError(t, e.Err(), "a.b: member\nb: member\na[0]: item\na: whole\na: 100% plain")
	assert.EqualError(t, inner, "b: member")
}
