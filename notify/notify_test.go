package notify_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/notify"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
)

// inbox is a channel that keeps every attempt.
type inbox struct {
	mu     sync.Mutex
	refuse func(ctx context.Context, attempt int) error
	tried  []notify.Message
	times  []time.Time
	got    []string
}

func (b *inbox) Send(ctx context.Context, m notify.Message) error {
	b.mu.Lock()
	b.tried, b.times = append(b.tried, m), append(b.times, time.Now())
	attempt, refuse := len(b.tried), b.refuse
	b.mu.Unlock()
	if refuse != nil {
		if err := refuse(ctx, attempt); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.got = append(b.got, m.Text)
	return nil
}

var errDown = errors.New("down")

func failing(times int, err error) *inbox {
	return &inbox{refuse: func(_ context.Context, attempt int) error {
		if attempt <= times {
			return err
		}
		return nil
	}}
}

// world is stores whose events carry their notices whole. It lives in a bubble, where time passes at once.
type world struct {
	t *testing.T
	storage.Stores
}

func inWorld(t *testing.T, f func(*testing.T, world)) {
	synctest.Test(t, func(t *testing.T) { f(t, world{t, inmem.New()}) })
}

func (w world) service(cfg notify.Config) *notify.Service {
	cfg.Stores = w.Notify
	cfg.Sources = map[string]notify.Source{"told": func(_ context.Context, e event.Event) ([]notify.Notice, error) {
		var n notify.Notice
		err := json.Unmarshal(e.Data, &n)
		return []notify.Notice{n}, err
	}}
	s, err := notify.New(cfg)
	require.NoError(w.t, err)
	return s
}

func (w world) start(cfg notify.Config) (s *notify.Service, stop func()) {
	s = w.service(cfg)
	ctx, cancel := context.WithCancel(w.t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { assert.NoError(w.t, s.Run(ctx)) })
	stop = func() {
		cancel()
		wg.Wait()
	}
	w.t.Cleanup(stop)
	return s, stop
}

func (w world) tell(n notify.Notice) {
	require.NoError(w.t, w.Events.Append(w.t.Context(), event.New("told", "", time.Now(), n)))
}

func (w world) answer(text string, to ...string) {
	w.tell(notify.Notice{Message: notify.Message{Type: notify.Answer, Text: text}, To: to})
}

func (w world) alarm(typ notify.Type, text, cause string) {
	w.tell(notify.Notice{Message: notify.Message{Type: typ, Text: text}, Alert: true, Trouble: "job", Cause: cause})
}

func (w world) list(s *notify.Service, q notify.Query) []notify.Delivery {
	page, err := s.List(w.t.Context(), q)
	require.NoError(w.t, err)
	return page.Items
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

type channels = map[string]notify.Channel

func TestRetriesDoubleKeepOrderAndHoldUpNoOtherChannel(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		slow, other := failing(4, errDown), new(inbox)
		hung := &inbox{refuse: func(ctx context.Context, _ int) error {
			<-ctx.Done()
			return ctx.Err()
		}}
		w.answer("one", "slow", "other", "hung")
		w.answer("two", "slow", "other", "hung")
		s, _ := w.start(notify.Config{Channels: channels{"slow": slow, "other": other, "hung": hung}})

		pass(0)
		assert.Equal(t, []string{"one", "two"}, other.got)
		pass(time.Minute)
		assert.Equal(t, []string{"one", "two"}, slow.got)
		for i, wait := range []time.Duration{1, 2, 4, 8} {
			assert.Equal(t, wait*time.Second, slow.times[i+1].Sub(slow.times[i]))
			assert.Equal(t, slow.tried[0].ID, slow.tried[i+1].ID)
		}
		assert.Equal(t, 5, w.list(s, notify.Query{Channel: "slow"})[1].Attempts)
		assert.Contains(t, w.list(s, notify.Query{Channel: "hung"})[1].Error, "no answer within")
	})
}

// byWord sends each word as a message of its own.
type byWord struct{ *inbox }

