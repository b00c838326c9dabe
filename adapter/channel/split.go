package channel

import (
	"context"
	"strings"

	"github.com/steward/steward/notify"
)

// chat is a channel whose messages are one text of a limited size.
type chat struct {
	limit int
	cost  func(rune) int // The most that a character counts against the limit, once it is escaped.
	send  func(ctx context.Context, m notify.Message) error
}

func (c chat) Send(ctx context.Context, m notify.Message) error { return c.send(ctx, m) }

// Split puts the link at the end of the text.
func (c chat) Split(m notify.Message) (parts []notify.Message) {
	text := strings.TrimSpace(m.Text + "\n" + m.URL)
	for text != "" {
		n := c.fit(text)
		m.Text, text = strings.TrimRight(text[:n], " \n"), text[n:]
		if strings.TrimSpace(m.Text) != "" { // The services refuse a blank message.
			parts = append(parts, m)
		}
	}
	return parts
}

// fit returns how many bytes of text go in the next part. It ends after a line or
// else a word, unless that would leave the part half empty.
func (c chat) fit(text string) int {
	size := 0
	for i, r := range text {
		size += c.cost(r)
		if size <= c.limit {
			continue
		}
		for _, gap := range []string{"\n", " "} {
			if at := strings.LastIndex(text[:i], gap); at > i/2 {
				return at + 1
			}
		}
		return i
	}
	return len(text)
}
