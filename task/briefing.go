package task

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsonx"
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

// formatBriefing is the format of the opaque part in which a briefing is stored.
// It rides on a reply in the transcript, where it is written once, and not in
// the checkpoint, which is written at each step.
const formatBriefing = "briefing"

// attach returns messages with b in the first reply, and whether there is one.
func (b *briefing) attach(messages []llm.Message) ([]llm.Message, bool) {
	i := slices.IndexFunc(messages, func(m llm.Message) bool { return m.Role == llm.RoleAssistant })
	if i < 0 {
		return messages, false
	}
	data, err := jsonx.Marshal(b)
	if err != nil {
		return messages, false // A schema is not JSON, and no model has taken it.
	}

	messages = slices.Clone(messages)
	messages[i].Parts = append(slices.Clip(messages[i].Parts), llm.Part{Opaque: &llm.Opaque{Format: formatBriefing, Data: data}})
	return messages, true
}

// detachBriefing takes the briefing out of a stored transcript, and returns it if there is one.
func detachBriefing(messages []llm.Message) *briefing {
	for i, m := range messages {
		if len(m.Parts) == 0 {
			continue
		}
		last := m.Parts[len(m.Parts)-1].Opaque
		var b briefing
		if last != nil && last.Format == formatBriefing && json.Unmarshal(last.Data, &b) == nil {
			messages[i].Parts = slices.Clip(m.Parts[:len(m.Parts)-1])
			return &b
		}
	}
	return nil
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