func (byWord) Split(m notify.Message) (parts []notify.Message) {
	for word := range strings.FieldsSeq(m.Text) {
		parts = append(parts, notify.Message{Text: word})
	}
	return parts
}

func TestARestartGoesOnAtThePartThatWasRefused(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		b := &inbox{refuse: func(_ context.Context, attempt int) error {
			if attempt == 2 {
				return notify.RetryAfter(errDown, time.Minute)
			}
			return nil
		}}
		cfg := notify.Config{Channels: channels{"c": byWord{b}}}
		w.answer("a b c", "c")
		_, stop := w.start(cfg)
		pass(time.Second)
		stop()

		w.start(cfg)
		pass(time.Hour)
		assert.Equal(t, []string{"a", "b", "c"}, b.got)
		assert.Equal(t, time.Minute, b.times[2].Sub(b.times[1]))
	})
}

func TestProcessesShareTheWorkAndASlowAttemptKeepsItsClaim(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		b := &inbox{refuse: func(context.Context, int) error {
			time.Sleep(3 * time.Second)
			return nil
		}}
		for range 3 {
			w.start(notify.Config{Channels: channels{"c": b}, Lease: time.Second})
		}
		var want []string
		for i := range 20 {
			want = append(want, fmt.Sprint(i))
			w.answer(want[i], "c")
			pass(100 * time.Millisecond)
		}
		pass(2 * time.Minute)
		assert.Equal(t, want, b.got)
	})
}

func TestADeliveryThatFinallyFailsAlertsTheOthersAndCanBeRetried(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		dead, alsoDead, phone := failing(1e6, errDown), failing(1e6, notify.Permanent(errDown)), new(inbox)
		s := w.service(notify.Config{Channels: channels{"dead": dead, "also": alsoDead, "phone": phone}, Alerts: []string{"also", "phone"}})
		w.answer("hello", "dead")
		for range 4 * 30 {
			require.NoError(t, s.Tick(t.Context()))
			pass(15 * time.Minute)
		}

		failed := w.list(s, notify.Query{Channel: "dead"})[0]
		assert.Equal(t, notify.Failed, failed.Status)
		assert.Equal(t, 24*time.Hour, failed.FinishedAt.Sub(failed.QueuedAt))
		require.Len(t, phone.got, 2)
		assert.Equal(t, "A delivery to channel dead failed: down\nSend it again with: steward delivery retry "+failed.ID, phone.got[0])
		assert.Contains(t, phone.got[1], "channel also failed")

		dead.refuse = nil
		_, err := s.Retry(t.Context(), failed.ID)
		require.NoError(t, err)
		require.NoError(t, s.Tick(t.Context()))
		assert.Equal(t, []string{"hello"}, dead.got)
		assert.Contains(t, phone.got[2], "Channel dead works again")
		_, err = s.Retry(t.Context(), failed.ID)
		assert.ErrorIs(t, err, store.ErrConflict)
	})
}

func TestAnUnknownChannelFailsAndAPanicIsRetried(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		phone := &inbox{refuse: func(_ context.Context, attempt int) error {
			if attempt == 1 {
				panic("oops")
			}
			return nil
		}}
		w.start(notify.Config{Channels: channels{"phone": phone}, Alerts: []string{"phone"}})
		w.answer("hello", "phome")
		pass(2 * time.Minute)
		require.Len(t, phone.got, 1)
		assert.Contains(t, phone.got[0], `no channel is named "phome"; did you mean "phone"?`)
	})
}

func TestFailuresAreGatheredUntilARecovery(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		phone := new(inbox)
		w.alarm(notify.Failure, "Long ago.", "")
		pass(2 * time.Hour)
		w.alarm(notify.Recovery, "Never failed.", "")
		for range 26 {
			w.alarm(notify.Failure, "Failed.", "a")
			require.NoError(t, w.service(notify.Config{Channels: channels{"phone": phone}, Alerts: []string{"phone"}}).Tick(t.Context()))
			pass(time.Hour)
		}
		w.alarm(notify.Recovery, "Another works.", "b")
		w.alarm(notify.Recovery, "Works.", "a")
		w.alarm(notify.Recovery, "Works.", "a")
		w.alarm(notify.Failure, "Failed anew.", "a")
		w.start(notify.Config{Channels: channels{"phone": phone}, Alerts: []string{"phone"}})
		pass(time.Second)

		assert.Equal(t, []string{
			"Failed.",
			"Failed.\nIt has failed 25 times since 2000-01-01 02:00 UTC.",
			"Works.\nIt had failed 26 times since 2000-01-01 02:00 UTC.",
			"Failed anew.",
		}, phone.got)
	})
}

