package channel

import (
	"context"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/notify"
	"github.com/steward/steward/port/invalid"
)

// Webhook posts each message whole, as JSON, to cfg.URL, by the Standard Webhooks
// specification. Its webhook-id is the message's. It is signed if there is a
// cfg.Secret, which is "whsec_" and a key in base64.
func Webhook(cfg Config) (notify.Channel, error) {
	var bad invalid.Error
	e, err := newEndpoint(cfg)
	bad.Merge("", err)

	w := webhook{endpoint: e}
	if cfg.Secret != "" {
		w.signer, err = standardwebhooks.NewWebhook(cfg.Secret)
		if err != nil {
			bad.Add("secret", `must be "whsec_" and a key in base64, as "openssl rand -base64 32" makes one`)
		}
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}
	return w, nil
}

type webhook struct {
	*endpoint
	signer *standardwebhooks.Webhook
}

func (w webhook) Send(ctx context.Context, m notify.Message) error {
	body, err := jsonx.Marshal(m)
	if err != nil {
		return notify.Permanent(err)
	}

	now := time.Now() // The receiver compares it with its own wall clock.
	header := http.Header{"Content-Type": {"application/json"}}
	header.Set(standardwebhooks.HeaderWebhookID, m.ID)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if w.signer != nil {
		signature, err := w.signer.Sign(m.ID, now, body)
		if err != nil {
			return notify.Permanent(err)
		}
		header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	return w.post(ctx, header, body)
}
