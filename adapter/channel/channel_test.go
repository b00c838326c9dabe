package channel_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/channel"
	"github.com/steward/steward/notify"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/storage/inmem"
)

const (
	pathSecret = "T0-very-secret-path"
	signingKey = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	hostile    = "<!channel> <@U1> @everyone @someone **bold** _it_ `code` ||hid|| [click](https://example.com/a_b?c=d&e) &amp;\n# head\n> quote\n- item\n1. first\r\nBcc: x@example.com"
)

// service reads a request as the real one would, and returns the text that people would see.
type service func(r *http.Request, body []byte) (shown string, _ error)

func units(s string) int { return len(utf16.Encode([]rune(s))) }

func slack(_ *http.Request, body []byte) (string, error) {
	in := struct {
		Text   string
		Mrkdwn bool
	}{Mrkdwn: true}
	switch err := json.Unmarshal(body, &in); {
	case err != nil || in.Text == "":
		return "", errors.New("no_text")
	case in.Mrkdwn || strings.ContainsAny(in.Text, "<>"):
		return "", errors.New("it would be formatted, or mention somebody")
	case units(in.Text) > 4000:
		return "", errors.New("msg_too_long")
	}
	return strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">").Replace(in.Text), nil
}

func discord(r *http.Request, body []byte) (string, error) {
	var in struct {
		Content  string
		Flags    int
		Mentions *struct{ Parse []string } `json:"allowed_mentions"`
	}
	err := json.Unmarshal(body, &in)
	bare := regexp.MustCompile(`https://example\.com/a_b\?c=d&e|\\.`).ReplaceAllString(in.Content, "x")
	switch {
	case err != nil || strings.TrimSpace(in.Content) == "" || units(in.Content) > 2000:
		return "", errors.New("invalid form body")
	case r.URL.Query().Get("wait") != "true" || in.Flags != 4 || in.Mentions == nil || in.Mentions.Parse == nil || len(in.Mentions.Parse) > 0:
		return "", errors.New("it could mention somebody, or fail unseen")
	case regexp.MustCompile("(?m)[*_~`|<\\[]|^\\s*(#|>|- |\\d+\\. )").MatchString(bare):
		return "", errors.New("it would be formatted")
	}
	return regexp.MustCompile(`\\(.)`).ReplaceAllString(in.Content, "$1"), nil
}

func telegram(r *http.Request, body []byte) (string, error) {
	var in struct {
		ChatID    string `json:"chat_id"`
		ParseMode string `json:"parse_mode"`
		Text      string
	}
	switch err := json.Unmarshal(body, &in); {
	case r.URL.Path != "/bot123:"+pathSecret+"/sendMessage":
		return "", errors.New("not found")
	case err != nil || in.ChatID != "-42" || strings.TrimSpace(in.Text) == "" || units(in.Text) > 4096:
		return "", errors.New("bad request")
	case in.ParseMode != "" || regexp.MustCompile(`(^|\W)@\w`).MatchString(in.Text):
		return "", errors.New("it would be formatted, or mention somebody")
	}
	return strings.ReplaceAll(in.Text, "\u2060", ""), nil
}

func ntfy(r *http.Request, body []byte) (string, error) {
	title, err := new(mime.WordDecoder).DecodeHeader(r.Header.Get("X-Title"))
	switch {
	case len(body) >= 4096 || !utf8.Valid(body):
		return "", errors.New("it would be an attachment")
	case r.Header.Get("X-Markdown")+r.Header.Get("X-Template")+r.Header.Get("X-Email") != "":
		return "", errors.New("it has a header too many")
	case err != nil || title != "Café X-Email: x@example.com" || r.Header.Get("Authorization") != "Bearer tk_1234":
		return "", fmt.Errorf("its title is %q, or its token is wrong", title)
	}
	return string(body), nil
}

func webhook(r *http.Request, body []byte) (string, error) {
	verifier, _ := standardwebhooks.NewWebhook(signingKey)
	if err := verifier.Verify(body, r.Header); err != nil {
		return "", err
	}
	var in struct{ ID, Type, Text, URL string }
	if err := json.Unmarshal(body, &in); err != nil || in.Type != "answer" || in.ID != r.Header.Get("Webhook-Id") {
		return "", errors.New("bad body")
	}
	return in.Text + "\n" + in.URL, nil
}

var kinds = map[string]struct {
	service
	open func(url string) (notify.Channel, error)
}{
	"slack": {slack, func(url string) (notify.Channel, error) {
		return channel.Slack(channel.Config{URL: url + "/" + pathSecret})
	}},
	"discord": {discord, func(url string) (notify.Channel, error) {
		return channel.Discord(channel.Config{URL: url + "/" + pathSecret})
	}},
	"ntfy": {ntfy, func(url string) (notify.Channel, error) {
		return channel.Ntfy(channel.Config{URL: url + "/" + pathSecret, Token: "tk_1234"})
	}},
	"webhook": {webhook, func(url string) (notify.Channel, error) {
		return channel.Webhook(channel.Config{URL: url + "?key=" + pathSecret, Secret: signingKey})
	}},
	"telegram": {telegram, func(url string) (notify.Channel, error) {
		return channel.Telegram(channel.Config{URL: url, Token: "123:" + pathSecret, ChatID: "-42"})
	}},
}

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// deliver makes one attempt at a text, and returns its delivery.
func deliver(t *testing.T, c notify.Channel, text string) notify.Delivery {
	t.Helper()
	stores := inmem.New()
	told := notify.Notice{Message: notify.Message{Type: notify.Answer, Title: "Café\r\nX-Email: x@example.com", Text: text}, To: []string{"c"}, Page: "run"}
	s, err := notify.New(notify.Config{
		Stores: stores.Notify, Channels: map[string]notify.Channel{"c": c}, PublicURL: "https://example.com", Clock: porttest.NewClock(epoch),
		Sources: map[string]notify.Source{"done": func(context.Context, event.Event) ([]notify.Notice, error) { return []notify.Notice{told}, nil }},
	})
	require.NoError(t, err)
	require.NoError(t, stores.Events.Append(t.Context(), event.Event{Type: "done", Time: epoch}))
	require.NoError(t, s.Tick(t.Context()))

	page, err := s.List(t.Context(), notify.Query{})
	require.NoError(t, err)
	require.Len(t, page.Items, 1)
	return page.Items[0]
}

