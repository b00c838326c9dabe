package main

import (
	"context"
	"encoding/json"

	"charm.land/fantasy"

	"github.com/steward/steward/port/tool"
)

// stewardTool is a tool of a Steward session, as a fantasy agent takes it.
type stewardTool struct {
	tool.Spec
	session tool.Dispatcher
}

func (t stewardTool) Info() fantasy.ToolInfo {
	schema := struct {
		Properties map[string]any
		Required   []string
	}{map[string]any{}, []string{}}
	_ = json.Unmarshal(t.Schema, &schema) // Steward has compiled it.
	return fantasy.ToolInfo{Name: t.Name, Description: t.Description, Parameters: schema.Properties, Required: schema.Required}
}

func (t stewardTool) Run(ctx context.Context, call fantasy.ToolCall) (fantasy.ToolResponse, error) {
	result, err := t.session.Dispatch(ctx, tool.Call{Name: t.Name, Input: json.RawMessage(call.Input)})
	if err != nil {
		return fantasy.NewTextErrorResponse(err.Error()), nil // It is for the model to read.
	}
	return fantasy.NewTextResponse(result.Content), nil
}

func (stewardTool) ProviderOptions() fantasy.ProviderOptions   { return nil }
func (stewardTool) SetProviderOptions(fantasy.ProviderOptions) {}
