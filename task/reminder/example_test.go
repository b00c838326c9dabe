package reminder_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/notify"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task/reminder"
)

func Example() {
	ctx, clock := context.Background(), porttest.NewClock(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
	chat := notify.ChannelFunc(func(_ context.Context, m notify.Message) error {
		fmt.Println("to", m.Owner+":", m.Text)
		return nil
	})
	s, err := steward.New(steward.Config{
		Stores: inmem.New(), Clock: clock,
		Notify:    notify.Config{Channels: map[string]notify.Channel{"chat": chat}, Route: func(notify.Message) []string { return []string{"chat"} }},
		Reminders: reminder.Config{Zone: func(string) string { return "Asia/Tokyo" }},
	})
	if err != nil {
		log.Fatal(err)
	}

	// The host's chat loop offers this session's tools to its model, and passes the calls on.
	session, err := s.Guard.Open(permission.Caller{Owner: "ann", Grants: &permission.Grants{Allow: []string{"schedule_*"}}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := session.Dispatch(ctx, tool.Call{Name: reminder.AddTool, Input: []byte(`{"cron": "0 9 * * MON", "message": "Water the plants"}`)}); err != nil {
		log.Fatal(err)
	}

	clock.Advance(12 * time.Hour)
	if err := s.Tick(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: to ann: Water the plants
}
