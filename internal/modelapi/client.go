// Package modelapi is what the HTTP model adapters share: posting with retries,
// explaining failures without giving secrets away, and fitting tools to the
// providers' rules.
package modelapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/steward/steward/internal/backoff"
	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/llm"
)

const (
	defaultTimeout  = 10 * time.Minute
	defaultAttempts = 4
	maxReplyBytes   = 16 << 20
	maxRetryAfter   = 5 * time.Minute
	maxRedirects    = 5
)

// Client posts to one endpoint. It is safe for concurrent use.
type Client struct {
	name     string
	http     *http.Client
	clock    clock.Clock
	timeout  time.Duration
	attempts int
	extra    map[string]json.RawMessage

	// Only closures hold the secrets, since no verb of fmt looks inside one.
	newRequest func(ctx context.Context, body []byte) (*http.Request, error)
	redact     func(string) string
}

// String returns "provider/model".
func (c *Client) String() string { return c.name }

// Post sends the fields, with the configured extra ones, and hands a successful
// reply to decode. Its error holds no secret, and so wraps nothing but the cause
// of ctx, [llm.ErrQuota] or [llm.ErrUnavailable].
func (c *Client) Post(ctx context.Context, fields map[string]any, decode func([]byte) (llm.Response, error)) (llm.Response, error) {
	for name, value := range c.extra {
		fields[name] = value
		if string(value) == "null" {
			delete(fields, name)
		}
	}
	body, err := jsonx.Marshal(fields)
	if err != nil {
		return llm.Response{}, fmt.Errorf("%s: encode the request: %w", c.name, err)
	}
	waits := backoff.Policy{Kind: backoff.Exponential, Initial: time.Second, Max: 30 * time.Second, Jitter: 0.25}
	for attempt := 1; ; attempt++ {
		resp, f := c.try(ctx, body, decode)
		if f == nil {
			return resp, nil
		}
		if ctx.Err() != nil {
			return llm.Response{}, fmt.Errorf("%s: %w", c.name, context.Cause(ctx))
		}
		text := excerpt(c.redact(f.text))
		switch {
		case f.quota:
			return llm.Response{}, fmt.Errorf("%s: %w: %s", c.name, llm.ErrQuota, text)
		case !f.transient:
			return llm.Response{}, fmt.Errorf("%s: %s", c.name, text)
		case f.wait > maxRetryAfter:
			return llm.Response{}, fmt.Errorf("%s: %w for %v, which is past the limit of %v on a wait: %s",
				c.name, llm.ErrUnavailable, f.wait, maxRetryAfter, text)
		case attempt >= c.attempts || f.final:
			return llm.Response{}, fmt.Errorf("%s: %w (attempt %d of %d): %s", c.name, llm.ErrUnavailable, attempt, c.attempts, text)
		}
		if err := clock.Sleep(ctx, c.clock, cmp.Or(f.wait, waits.Delay(attempt))); err != nil {
			return llm.Response{}, fmt.Errorf("%s: %w, while waiting to retry after: %s", c.name, err, text)
		}
	}
}

// try makes one attempt.
func (c *Client) try(ctx context.Context, body []byte, decode func([]byte) (llm.Response, error)) (llm.Response, *failure) {
	ctx, cancel := clock.WithTimeout(ctx, c.clock, c.timeout, context.DeadlineExceeded)
	defer cancel()
	req, err := c.newRequest(ctx, body)
	if err != nil {
		return llm.Response{}, c.broken(ctx, err)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return llm.Response{}, c.broken(ctx, err)
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	if f := rejection(resp, reply); f != nil {
		f.wait = cmp.Or(retryAfter(resp.Header, c.clock.Now()), f.wait)
		return llm.Response{}, f
	}
	switch {
	case err != nil:
		return llm.Response{}, c.broken(ctx, fmt.Errorf("read the reply: %w", err))
	case len(reply) > maxReplyBytes:
		return llm.Response{}, &failure{text: fmt.Sprintf("the reply is larger than the limit of %d MiB", maxReplyBytes>>20)}
	case len(bytes.TrimSpace(reply)) == 0:
		return llm.Response{}, &failure{text: "the reply is empty"}
	case !json.Valid(reply):
		return llm.Response{}, &failure{text: "the reply is not JSON; check the base URL: " + string(reply)}
	}
	out, err := decode(reply)
	if err != nil {
		return llm.Response{}, &failure{text: fmt.Sprintf("unusable reply: %v: %s", err, reply), transient: errors.Is(err, ErrInterrupted)}
	}
	return out, nil
}

// ErrInterrupted is what a decoder returns for a reply that the server gave up
// on, so that the request is tried again.
var ErrInterrupted = errors.New("the server broke off")

// broken explains an exchange that did not complete.
func (c *Client) broken(ctx context.Context, err error) *failure {
	if ctx.Err() != nil {
		return &failure{text: fmt.Sprintf("timed out: no reply within %v", c.timeout), transient: true}
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The wrapper quotes the URL.
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return &failure{text: err.Error(), transient: !untrusted && !errors.Is(err, http.ErrSchemeMismatch)}
}

// retryAfter returns the wait that the server asks for, or zero.
func retryAfter(h http.Header, now time.Time) time.Duration {
	for _, field := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(h.Get(field.name), 64); err == nil && n > 0 {
			return time.Duration(min(n, 1e9) * float64(field.unit)) // The cap keeps it from overflowing.
		}
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(at.Sub(now), 0)
	}
	return 0
}

// confined returns a copy of client that follows a redirect only if the request
// stays whole and on the same server. net/http alone would hand a key in a
// custom header, and the prompt, to any host.
func confined(client *http.Client) *http.Client {
	c := *cmp.Or(client, &http.Client{})
	own := c.CheckRedirect
	c.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		first := via[0]
		if req.URL.Scheme != first.URL.Scheme || req.URL.Host != first.URL.Host || req.Method != first.Method || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		if own != nil {
			return own(req, via)
		}
		return nil
	}
	return &c
}
