package channel

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/steward/steward/internal/childenv"
	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/internal/secret"
	"github.com/steward/steward/notify"
	"github.com/steward/steward/port/invalid"
)

// CommandConfig configures [Command].
type CommandConfig struct {
	Args    []string // The program, then its arguments. Required.
	Dir     string   // Empty means the process's own.
	Secrets []string // Values to keep out of errors.
}

// Command runs a program for each message, with no shell and no sandbox. The text is its
// standard input, and STEWARD_MESSAGE_ID, _TYPE, _TITLE, _URL and _OWNER are in its
// environment. Exiting with 0 accepts the message.
func Command(cfg CommandConfig) (notify.Channel, error) {
	if len(cfg.Args) == 0 || cfg.Args[0] == "" {
		return nil, invalid.Field("command", "is required")
	}
	names := map[string]string{}
	for _, value := range cfg.Secrets {
		names[value] = "of the channel"
	}
	hider := secret.NewHider(names)

	return notify.ChannelFunc(func(ctx context.Context, m notify.Message) error {
		cmd := exec.CommandContext(ctx, cfg.Args[0], cfg.Args[1:]...) //nolint:gosec // The host has named it.
		cmd.Dir = cfg.Dir
		cmd.Stdin = strings.NewReader(m.Text)
		cmd.WaitDelay = time.Second
		cmd.Env = childenv.Without()
		for name, value := range map[string]string{"ID": m.ID, "TYPE": string(m.Type), "TITLE": m.Title, "URL": m.URL, "OWNER": m.Owner} {
			cmd.Env = append(cmd.Env, "STEWARD_MESSAGE_"+name+"="+strings.ReplaceAll(value, "\x00", ""))
		}
		var stderr head
		cmd.Stderr = &stderr

		err := cmd.Run()
		if err == nil || cmd.ProcessState != nil && cmd.ProcessState.Success() { // It may have left a child running.
			return nil
		}
		if said := runes.Line(secret.Redact(hider.Hide(string(stderr))), 200); said != "" {
			err = fmt.Errorf("%w: %s", err, said)
		}
		return secret.HideInError(err, hider.Hide)
	}), nil
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxReplyBytes-len(*h))]...)
	return len(p), nil
}
