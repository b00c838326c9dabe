package mcp

import (
	"context"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// transport also returns the command, or nil for a URL.
func (p *peer) transport(ctx context.Context) (sdk.Transport, *command) {
	if p.URL == "" {
		cmd := newCommand(ctx, p.Endpoint, p.client.cfg.Dir)
		return cmd.transport(), cmd
	}
	return &sdk.StreamableClientTransport{Endpoint: p.URL, MaxEventSize: maxMessageBytes, MaxRetries: -1, HTTPClient: &http.Client{
		Transport: withHeaders(p.Headers),
		// A redirect would carry the headers, and the call, to a server that nobody named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

type withHeaders map[string]string

func (h withHeaders) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range h {
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err == nil && !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessageBytes)
	}
	return resp, err
}
