package channel_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/steward/steward/adapter/channel"
	"github.com/steward/steward/notify"
)

func Example() {
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Printf("%s\n", body)
	}))
	defer service.Close()

	// A host gives it to steward.Config.Notify.Channels.
	team, err := channel.Discord(channel.Config{URL: service.URL})
	if err == nil {
		err = team.Send(context.Background(), notify.Message{Text: "@everyone, *v2* is out"})
	}
	if err != nil {
		log.Print(err)
	}
	// Output: {"allowed_mentions":{"parse":[]},"content":"\\@everyone, \\*v2\\* is out","flags":4}
}
