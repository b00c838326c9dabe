package execute

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/execute/record"
	"github.com/steward/steward/compiler/internal/glob"
	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/durable/call"
	"github.com/steward/steward/internal/worktree"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

const checkTimeout = 10 * time.Minute

// verify finds out whether the work in a node's worktree is done.
func (r *run) verify(ctx context.Context, n compiler.Node, res record.Result) (worktree.Snapshot, []record.Evidence) {
	snap, err := r.cfg.Git.Snapshot(ctx, res.Worktree, res.Base, message(n))
	if err != nil {
		return snap, []record.Evidence{{Kind: "scope", Summary: "its work cannot be recorded: " + err.Error()}}
	}
	acting := r.acting(n, res)
	var evidence []record.Evidence
	if strays := slices.DeleteFunc(slices.Clone(snap.Changed), acting.Ownership.Owns); len(strays) > 0 {
		evidence = append(evidence, record.Evidence{Kind: "scope", Summary: "changed outside its scope: " + list(strays)})
	}
	if len(snap.Marked) > 0 {
		evidence = append(evidence, record.Evidence{Kind: "markers", Summary: "conflict markers are left in " + list(snap.Marked)})
	} else {
		evidence = append(evidence, r.resolutions(ctx, res)...)
	}
	outputs := slices.DeleteFunc(slices.Clone(n.ExpectedOutputs), func(o compiler.Output) bool {
		return !o.Required || o.Kind == compiler.OutputTestResult || o.Kind == compiler.OutputDiff && n.Type == compiler.Implementation
	})
	if n.Type == compiler.Implementation {
		outputs = slices.Insert(outputs, 0, compiler.Output{Kind: compiler.OutputDiff})
	}
	for _, o := range outputs {
		passed, summary := produced(o, snap, acting.Ownership, res.Report)
		evidence = append(evidence, record.Evidence{Kind: string(o.Kind), Passed: passed, Summary: summary})
	}
	// Files outside its scope could make a check run anything.
	if failure(evidence) != "" || len(n.Checks) == 0 {
		return snap, evidence
	}
	for _, line := range n.Checks {
		evidence = append(evidence, r.check(ctx, acting, res.Worktree, line))
	}
	return snap, append(evidence, r.restore(ctx, res.Worktree)...)
}

// restore removes what checks left behind, which a repair would be blamed for.
func (r *run) restore(ctx context.Context, dir string) []record.Evidence {
	if err := r.cfg.Git.Restore(context.WithoutCancel(ctx), dir); err != nil {
		return []record.Evidence{{Kind: "scope", Summary: "the checks damaged the worktree: " + err.Error()}}
	}
	return nil
}

func produced(o compiler.Output, snap worktree.Snapshot, owner compiler.Ownership, report string) (bool, string) {
	if o.Kind == compiler.OutputDiff {
		if owned := slices.DeleteFunc(slices.Clone(snap.Changed), func(path string) bool { return !owner.Owns(path) }); len(owned) > 0 {
			return true, "changed " + list(owned)
		}
		return false, "no file that it owns has changed"
	}
	isReport := o.Kind == compiler.OutputReport
	if isReport && strings.TrimSpace(report) != "" {
		return true, "gave a report"
	}
	var found []string
	for path, size := range snap.Sizes {
		if o.Path != "" && glob.Match([]string{o.Path}, path) && (size > 0 || !isReport) {
			found = append(found, path)
		}
	}
	switch slices.Sort(found); {
	case len(found) > 0:
		return true, "found " + list(found)
	case isReport:
		return false, "its report is empty"
	}
	return false, "the required " + o.Path + " is missing, or git ignores it"
}

// check runs one of a node's checks in dir, through the guard.
func (r *run) check(ctx context.Context, n compiler.Node, dir, line string) record.Evidence {
	var out struct {
		ExitCode       *int
		Stdout, Stderr string
		TimedOut       bool
	}
	result, err := r.shell(ctx, n, dir, line)
	if err == nil {
		err = json.Unmarshal([]byte(result.Content), &out)
	}
	e := record.Evidence{Kind: "check", Output: clip(out.Stdout+out.Stderr, maxOutputBytes)}
	switch {
	case err != nil:
		e.Summary = "did not run: " + err.Error()
	case out.TimedOut:
		e.Summary = "timed out after " + checkTimeout.String()
	case out.ExitCode == nil:
		e.Summary = "gave no exit code"
	case *out.ExitCode != 0:
		e.Summary = fmt.Sprintf("exited with %d", *out.ExitCode)
	default:
		e.Passed, e.Summary = true, "passed"
	}
	e.Summary = "`" + line + "` " + e.Summary
	return e
}

func (r *run) shell(ctx context.Context, n compiler.Node, dir, line string) (tool.Result, error) {
	cfg := r.cfg.Permission
	cfg.Approver = r.consent(n, dir)
	guard, err := r.guard(cfg, n, dir)
	if err != nil {
		return tool.Result{}, err
	}
	grants, err := n.Grants(dir)
	if err != nil {
		return tool.Result{}, err
	}
	grants.Tools = []string{shellTool} // No grant may name it.
	session, err := guard.Open(permission.Caller{Principal: r.principal(), RunID: r.lease.Unit, Lease: r.lease, Grants: &grants})
	if err != nil {
		return tool.Result{}, err
	}
	defer session.Close()
	input, _ := json.Marshal(map[string]any{"command": line, "timeoutMs": checkTimeout.Milliseconds()}) // These always encode.

	// A check needs no record: after a crash it is run again, with all of the node's proof.
	result, err := call.Make(ctx, call.Call{Session: session, Tool: tool.Call{Name: shellTool, Input: input}})
	if durable.Suspends(err) {
		r.halt(err) // So that nothing is stored of a check that was never judged.
	}
	return result.Result, err
}

// message is that of a node's commit.
func message(n compiler.Node) string {
	subject := cmp.Or(strings.Join(strings.Fields(n.Title), " "), n.ID)
	text := fmt.Sprintf("%s\n\n%s\n\nSteward-Plan: %s\nSteward-Node: %s\n", subject, clip(strings.TrimSpace(n.Objective), maxOutputBytes), n.JobID, n.ID)
	return strings.ReplaceAll(text, "\x00", "")
}
