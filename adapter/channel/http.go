// Package channel has the channels by which package notify reaches people: a
// signed webhook, Slack, Discord, Telegram, ntfy, mail and a command.
//
// In each, a message's text stays text: it mentions nobody, formats nothing and
// adds no header. Text that is too long for a service is split. No error holds a
// secret, of which a webhook's address is one.
package channel

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/internal/secret"
	"github.com/steward/steward/notify"
	"github.com/steward/steward/port/invalid"
)

// Config configures a channel that speaks HTTP. Each constructor says which fields it needs.
type Config struct {
	URL    string
	Secret string // Signs a webhook's messages.
	Token  string // A Telegram bot's, or an ntfy user's.
	ChatID string // Telegram's.

	Client *http.Client // Nil means Go's. No redirect is followed.
}

// endpoint is an address to post to.
type endpoint struct {
	url    *url.URL
	client *http.Client
	hider  *secret.Hider
}

func newEndpoint(cfg Config) (*endpoint, error) {
	u, err := url.Parse(strings.TrimSpace(cfg.URL))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, invalid.Field("url", "must be an http or https address") // Quoting it could show a secret.
	}

	client := *cmp.Or(cfg.Client, http.DefaultClient)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &endpoint{url: u, client: &client, hider: hiderOf(u, cfg.Secret, cfg.Token)}, nil
}

// hiderOf hides each part of an address that may be its secret, since a server may quote any.
func hiderOf(u *url.URL, others ...string) *secret.Hider {
	password, _ := u.User.Password()
	parts := slices.Concat(strings.Split(u.Path, "/"), others, []string{password, u.User.Username()})
	for _, values := range u.Query() {
		parts = append(parts, values...)
	}

	names := map[string]string{}
	for _, part := range parts {
		names[part] = "of the channel"
	}
	return secret.NewHider(names)
}

func (e *endpoint) postJSON(ctx context.Context, body any) error {
	data, err := jsonx.Marshal(body)
	if err != nil {
		return notify.Permanent(err)
	}
	return e.post(ctx, http.Header{"Content-Type": {"application/json"}}, data)
}

const maxReplyBytes = 16 << 10

func (e *endpoint) post(ctx context.Context, header http.Header, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return notify.Permanent(e.withoutAddress(err))
	}
	req.Header = header
	req.Header.Set("User-Agent", "steward")

	resp, err := e.client.Do(req)
	if err != nil {
		return e.withoutAddress(err)
	}
	defer resp.Body.Close()

	reply, _ := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes)) // The status decides.
	if resp.StatusCode/100 == 2 {
		return nil
	}
	err = fmt.Errorf("HTTP %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	if text := runes.Line(e.hider.Hide(string(reply)), 200); text != "" {
		err = fmt.Errorf("%w: %s", err, text)
	}
	if !mayPass(resp.StatusCode) {
		return notify.Permanent(err)
	}
	return notify.RetryAfter(err, askedWait(resp.Header, reply))
}

func (e *endpoint) withoutAddress(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return secret.HideInError(err, e.hider.Hide)
}

func mayPass(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	}
	return status >= 500
}

// askedWait reads Retry-After, and the seconds that Discord and Telegram put in the body.
func askedWait(header http.Header, reply []byte) time.Duration {
	after := header.Get("Retry-After")
	if at, err := http.ParseTime(after); err == nil {
		return time.Until(at)
	}

	var body struct {
		RetryAfter float64 `json:"retry_after"`
		Parameters struct {
			RetryAfter float64 `json:"retry_after"`
		} `json:"parameters"`
	}
	_ = json.Unmarshal(reply, &body) // Most replies say nothing of it.
	seconds, _ := strconv.ParseUint(after, 10, 32)

	const year = 365 * 24 * 60 * 60 // Keeps the product from overflowing.
	return time.Duration(min(max(float64(seconds), body.RetryAfter, body.Parameters.RetryAfter), year) * float64(time.Second))
}
