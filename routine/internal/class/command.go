package class

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward/port/tool"
)

// OfCommand returns the failure that a tool's result reports, if that tool runs
// commands. Such a tool gives an exit code as a result, for a model to read.
func OfCommand(spec tool.Spec, content string) error {
	if spec.Touches.Command == "" && spec.Touches.Program == "" {
		return nil
	}
	var r struct {
		ExitCode       int
		TimedOut       bool
		Stdout, Stderr string
	}
	_ = json.Unmarshal([]byte(content), &r) // A host's own tool may report otherwise.
	if r.TimedOut {
		return Mark(Timeout, errors.New("the command timed out"))
	}
	if r.ExitCode == 0 {
		return nil
	}

	said := cmp.Or(strings.TrimSpace(r.Stderr), strings.TrimSpace(r.Stdout))
	tail := strings.ToValidUTF8(said[max(0, len(said)-500):], "")
	return Mark(Exit, errors.New(strings.TrimSuffix(fmt.Sprintf("the command exited with %d: %s", r.ExitCode, tail), ": ")))
}