func TestRetentionSparesWhatHasYetToBeTold(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		w.alarm(notify.Failure, "Nobody has channels.", "")
		pass(time.Hour)
		owed := time.Now()
		w.answer("hello", "c")
		pass(time.Hour)

		held, err := w.service(notify.Config{}).Hold(t.Context(), store.Retention{Before: time.Now()})
		require.NoError(t, err)
		assert.True(t, held.Before.Equal(owed))

		s := w.service(notify.Config{Channels: channels{"c": new(inbox)}})
		held, err = s.Hold(t.Context(), store.Retention{Before: time.Now()})
		require.NoError(t, err)
		assert.True(t, held.Before.Equal(time.Now()))
		assert.Len(t, w.list(s, notify.Query{Status: notify.Pending}), 1)
	})
}

func TestAnOwnerWithNoRouteIsNotSentToASharedChannel(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		phone, team := new(inbox), new(inbox)
		routes := map[string][]string{"ann": {"phone"}}
		w.start(notify.Config{Channels: channels{"phone": phone, "team": team}, Route: func(m notify.Message) []string { return routes[m.Owner] }})
		for _, owner := range []string{"ann", "bob", ""} {
			w.tell(notify.Notice{Message: notify.Message{Type: notify.Answer, Owner: owner, Text: "of " + owner}, To: []string{"team"}})
		}
		pass(time.Second)
		assert.Equal(t, []string{"of ann"}, phone.got)
		assert.Equal(t, []string{"of "}, team.got)
	})
}

func TestOnlyAPrivateChannelsLinkHasAKey(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		phone, team := new(inbox), new(inbox)
		cfg := notify.Config{
			Channels: channels{"phone": phone, "team": team}, Alerts: []string{"phone", "team"}, Private: []string{"phone"}, PublicURL: "https://example.com/s/",
		}
		s, _ := w.start(cfg)
		w.tell(notify.Notice{Message: notify.Message{Type: notify.Approval, ApprovalID: "a1"}, Page: "approval?id=a1", Alert: true, Answerable: true})
		pass(time.Second)
		assert.Equal(t, "https://example.com/s/approval?id=a1", team.tried[0].URL)

		key := strings.TrimPrefix(phone.tried[0].URL, "https://example.com/s/link?key=")
		d, err := s.Linked(t.Context(), key)
		require.NoError(t, err)
		assert.Equal(t, "a1", d.Message.ApprovalID)
		_, secret, _ := strings.Cut(key, ".")
		assert.NotContains(t, fmt.Sprint(d, w.list(s, notify.Query{})), secret)

		for _, wrong := range []string{"", d.ID, key + "x", team.tried[0].ID + ".", team.tried[0].ID + "." + secret} {
			_, err = s.Linked(t.Context(), wrong)
			require.ErrorIs(t, err, store.ErrNotFound, wrong)
		}

		cfg.Channels["phone"] = notify.ChannelFunc(func(_ context.Context, m notify.Message) error {
			return notify.Permanent(errors.New("refused " + m.URL))
		})
		echoed := world{t, inmem.New()}
		echoed.tell(notify.Notice{Page: "approval", To: []string{"phone"}, Answerable: true})
		require.NoError(t, echoed.service(cfg).Tick(t.Context()))
		assert.Regexp(t, `link\?key=dlv_\w+\.\[key\]\n`, team.got[1])

		cfg.Private = nil
		_, err = w.service(cfg).Linked(t.Context(), key)
		assert.ErrorIs(t, err, store.ErrNotFound)
	})
}
