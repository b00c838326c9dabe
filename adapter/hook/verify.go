package hook

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/steward/steward/internal/field"
	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/invalid"
)

// Hook says how a sender proves itself.
type Hook struct {
	Kind   Kind
	Secret string
}

// Kind is a way of signing.
type Kind string

// The kinds of hook.
const (
	GitHub   Kind = "github"   // X-Hub-Signature-256.
	Standard Kind = "standard" // Standard Webhooks. The secret is "whsec_" and a key in base64.
	Token    Kind = "token"    // "Authorization: Bearer SECRET". An Idempotency-Key tells a repeat.
)

// tolerance is how far a signed time may be from ours.
const tolerance = 5 * time.Minute

var errSignature = errors.New("its signature or token is missing or wrong")

// verified is a request that its sender has signed.
type verified struct {
	body      []byte
	eventType string
	keys      []string // A later request with any of these is the same.
}

type verifier func(header http.Header, body []byte, now time.Time) (verified, error)

func (h Hook) verifier() (verifier, error) {
	if err := field.OneOf("kind", h.Kind, GitHub, Standard, Token); err != nil {
		return nil, err
	}
	if strings.TrimSpace(h.Secret) == "" {
		return nil, invalid.Field("secret", "is required")
	}

	switch h.Kind {
	case GitHub:
		return h.verifyGitHub, nil
	case Token:
		return h.verifyToken, nil
	}
	signer, err := standardwebhooks.NewWebhook(h.Secret)
	if err != nil {
		return nil, invalid.Field("secret", `must be "whsec_" and a key in base64, as its sender gives it`)
	}
	return standard{signer}.verify, nil
}

func (h Hook) sign(data []byte) []byte {
	mac := hmac.New(sha256.New, []byte(h.Secret))
	mac.Write(data)
	return mac.Sum(nil)
}

func (h Hook) verifyGitHub(header http.Header, body []byte, _ time.Time) (verified, error) {
	signature := "sha256=" + hex.EncodeToString(h.sign(body))
	if !hmac.Equal([]byte(header.Get("X-Hub-Signature-256")), []byte(signature)) {
		return verified{}, errSignature
	}

	// GitHub signs neither a time nor the delivery's id, so only the signature tells a replay.
	got := verified{body: body, eventType: header.Get("X-GitHub-Event"), keys: []string{signature}}
	if delivery := header.Get("X-GitHub-Delivery"); delivery != "" {
		got.keys = append(got.keys, delivery)
	}
	if encoded, isForm := bytes.CutPrefix(body, []byte("payload=")); isForm { // GitHub's default.
		payload, err := url.QueryUnescape(string(encoded))
		if err == nil {
			got.body = []byte(payload)
		}
	}
	return got, nil
}

// verifyToken compares signatures, so that its time tells nothing of the token's length either.
func (h Hook) verifyToken(header http.Header, body []byte, _ time.Time) (verified, error) {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || !hmac.Equal(h.sign([]byte(token)), h.sign([]byte(h.Secret))) {
		return verified{}, errSignature
	}

	got := verified{body: body}
	if key := cmp.Or(header.Get("Idempotency-Key"), header.Get(standardwebhooks.HeaderWebhookID)); key != "" {
		got.keys = []string{key}
	}
	return got, nil
}

type standard struct{ signer *standardwebhooks.Webhook }

func (s standard) verify(header http.Header, body []byte, now time.Time) (verified, error) {
	if s.signer.VerifyIgnoringTimestamp(body, header) != nil { // The library would ask the wall clock.
		return verified{}, errSignature
	}
	seconds, _ := strconv.ParseInt(header.Get(standardwebhooks.HeaderWebhookTimestamp), 10, 64) // It is signed, and so was read.
	if now.Sub(time.Unix(seconds, 0)).Abs() > tolerance {
		return verified{}, errors.New("its timestamp is more than five minutes from this machine's clock")
	}
	return verified{body: body, keys: []string{header.Get(standardwebhooks.HeaderWebhookID)}}, nil
}

// data returns the event's data: the body if that is a JSON object, and otherwise an object with it as "body".
func (v verified) data() map[string]json.RawMessage {
	body := bytes.TrimSpace(bytes.TrimPrefix(bytes.ToValidUTF8(v.body, []byte("\uFFFD")), []byte("\uFEFF")))

	fields := map[string]json.RawMessage{}
	switch {
	case len(body) == 0:
	case !json.Valid(body):
		fields["body"], _ = jsonx.Marshal(string(body)) // A string always encodes.
	case body[0] == '{':
		_ = json.Unmarshal(body, &fields) // It is valid.
	default:
		fields["body"] = body
	}

	if v.eventType != "" {
		fields["event_type"], _ = jsonx.Marshal(v.eventType) // As above.
	}
	return fields
}
