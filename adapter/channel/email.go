package channel

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/mail"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/internal/secret"
	"github.com/steward/steward/notify"
	"github.com/steward/steward/port/invalid"
)

// EmailConfig configures [Email]. URL, From and To are required.
type EmailConfig struct {
	// URL is smtp://HOST[:587], which needs STARTTLS unless the host is this machine, or smtps://HOST[:465].
	URL string
	// User and Password take the place of any in URL, and need no escaping.
	User, Password string
	From           string
	To             []string

	TLS *tls.Config // Nil means the system's certificates.
}

// Email sends each message as one mail in plain text. Its Message-ID follows from the message's id.
func Email(cfg EmailConfig) (notify.Channel, error) {
	var bad invalid.Error
	u, err := url.Parse(strings.TrimSpace(cfg.URL))
	if err != nil || u.Scheme != "smtp" && u.Scheme != "smtps" || u.Hostname() == "" {
		bad.Add("url", "must be an address such as smtp://mail.example.com:587, or start with smtps://")
	}
	from, err := mail.ParseAddress(cfg.From)
	if err != nil {
		bad.Add("from", "must be a mail address")
	}
	to, err := mail.ParseAddressList(strings.Join(cfg.To, ", "))
	if err != nil {
		bad.Add("to", "must be one or more mail addresses")
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}

	password, _ := u.User.Password()
	cfg.User, cfg.Password = cmp.Or(cfg.User, u.User.Username()), cmp.Or(cfg.Password, password)
	e := email{host: u.Hostname(), options: smtpOptions(u, cfg), from: from, to: to, hider: hiderOf(u, cfg.Password)}
	if _, err := gomail.NewClient(e.host, e.options...); err != nil {
		return nil, invalid.Field("url", "%v", err)
	}
	return e, nil
}

func smtpOptions(u *url.URL, cfg EmailConfig) []gomail.Option {
	local := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	port, auth := "587", gomail.SMTPAuthAutoDiscover

	var options []gomail.Option
	switch {
	case u.Scheme == "smtps":
		port = "465"
		options = append(options, gomail.WithSSL())
	case local && cfg.TLS == nil: // A local relay's certificate is seldom valid, and nothing crosses a network.
		auth = gomail.SMTPAuthPlain
		options = append(options, gomail.WithTLSPolicy(gomail.NoTLS))
	}

	number, _ := strconv.Atoi(cmp.Or(u.Port(), port)) // The address has been parsed.
	options = append(options, gomail.WithPort(number))
	if cfg.TLS != nil {
		options = append(options, gomail.WithTLSConfig(cfg.TLS))
	}
	if cfg.User != "" {
		options = append(options, gomail.WithSMTPAuth(auth), gomail.WithUsername(cfg.User), gomail.WithPassword(cfg.Password))
	}
	return options
}

type email struct {
	host    string
	options []gomail.Option
	from    *mail.Address
	to      []*mail.Address
	hider   *secret.Hider
}

func (e email) Send(ctx context.Context, m notify.Message) error {
	msg := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	msg.FromMailAddress(e.from)
	msg.ToMailAddress(e.to...)
	msg.Subject(runes.Line(cmp.Or(m.Title, m.Text), 150))
	msg.SetMessageIDWithValue(m.ID + e.from.Address[strings.LastIndex(e.from.Address, "@"):])
	msg.SetGenHeader("Auto-Submitted", "auto-generated") // So that nobody's absence note answers it.
	msg.SetBodyString(gomail.TypeTextPlain, strings.TrimSpace(m.Text+"\n\n"+m.URL))

	client, err := gomail.NewClient(e.host, e.options...)
	if err == nil {
		err = client.DialAndSendWithContext(ctx, msg)
	}
	if err == nil || msg.IsDelivered() { // The server has it, however the goodbye went.
		return nil
	}

	hidden := secret.HideInError(err, e.hider.Hide)
	if replyCode(err) >= 500 {
		return notify.Permanent(hidden)
	}
	return hidden
}

// replyCode returns that of the server's refusal, or zero.
func replyCode(err error) int {
	if refused, ok := errors.AsType[*gomail.SendError](err); ok {
		return refused.ErrorCode()
	}
	if refused, ok := errors.AsType[*textproto.Error](err); ok {
		return refused.Code
	}
	return 0
}
