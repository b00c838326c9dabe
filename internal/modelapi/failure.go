package modelapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const maxExcerpt = 600 // Characters of a failure that reach an error.

// failure is an attempt that gave no usable reply.
type failure struct {
	text      string // May hold secrets.
	quota     bool
	transient bool          // Another attempt might succeed.
	final     bool          // The server asks for no other attempt.
	wait      time.Duration // What the server asks for; zero if nothing.
}

// rejection returns the failure that a reply reports, or nil.
func rejection(resp *http.Response, body []byte) *failure {
	status := resp.StatusCode
	e, found := readError(body)
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
	switch {
	case status/100 == 2 && !found:
		return nil
	case status/100 == 2:
		// A gateway that has sent its status already reports the real one in the body.
		text = "the server reported an error"
		status, _ = strconv.Atoi(string(e.Code))
	case status/100 == 3:
		if to, err := resp.Location(); err == nil {
			return &failure{text: fmt.Sprintf("%s: not following a redirect to %s://%s%s; set the base URL to the right address",
				text, to.Scheme, to.Host, to.Path)}
		}
	case status == http.StatusNotFound:
		text += " at " + resp.Request.URL.Path
	}
	if detail := cmp.Or(e.Message, strings.TrimSpace(string(body))); detail != "" {
		text += ": " + detail
	}
	advice := resp.Header.Get("X-Should-Retry")
	return &failure{
		text:  text,
		quota: status == http.StatusPaymentRequired || status < 500 && e.spent(),
		transient: status == http.StatusRequestTimeout || status == http.StatusConflict ||
			status == http.StatusTooManyRequests || status/100 == 5 || advice == "true",
		final: advice == "false",
		wait:  e.delay(),
	}
}

type apiError struct {
	Message string          `json:"message"`
	Type    string          `json:"type"`
	Code    json.RawMessage `json:"code"` // A word or a number.
	Details json.RawMessage `json:"details"`
}

// readError reads {"error": {...}} or {"error": "..."}, which Gemini puts in a list.
func readError(body []byte) (e apiError, found bool) {
	var list []json.RawMessage
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) && json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	var envelope struct {
		Error json.RawMessage `json:"error"`
	}
	if json.Unmarshal(body, &envelope) != nil {
		return e, false
	}
	if json.Unmarshal(envelope.Error, &e.Message) != nil {
		_ = json.Unmarshal(envelope.Error, &e) // What can be read of an odd shape still helps.
	}
	return e, e.Message != "" || e.Type != "" || e.Code != nil
}

// delay returns the wait that Gemini asks for in the body, having no header for it.
func (e apiError) delay() time.Duration {
	var details []struct {
		RetryDelay string `json:"retryDelay"`
	}
	_ = json.Unmarshal(e.Details, &details) // Other servers' details have other shapes.
	for _, d := range details {
		if wait, err := time.ParseDuration(d.RetryDelay); err == nil && wait > 0 {
			return wait
		}
	}
	return 0
}

// spent tells a spent account from a rate limit, which often has the same
// status. The word "quota" alone does not: Gemini uses it for a limit per minute.
func (e apiError) spent() bool {
	text := strings.ToLower(e.Type + " " + string(e.Code) + " " + e.Message + " " + string(e.Details))
	return slices.ContainsFunc([]string{
		"insufficient_quota", "billing_hard_limit_reached", "billing_error", "exceeded_current_quota_error",
		"credit_balance_exhausted", "_spend_limit_", "organization_usage_limit_exceeded", "billing_not_active",
		"credit balance is too low", "api usage limits", "insufficient balance", "insufficient credits",
	}, func(sign string) bool { return strings.Contains(text, sign) })
}

// excerpt makes a server's text short, and safe for one line of a terminal.
func excerpt(text string) string {
	var out []rune
	for _, r := range text {
		if !unicode.IsPrint(r) {
			r = ' '
		}
		if len(out) == maxExcerpt {
			return string(out) + "…"
		}
		if r != ' ' || len(out) > 0 && out[len(out)-1] != ' ' {
			out = append(out, r)
		}
	}
	return strings.TrimSpace(string(out))
}
