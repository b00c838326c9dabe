package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/compiler/internal/glob"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

// gate says why a node may not start, or returns "".
func (r *run) gate(ctx context.Context, n compiler.Node) (string, error) {
	if n.Approval == nil || slices.Contains(r.approved, n.ID) {
		return "", nil
	}
	input, _ := json.Marshal(map[string]any{"node": n.ID, "objective": n.Objective, "commands": n.Approval.Commands}) // Strings always encode.
	answer, err := r.ask(ctx, permission.Approval{
		Status: permission.ApprovalPending, RunID: r.lease.Unit, Principal: principal(n), Tool: "plan_node", Input: input,
		Decision: permission.Decision{Verdict: permission.Ask, Reason: n.Approval.Reason, Risk: tool.High}, CreatedAt: r.cfg.Clock.Now().UTC(),
	})
	switch {
	case errors.Is(err, permission.ErrUnattended):
		return "it needs approval: " + n.Approval.Reason, nil
	case err == nil && !answer.Allow:
		return "its approval was refused: " + n.Approval.Reason, nil
	}
	return "", err
}

func (r *run) ask(ctx context.Context, a permission.Approval) (permission.Answer, error) {
	if r.cfg.Permission.Approver == nil {
		return permission.Answer{}, permission.ErrUnattended
	}
	return r.cfg.Permission.Approver.Approve(ctx, a)
}

// guard returns the guard of a node that has passed its gate. Grants can neither
// deny nor cover high risk, so those of its rules that do go in the policy.
func (r *run) guard(n compiler.Node, dir string, approver permission.Approver) (*permission.Guard, error) {
	rules, err := n.Rules(true)
	if err != nil {
		return nil, err
	}
	rules = slices.DeleteFunc(rules, func(r permission.Rule) bool { return r.Effect == permission.Allow && !r.AllowHighRisk })
	policy, err := permission.NewPolicy(append(rules, transplant(r.cfg.Permission.Policy, r.cfg.Git.Dir(), dir)...)...)
	if err != nil {
		return nil, fmt.Errorf("node %s: %w", n.ID, err)
	}
	cfg := r.cfg.Permission
	cfg.Dir, cfg.Policy, cfg.Approver = dir, permission.Join(cfg.Policy, policy), approver
	return permission.New(cfg)
}

// transplant returns the restrictions that name a place in the repository, for
// the same place in a worktree.
func transplant(policy *permission.Policy, repo, worktree string) (moved []permission.Rule) {
	below := func(dir, path string) (string, bool) {
		rel, err := filepath.Rel(dir, path)
		return rel, err == nil && filepath.IsLocal(rel)
	}
	for _, rule := range policy.Restrictions().Rules() {
		rest, named := strings.CutPrefix(rule.Pattern, glob.Escape(filepath.ToSlash(repo))+"/")
		if named {
			rule.Pattern = glob.Escape(filepath.ToSlash(worktree)) + "/" + rest
		}
		if rel, inside := below(repo, rule.Scope); inside {
			rule.Scope = filepath.Join(worktree, rel)
		} else if _, around := below(rule.Scope, repo); around {
			rule.Scope = worktree
		} else if !named {
			continue
		}
		moved = append(moved, rule)
	}
	return moved
}
