package call

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/steward/steward/internal/schema"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/tool"
)

// CheckInput returns what a tool's schema is sure to refuse in an input. Nothing is
// said of the unknown keys, whose values come at run time; "*" means all of them.
func CheckInput(spec tool.Spec, input json.RawMessage, unknown []string) error {
	if len(spec.Schema) == 0 || slices.Contains(unknown, "*") {
		return nil
	}
	compiled, err := schema.Compile(spec.Schema)
	if err != nil {
		return nil //nolint:nilerr // It is another's schema, and its own server checks it.
	}

	var bad invalid.Error
	bad.Merge("", compiled.Validate(input))
	bad.Problems = slices.DeleteFunc(bad.Problems, func(p invalid.Problem) bool {
		key, _, _ := strings.Cut(strings.ReplaceAll(p.Field, "[", "."), ".")
		return slices.Contains(unknown, key) || key == "" && len(unknown) > 0
	})
	return bad.Err()
}
