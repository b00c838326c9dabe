// Package modelname reads the key "model" of tasks, routines and workflows.
package modelname

import (
	"slices"
	"strings"
	"unicode"

	"github.com/steward/steward/internal/field"
	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/port/invalid"
)

const maxNames = 8

// Unqualified is the warning for a value of which [Qualified] returns nothing.
const Unqualified = `names no provider, so the host's model is asked: write it as "anthropic/NAME" or "openai/NAME"`

// Read returns one name or a list, which may also be written with commas.
func Read(v yamldoc.Value) []string {
	if v.Kind() != jsontree.String {
		return v.Strings()
	}
	return Split(v.Text())
}

// Split returns the names between commas.
func Split(text string) (names []string) {
	for name := range strings.SplitSeq(text, ",") {
		names = append(names, strings.TrimSpace(name))
	}
	return names
}

// Qualified is [Read] for a format that other programs read too, and in which a
// bare name such as "opus" is theirs. It returns nothing unless each name has a provider.
func Qualified(v yamldoc.Value) []string {
	if v.Kind() != jsontree.String && v.Kind() != jsontree.Array {
		return nil
	}
	names := Read(v)
	if slices.ContainsFunc(names, func(name string) bool { return !strings.Contains(name, "/") }) {
		return nil
	}
	v.Merge(Check(names))
	return names
}

// Check returns an [*invalid.Error] for a list that cannot be of models.
func Check(names []string) error {
	if len(names) > maxNames {
		return invalid.Field("", "names more than the limit of %d models", maxNames)
	}
	for _, name := range names {
		if name == "" || strings.ContainsFunc(name, unicode.IsSpace) || field.Name(name) != nil {
			return invalid.Field("", `%.80q is no model's name: write one such as "anthropic/claude-sonnet-5-6", or a list of them`, name)
		}
	}
	return nil
}
