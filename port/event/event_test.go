package event_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/port/event"
)

func Example() {
	sink := event.SinkFunc(func(_ context.Context, e event.Event) {
		fmt.Println(e.Time.Format(time.RFC3339), e.Type, e.Subject, string(e.Data))
	})
	at := time.Date(2026, 1, 31, 10, 0, 0, 0, time.FixedZone("CET", 3600))
	event.Emit(context.Background(), sink, event.New("backup_done", "db", at, map[string]int{"files": 3}))
	// Output: 2026-01-31T09:00:00Z backup_done db {"files":3}
}

func TestNewPanicsOnAPayloadWithNoJSON(t *testing.T) {
	assert.Panics(t, func() { event.New("t", "", time.Time{}, make(chan int)) })
}

func TestEmitToNoSink(t *testing.T) {
	assert.NotPanics(t, func() { event.Emit(t.Context(), nil, event.Event{}) })
}

type readFunc func(event.Query) ([]event.Event, error)

type readOnlyLog struct {
	event.Log
	read readFunc
	last int64
}

func (l readOnlyLog) Read(_ context.Context, q event.Query) ([]event.Event, error) { return l.read(q) }

func (l readOnlyLog) Last(context.Context) (int64, error) { return l.last, nil }

func TestFollowPassesOverOtherTypesOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cursors []int64
		log := readOnlyLog{last: 40, read: func(q event.Query) ([]event.Event, error) {
			if cursors = append(cursors, q.After); len(cursors) == 1 {
				return nil, nil
			}
			return []event.Event{{Seq: 41}}, nil
		}}
		for _, err := range (event.Follower{Log: log}).Follow(t.Context(), event.Query{Types: []string{"t"}}) {
			assert.NoError(t, err)
			break
		}
		assert.Equal(t, []int64{0, 40}, cursors)
	})
}

func TestFollowResumesFromItsCursor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var reads, seen []string
		log := readOnlyLog{read: func(q event.Query) ([]event.Event, error) {
			reads = append(reads, fmt.Sprint(q.After, q.Types, time.Since(start)))
			switch len(reads) {
			case 1:
				return []event.Event{{Seq: 3}, {Seq: 5}}, nil
			case 2:
				return nil, nil
			case 3:
				return nil, assert.AnError
			default:
				return []event.Event{{Seq: 6}, {Seq: 7}}, nil
			}
		}}
		for e, err := range (event.Follower{Log: log}).Follow(t.Context(), event.Query{After: 2, Types: []string{"t"}}) {
			if seen = append(seen, fmt.Sprint(e.Seq, err != nil)); e.Seq == 6 {
				break
			}
		}
		assert.Equal(t, []string{"3 false", "5 false", "0 true", "6 false"}, seen)
		assert.Equal(t, []string{"2 [t] 0s", "5 [t] 0s", "5 [t] 250ms", "5 [t] 500ms"}, reads)
	})
}

func TestFollowEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
		defer cancel()
		reads := 0
		log := readOnlyLog{read: func(event.Query) ([]event.Event, error) {
			reads++
			return nil, nil
		}}
		for e, err := range (event.Follower{Log: log, Poll: time.Minute}).Follow(ctx, event.Query{}) {
			t.Errorf("an empty log yielded %v, %v", e, err)
		}
		assert.Equal(t, 3, reads)
	})
}
