package channel

import (
	"cmp"
	"context"
	"mime"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/steward/steward/notify"
	"github.com/steward/steward/port/invalid"
)

// Slack posts to the incoming webhook at cfg.URL.
func Slack(cfg Config) (notify.Channel, error) {
	e, err := newEndpoint(cfg)
	if err != nil {
		return nil, err
	}

	entities := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	cost := func(r rune) int {
		if strings.ContainsRune("&<>", r) {
			return len("&amp;")
		}
		return utf16.RuneLen(r)
	}
	return chat{limit: 3900, cost: cost, send: func(ctx context.Context, m notify.Message) error {
		return e.postJSON(ctx, map[string]any{"text": entities.Replace(m.Text), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
	}}, nil
}

// Discord posts to the webhook at cfg.URL.
func Discord(cfg Config) (notify.Channel, error) {
	e, err := newEndpoint(cfg)
	if err != nil {
		return nil, err
	}
	query := e.url.Query()
	query.Set("wait", "true") // Without it, a message that is dropped is reported as sent.
	e.url.RawQuery = query.Encode()

	const suppressEmbeds = 4
	cost := func(r rune) int {
		if strings.ContainsRune("\\*_~`|<>[]@#-.", r) {
			return 2
		}
		return utf16.RuneLen(r)
	}
	return chat{limit: 2000, cost: cost, send: func(ctx context.Context, m notify.Message) error {
		return e.postJSON(ctx, map[string]any{
			"content": escapeMarkdown(m.Text), "flags": suppressEmbeds, "allowed_mentions": map[string][]string{"parse": {}},
		})
	}}, nil
}

// markdown matches a plain address, in which nothing is formatted and a backslash
// would show, or else text that ends with a mark.
var markdown = regexp.MustCompile("(?m)https?://[\\w.~:/?#=&%+,;-]+|[\\\\*_~`|<>\\[\\]@]|^[ \\t]*(?:[#-]|\\d+\\.)")

func escapeMarkdown(text string) string {
	return markdown.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "http") {
			return match
		}
		return match[:len(match)-1] + `\` + match[len(match)-1:]
	})
}

// Telegram sends to cfg.ChatID as the bot with cfg.Token. cfg.URL is for a Bot API
// server of your own, and may hold the token too, as in https://api.telegram.org/botTOKEN.
func Telegram(cfg Config) (notify.Channel, error) {
	var bad invalid.Error
	cfg.URL = cmp.Or(cfg.URL, "https://api.telegram.org")
	e, err := newEndpoint(cfg)
	if err != nil {
		return nil, err
	}
	hasToken := strings.Contains(e.url.Path, "/bot")
	if cfg.Token == "" && !hasToken {
		bad.Add("token", "is required")
	}
	chatID := cmp.Or(cfg.ChatID, e.url.Query().Get("chat_id"))
	if chatID == "" {
		bad.Add("chat_id", "is required")
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}

	if !hasToken {
		e.url = e.url.JoinPath("bot" + cfg.Token)
	}
	if !strings.HasSuffix(e.url.Path, "/sendMessage") {
		e.url = e.url.JoinPath("sendMessage")
	}
	cost := func(r rune) int {
		if r == '@' {
			return 2
		}
		return utf16.RuneLen(r)
	}
	return chat{limit: 4096, cost: cost, send: func(ctx context.Context, m notify.Message) error {
		return e.postJSON(ctx, map[string]any{
			"chat_id": chatID, "text": breakMentions(m.Text), "link_preview_options": map[string]bool{"is_disabled": true},
		})
	}}, nil
}

var mention = regexp.MustCompile(`https?://[\w-]+(?:\.[\w-]+)*\.(?:[a-z]{2,})/[\w@./%-]*|\B@\w`)

// breakMentions puts an invisible joiner after an "@", since Telegram finds mentions even in plain text.
func breakMentions(text string) string {
	return mention.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] != '@' {
			return match
		}
		return "@\u2060" + match[1:]
	})
}

// Ntfy publishes to the topic at cfg.URL, with cfg.Token if the topic needs one.
func Ntfy(cfg Config) (notify.Channel, error) {
	e, err := newEndpoint(cfg)
	if err != nil {
		return nil, err
	}
	if strings.Trim(e.url.Path, "/") == "" {
		return nil, invalid.Field("url", "must end with the topic, as in https://ntfy.sh/TOPIC")
	}

	return chat{limit: 4000, cost: utf8.RuneLen, send: func(ctx context.Context, m notify.Message) error {
		header := http.Header{"Content-Type": {"text/plain; charset=utf-8"}}
		for name, value := range map[string]string{"X-Title": mime.BEncoding.Encode("utf-8", m.Title), "X-Click": m.URL} {
			if value != "" {
				header.Set(name, value)
			}
		}
		if cfg.Token != "" {
			header.Set("Authorization", "Bearer "+cfg.Token)
		}
		return e.post(ctx, header, []byte(m.Text))
	}}, nil
}
