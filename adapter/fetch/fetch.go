// Package fetch gives a model the tool web_fetch, which reads one URL.
//
// Behind a permission guard, the URL, each redirect and the addresses that are
// really dialled are all judged. With no guard, private addresses are refused.
package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/steward/steward/internal/version"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/tool"
)

const (
	maxRedirects   = 10
	maxHeaderBytes = 1 << 20
)

// Config configures the tool. No field is required.
type Config struct {
	MaxBytes int64         // Of a body, after decompression. Zero means 8 MiB.
	Timeout  time.Duration // For each request, and each lookup of a name. Zero means 30 s.

	// Lookup resolves a host's name. Nil means the system's resolver.
	Lookup func(ctx context.Context, host string) ([]netip.Addr, error)
	// Proxy chooses a proxy, as [http.ProxyFromEnvironment] does. Nil means none. The
	// addresses that Lookup finds are still judged, but the proxy dials its own.
	Proxy func(*http.Request) (*url.URL, error)
	TLS   *tls.Config // Nil means the system's roots.
}

// Tool returns web_fetch. It sends GET requests, with no cookies.
func Tool(cfg Config) tool.Tool {
	cfg.MaxBytes = cmp.Or(cfg.MaxBytes, 8<<20)
	cfg.Timeout = cmp.Or(cfg.Timeout, 30*time.Second)
	if cfg.Lookup == nil {
		cfg.Lookup = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if cfg.Proxy == nil {
		cfg.Proxy = http.ProxyURL(nil)
	}

	return tool.Tool{
		Spec: tool.Spec{
			Name:        "web_fetch",
			Description: "Fetch an http or https URL. HTML comes back as Markdown; feeds, JSON and other text come as they are.",
			Schema: json.RawMessage(`{"type":"object","properties":{"url":{"type":"string","description":"The whole URL, with its scheme."}},` +
				`"required":["url"],"additionalProperties":false}`),
			Risk: tool.Medium, Touches: tool.Touches{URLs: []string{"url"}},
			Idempotent: true, ReadOnly: true, Yields: true,
		},
		Handler: fetcher{cfg}.fetch,
	}
}

type fetcher struct{ Config }

// reply is an answer that has been read to its end.
type reply struct {
	url    *url.URL
	code   int
	header http.Header
	body   []byte
}

func (f fetcher) fetch(ctx context.Context, call tool.Call) (tool.Result, error) {
	var in struct{ URL string }
	if err := json.Unmarshal(call.Input, &in); err != nil {
		return tool.Result{}, invalid.Field("", "%v", err)
	}
	at, err := url.Parse(in.URL)
	if err != nil || !isWeb(at) {
		return tool.Result{}, invalid.Field("url", "must be a whole http or https URL")
	}

	for range maxRedirects + 1 {
		r, err := f.get(ctx, at)
		if err != nil {
			return tool.Result{}, fmt.Errorf("fetch from %s: %w", at.Host, err)
		}
		if !r.redirects() {
			return r.result()
		}

		at, err = at.Parse(r.header.Get("Location"))
		if err != nil || !isWeb(at) {
			return tool.Result{}, fmt.Errorf("%s redirects to what is no http or https URL", r.url.Host)
		}
		err = permission.Redirect(ctx, at.String())
		if err != nil && !errors.Is(err, permission.ErrUnguarded) {
			return tool.Result{}, fmt.Errorf("redirected by %s: %w", r.url.Host, err)
		}
	}
	return tool.Result{}, fmt.Errorf("redirected more than the limit of %d times", maxRedirects)
}

func isWeb(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" }

func (r *reply) redirects() bool { return r.code/100 == 3 && r.header.Get("Location") != "" }

// get makes one request, on a connection of its own: one that another caller was
// allowed to open must not be reused.
func (f fetcher) get(ctx context.Context, at *url.URL) (*reply, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, at.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "steward/"+version.String())
	req.Header.Set("Accept", "*/*")
	if password, ok := at.User.Password(); ok {
		req.SetBasicAuth(at.User.Username(), password)
	}
	transport, err := f.transport(ctx, req)
	if err != nil {
		return nil, err
	}
	defer transport.CloseIdleConnections()

	// The time starts now, since the guard may have waited for a person.
	ctx, cancel := f.timed(ctx)
	defer cancel()
	resp, err := transport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	defer resp.Body.Close()

	r := &reply{url: at, code: resp.StatusCode, header: resp.Header}
	if r.redirects() {
		return r, nil
	}
	r.body, err = io.ReadAll(io.LimitReader(resp.Body, f.MaxBytes+1))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if int64(len(r.body)) > f.MaxBytes {
		return nil, fmt.Errorf("the body is larger than the limit of %d bytes", f.MaxBytes)
	}
	return r, nil
}

func (f fetcher) timed(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, f.Timeout, fmt.Errorf("no whole answer within the limit of %v", f.Timeout))
}