func serve(t *testing.T, h http.HandlerFunc) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func squeezed(s string) string { return strings.Join(strings.Fields(s), "") }

func TestAnyTextArrivesWholeAndInert(t *testing.T) {
	texts := map[string]string{
		"hostile": hostile, "many lines": strings.Repeat(hostile+"\n", 200), "no gaps": strings.Repeat("🙂配", 5000),
		"all marks": strings.Repeat("&<*@a", 3000), "blank stretch": "a" + strings.Repeat("\n", 9000) + "b",
	}
	for kind, k := range kinds {
		for name, text := range texts {
			t.Run(kind+"/"+name, func(t *testing.T) {
				var mu sync.Mutex
				var shown strings.Builder
				c, err := k.open(serve(t, func(w http.ResponseWriter, r *http.Request) {
					body, _ := io.ReadAll(r.Body)
					part, err := k.service(r, body)
					if err != nil {
						http.Error(w, err.Error(), http.StatusBadRequest)
					}
					mu.Lock()
					defer mu.Unlock()
					shown.WriteString(part)
				}))
				require.NoError(t, err)

				d := deliver(t, c, text)
				require.Equal(t, notify.Delivered, d.Status, d.Error)
				assert.Equal(t, squeezed(text+"https://example.com/run"), squeezed(shown.String()))
			})
		}
	}
}

func TestARefusalSaysWhenToComeBackAndShowsNoSecret(t *testing.T) {
	for name, c := range map[string]struct {
		status      int
		after, body string
		wait        time.Duration // Zero means that it fails for good.
	}{
		"server error": {status: 503, wait: time.Second},
		"header":       {status: 429, after: "7", wait: 7 * time.Second},
		"discord":      {status: 429, body: `{"retry_after": 2.5}`, wait: 2500 * time.Millisecond},
		"telegram":     {status: 429, body: `{"parameters": {"retry_after": 9}}`, wait: 9 * time.Second},
		"absurd":       {status: 429, body: `{"retry_after": 1e300}`, wait: 24 * time.Hour},
		"gone":         {status: 410},
		"moved":        {status: 307},
	} {
		for kind, k := range kinds {
			t.Run(name+"/"+kind, func(t *testing.T) {
				ch, err := k.open(serve(t, func(w http.ResponseWriter, r *http.Request) {
					w.Header().Set("Retry-After", c.after)
					w.Header().Set("Location", "/elsewhere")
					w.WriteHeader(c.status)
					_, _ = io.WriteString(w, cmp.Or(c.body, "no route for "+r.URL.String()))
				}))
				require.NoError(t, err)

				d := deliver(t, ch, "Hello")
				assert.Contains(t, d.Error, fmt.Sprint("HTTP ", c.status))
				assert.NotContains(t, d.Error, pathSecret)
				if c.wait == 0 {
					assert.Equal(t, notify.Failed, d.Status)
				} else {
					assert.Equal(t, epoch.Add(c.wait), d.NextAt)
				}
			})
		}
	}
}

func TestABrokenConnectionShowsNoSecret(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for kind, k := range kinds {
		c, err := k.open(url)
		require.NoError(t, err)
		d := deliver(t, c, "Hello")
		assert.Equal(t, notify.Pending, d.Status, kind)
		assert.NotEmpty(t, d.Error, kind)
		assert.NotContains(t, d.Error, pathSecret, kind)

		_, err = k.open("hooks.example.com")
		require.ErrorContains(t, err, "url: must be an http or https address", kind)
		assert.NotContains(t, err.Error(), pathSecret, kind)
	}
}

func TestACommandGetsTheTextAsInput(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs sh")
	}
	dir := t.TempDir()
	c, err := channel.Command(channel.CommandConfig{Dir: dir, Args: []string{"sh", "-c", `{ echo "$STEWARD_MESSAGE_TYPE $STEWARD_MESSAGE_URL"; cat; } >out`}})
	require.NoError(t, err)
	text := hostile + "$(touch ran)"
	assert.Equal(t, notify.Delivered, deliver(t, c, text).Status)

	out, err := os.ReadFile(filepath.Join(dir, "out"))
	require.NoError(t, err)
	assert.Equal(t, "answer https://example.com/run\n"+text, string(out))
	assert.NoFileExists(t, filepath.Join(dir, "ran"))

	c, err = channel.Command(channel.CommandConfig{Args: []string{"sh", "-c", "echo no " + pathSecret + " >&2; exit 3"}, Secrets: []string{pathSecret}})
	require.NoError(t, err)
	d := deliver(t, c, text)
	assert.Equal(t, notify.Pending, d.Status)
	assert.Equal(t, "exit status 3: no [secret of the channel]", d.Error)
}
