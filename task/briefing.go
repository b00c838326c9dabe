package task

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/tool"
)

// briefing is what precedes the conversation in each request. It is fixed when the
// run starts, since a provider's cache and signed reasoning depend on it: a later
// date, or an MCP server that is slow to come back, must not change it.
type briefing struct {
	System string     `json:"system"`
	Tools  []llm.Tool `json:"tools,omitempty"`
	Own    []string   `json:"own,omitempty"` // Those of Tools that the session itself answers.
}

// brief makes the briefing of a run that has none stored.
func (s *Session) brief(ctx context.Context) error {
	if s.briefing != nil {
		return nil
	}
	specs, err := s.guard.Tools(ctx)
	if err != nil {
		return fmt.Errorf("list tools: %w", err)
	}

	b := &briefing{}
	own := s.ownTools(specs)
	for _, spec := range own {
		b.Own = append(b.Own, spec.Name)
	}
	specs = slices.Concat(specs, own)
	for _, spec := range specs {
		b.Tools = append(b.Tools, llm.Tool{Name: spec.Name, Description: spec.Description, Schema: spec.Schema})
	}

	if s.Run().Turns == 0 {
		if err := s.checkRequired(ctx, specs); err != nil {
			return err
		}
	}
	if err := s.checkCommands(ctx, specs); err != nil {
		return err
	}
	b.System, err = s.systemText(ctx, b)
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.setBriefing(b)
	return nil
}

func (s *Session) setBriefing(b *briefing) {
	s.briefing = b
	s.view.System = b.System
	s.view.Tools = b.Tools
}

// checkRequired fails a run that lacks a tool which it needs, since a model would
// do without it and report success.
func (s *Session) checkRequired(ctx context.Context, specs []tool.Spec) error {
	var missing []string
	for _, name := range s.task.RequiredTools {
		prefix, wild := strings.CutSuffix(name, "*")
		offered := slices.ContainsFunc(specs, func(spec tool.Spec) bool {
			return spec.Name == name || wild && strings.HasPrefix(spec.Name, prefix)
		})
		if offered || name == "*" || slices.Contains(ownToolNames, name) {
			continue
		}

		// A tool that the rules withhold is not missing: that is the host's decision.
		decision, err := s.guard.Check(ctx, tool.Call{Name: prefix})
		if err == nil && decision.Verdict != permission.Deny {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("required_tools: there is no tool %s here: check the name, and that its MCP server has started", strings.Join(missing, " or "))
	}
	return nil
}
