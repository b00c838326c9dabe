package local

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"strings"

	"github.com/steward/steward/internal/childenv"
)

// Run runs a line that the user gave with Bash, in a directory of the workspace,
// and returns its standard output. Unlike a tool's command, it passes no guard,
// is not sandboxed, and gets the host's environment, less PGPASSWORD, PGSSLPASSWORD, STEWARD_TOKEN,
// STEWARD_VAULT_* and a URL in STEWARD_DB. It fails unless the line exits with 0.
func (w *Workspace) Run(ctx context.Context, dir, line, input string) (string, error) {
	if err := checkCommand(line, nil); err != nil {
		return "", err
	}
	if _, err := w.locateDir(ctx, dir); err != nil {
		return "", err
	}
	bash, err := w.env.find(w.dir, "bash")
	if err != nil {
		return "", err
	}
	dir = anchor(w.dir, dir)
	// Inside a git hook, these would point the command's git at the user's own tree.
	env := childenv.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
	cmd := &exec.Cmd{Path: bash, Args: []string{"bash", "-c", "--", line}, Dir: dir, Env: append(env, "PWD="+dir)}
	out, err := w.run(ctx, job{cmd: cmd, keep: w.maxOutput}, input, math.MaxInt64) // Only ctx limits its time.
	if err != nil || out.ExitCode == 0 {
		return out.Stdout, err
	}
	reason := fmt.Sprintf("exit status %d", out.ExitCode)
	if out.Signal != nil {
		reason = "ended by " + *out.Signal
	}
	if stderr := strings.TrimSpace(out.Stderr); stderr != "" {
		reason += ": " + stderr
	}
	return out.Stdout, errors.New(reason)
}
