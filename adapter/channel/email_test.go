package channel_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/channel"
	"github.com/steward/steward/notify"
)

const mailPassword = "p@ss/word#1"

type letter struct {
	to   []string
	data []byte
}

// mailbox is one connection to a server that wants a password.
type mailbox struct {
	letters  chan<- letter
	signedIn bool
	to       []string
}

func (*mailbox) AuthMechanisms() []string { return []string{sasl.Plain} }
func (*mailbox) Reset()                   {}
func (*mailbox) Logout() error            { return nil }

func (m *mailbox) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if user != "me" || password != mailPassword {
			return &smtp.SMTPError{Code: 535, Message: "the password is not " + password}
		}
		m.signedIn = true
		return nil
	}), nil
}

func (m *mailbox) Mail(string, *smtp.MailOptions) error {
	if !m.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (m *mailbox) Rcpt(to string, _ *smtp.RcptOptions) error {
	if code, refused := map[string]int{"busy@example.com": 451, "nobody@example.com": 550}[to]; refused {
		return &smtp.SMTPError{Code: code, Message: "refused"}
	}
	m.to = append(m.to, to)
	return nil
}

func (m *mailbox) Data(r io.Reader) error {
	data, err := io.ReadAll(r)
	m.letters <- letter{m.to, data}
	return err
}

// serveMail starts a server that speaks as the mode says, and returns the settings that reach it.
func serveMail(t *testing.T, mode string) (channel.EmailConfig, <-chan letter) {
	letters := make(chan letter, 1)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailbox{letters: letters}, nil }))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	cfg := channel.EmailConfig{
		URL: "smtp://" + listener.Addr().String(), User: "me", Password: mailPassword,
		From: "Steward <steward@example.com>", To: []string{"ann@example.com", "Bob <bob@example.com>"},
	}

	certified := httptest.NewTLSServer(nil)
	certified.Close()
	roots := x509.NewCertPool()
	roots.AddCert(certified.Certificate())
	serverTLS := &tls.Config{Certificates: certified.TLS.Certificates}
	cfg.TLS = &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}

	switch mode {
	case "starttls":
		server.TLSConfig = serverTLS
	case "smtps":
		listener = tls.NewListener(listener, serverTLS)
		cfg.URL = "smtps" + strings.TrimPrefix(cfg.URL, "smtp")
	case "local":
		server.AllowInsecureAuth, cfg.TLS = true, nil
	case "stripped":
		server.AllowInsecureAuth = true
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return cfg, letters
}

func TestMailArrivesAsPlainTextWithNoHeaderAdded(t *testing.T) {
	text := hostile + "\n.\nRCPT TO:<x@example.com>\n" + strings.Repeat("配", 2000)
	for _, mode := range []string{"starttls", "smtps", "local"} {
		t.Run(mode, func(t *testing.T) {
			cfg, letters := serveMail(t, mode)
			c, err := channel.Email(cfg)
			require.NoError(t, err)
			d := deliver(t, c, text)
			require.Equal(t, notify.Delivered, d.Status, d.Error)

			got := <-letters
			assert.Equal(t, []string{"ann@example.com", "bob@example.com"}, got.to)
			msg, err := mail.ReadMessage(bytes.NewReader(got.data))
			require.NoError(t, err)
			subject, err := new(mime.WordDecoder).DecodeHeader(msg.Header.Get("Subject"))
			require.NoError(t, err)
			assert.Equal(t, "Café X-Email: x@example.com", subject)
			assert.Equal(t, "<"+d.ID+"@example.com>", msg.Header.Get("Message-Id"))
			assert.Empty(t, msg.Header.Get("X-Email")+msg.Header.Get("Bcc"))
			assert.Contains(t, msg.Header.Get("Content-Type"), "text/plain")

			body, err := io.ReadAll(quotedprintable.NewReader(msg.Body))
			require.NoError(t, err)
			assert.Equal(t, squeezed(text+"https://example.com/run"), squeezed(string(body)))
		})
	}
}

func TestMailThatIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		mode   string
		change func(*channel.EmailConfig)
		want   notify.Status
		says   string
	}{
		"greylisted":     {"local", func(c *channel.EmailConfig) { c.To = []string{"busy@example.com"} }, notify.Pending, "451"},
		"no such user":   {"local", func(c *channel.EmailConfig) { c.To = []string{"nobody@example.com"} }, notify.Failed, "550"},
		"wrong password": {"local", func(c *channel.EmailConfig) { c.Password += "x" }, notify.Failed, "535"},
		"no encryption":  {"stripped", func(*channel.EmailConfig) {}, notify.Pending, "STARTTLS"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg, _ := serveMail(t, c.mode)
			c.change(&cfg)
			ch, err := channel.Email(cfg)
			require.NoError(t, err)

			d := deliver(t, ch, "Hello")
			assert.Equal(t, c.want, d.Status)
			assert.Contains(t, d.Error, c.says)
			assert.NotContains(t, d.Error, mailPassword)
		})
	}
}
