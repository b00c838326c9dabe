package notify_test

import (
	"context"
	"fmt"
	"log"

	"github.com/steward/steward"
	"github.com/steward/steward/notify"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

func Example() {
	ctx := context.Background()
	team := notify.ChannelFunc(func(_ context.Context, m notify.Message) error {
		fmt.Println(m.Type, "of", m.TaskID+":", m.Text)
		return nil
	})
	s, err := steward.New(steward.Config{
		Stores: inmem.New(), Model: porttest.NewModel(porttest.Say("Two releases today.")),
		Notify: notify.Config{Channels: map[string]notify.Channel{"team": team}},
	})
	if err != nil {
		log.Fatal(err)
	}

	if _, err := s.Tasks.Put(ctx, task.Definition{ID: "news", Template: "What is new?", Deliver: []string{"team"}}); err != nil {
		log.Fatal(err)
	}
	if _, err := s.Tasks.Start(ctx, task.Request{TaskID: "news"}); err != nil {
		log.Fatal(err)
	}
	if err := s.Tick(ctx); err != nil { // A daemon calls s.Run instead.
		log.Fatal(err)
	}
	// Output: answer of news: Two releases today.
}
