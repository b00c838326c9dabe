package main

import (
	"context"
	"fmt"
	"time"

	"charm.land/fantasy"

	"github.com/steward/steward"
	"github.com/steward/steward/notify"
	"github.com/steward/steward/permission"
)

// bot is a chat host. Its conversations and its loop are its own, and its reminders Steward's.
type bot struct {
	model   fantasy.LanguageModel
	send    func(user, text string) error
	zoneOf  func(user string) string
	history map[string][]fantasy.Message

	steward *steward.Steward
}

// connect tells Steward how to reach the bot's users, and what time it is for them.
func (b *bot) connect(cfg steward.Config) (err error) {
	chat := notify.ChannelFunc(func(_ context.Context, m notify.Message) error { return b.send(m.Owner, m.Text) })
	cfg.Notify.Channels = map[string]notify.Channel{"chat": chat}
	cfg.Notify.Route = func(notify.Message) []string { return []string{"chat"} }
	cfg.Reminders.Zone = b.zoneOf
	b.steward, err = steward.New(cfg)
	return err
}

// toolsFor returns the tools with which the agent acts for one user, and for no other.
func (b *bot) toolsFor(ctx context.Context, user string) (tools []fantasy.AgentTool, _ error) {
	session, err := b.steward.Guard.Open(permission.Caller{Owner: user, Grants: &permission.Grants{Allow: []string{"schedule_*"}}})
	if err != nil {
		return nil, err
	}
	specs, err := session.Tools(ctx)
	for _, spec := range specs {
		tools = append(tools, stewardTool{spec, session})
	}
	return tools, err
}

// hear answers one message of a user's.
func (b *bot) hear(ctx context.Context, user, text string) error {
	tools, err := b.toolsFor(ctx, user)
	if err != nil {
		return err
	}
	system := fmt.Sprintf("You are a helpful assistant. It is %s. The user's zone is %s.", time.Now().UTC().Format(time.RFC1123), b.zoneOf(user))
	agent := fantasy.NewAgent(b.model, fantasy.WithSystemPrompt(system), fantasy.WithTools(tools...), fantasy.WithStopConditions(fantasy.StepCountIs(10)))

	result, err := agent.Generate(ctx, fantasy.AgentCall{Prompt: text, Messages: b.history[user]})
	if err != nil {
		return err
	}
	b.history[user] = append(b.history[user], fantasy.NewUserMessage(text))
	for _, step := range result.Steps {
		b.history[user] = append(b.history[user], step.Messages...)
	}
	return b.send(user, result.Response.Content.Text())
}
