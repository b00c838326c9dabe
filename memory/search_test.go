package memory_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
)

func TestSearchFindsEveryKindOfWord(t *testing.T) {
	h := start(t, memory.Config{})
	h.add(
		fact("short", "The API is written in Go over SQL"), fact("snake", "Raise max_retry_count to nine"),
		fact("camel", "parseHTTPHeader leaks"), fact("accent", "Lunch at the Café Zürich"), fact("verb", "She bought two bicycles"),
		fact("zh", "我们决定把数据库迁移到上海"), fact("cat", "我养了一只猫"), fact("ja", "来週、東京でラーメンを食べます"), fact("ko", "내일 서울에서 회의가 있습니다"),
		fact("ru", "Встреча в Москве"), fact("kind", "We adopted a puppy"),
	)
	for query, want := range map[string]string{
		"api": "short", "Go": "short", "SQL?": "short", "max_retry_count": "snake", "maxRetryCount": "snake", "retry": "snake",
		"http header": "camel", "cafe zurich": "accent", "buy a bicycle": "verb", "数据库": "zh", "猫叫什么": "cat",
		"ラーメン": "ja", "東京": "ja", "서울": "ko", "회의는": "ko", "МОСКВЕ": "ru", "pets": "kind",
	} {
		h.Equal([]string{want}, h.search(query), query)
	}
	h.Empty(h.search("xyzzy nonexistent topic"))
}

func TestQueryIsOnlyText(t *testing.T) {
	h := start(t, memory.Config{})
	h.add(fact("1", "tea"), fact("2", "milk"))
	for _, query := range []string{`"tea`, "tea* AND (", "NOT tea", "tea'; DROP TABLE x--", "%tea_", "\x00\xfftea", "^tea @03 ~milx", strings.Repeat("zz ", 1<<20) + "tea"} {
		h.Equal([]string{"1"}, h.search(query))
	}
	var long strings.Builder
	for i := range 100 {
		fmt.Fprintf(&long, "w%d ", i)
	}
	h.Equal([]string{"2"}, h.search(long.String()+"milk"))
	h.Empty(h.search(""))
	_, err := h.Search(h.ctx, scope, "tea", -1)
	h.ErrorAs(err, new(*invalid.Error))
	_, err = h.Search(h.ctx, "", "tea", 1)
	h.ErrorContains(err, "scope: is required")
}

func TestRankingUsesSpeakersDatesAndReplies(t *testing.T) {
	h := start(t, memory.Config{})
	turn := func(conversation, id, speaker, text string, daysAgo int) memory.Item {
		return memory.Item{ID: id, ConversationID: conversation, Speaker: speaker, Content: text, CreatedAt: epoch.AddDate(0, 0, -daysAgo)}
	}
	h.add(
		turn("a", "ana", "Ana", "I repaired the boiler.", 60), turn("b", "ben", "Ben", "I repaired the boiler too.", 1),
		turn("c", "question", "Ana", "Where did you hide the spare key?", 90),
		turn("d", "between", "Ana", "The weather is awful.", 90),
		turn("c", "reply", "Ben", "Under the blue flowerpot.", 90),
	)
	h.Equal("ana", h.search("What did Ana repair?")[0])
	h.Equal("ben", h.search("What did Ben repair?")[0])
	h.Equal("ana", h.search("boiler in January")[0])
	h.Equal([]string{"ben"}, h.search("What did we discuss yesterday?"))
	h.ElementsMatch([]string{"ben", "reply"}, h.search("Ben"))
	h.Equal([]string{"reply", "question"}, h.search("Where did Ben hide the spare key?"), "a turn of another conversation is no neighbour")
}

func TestLongItemsAreFoundOnceByTheirChunk(t *testing.T) {
	h := start(t, memory.Config{})
	var text strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&text, "common n%d ", i)
	}
	h.add(fact("long", text.String()))
	h.Equal([]string{"long"}, h.search("common"))
	for _, word := range []string{"n0", "n1500", "n2999"} {
		hits, err := h.Search(h.ctx, scope, word, 0)
		h.NoError(err)
		h.Contains(strings.Fields(hits[0].Text), word)
		h.LessOrEqual(len(hits[0].Text), 1800)
	}
}

func TestAddIsIdempotentAndWhole(t *testing.T) {
	h := start(t, memory.Config{})
	h.add(fact("1", "tea"), fact("", "milk"))
	h.clock.Advance(day)
	n, err := h.Add(h.ctx, scope, fact("1", "coffee"), fact("", "milk"), fact("blank", " \n"))
	h.NoError(err)
	h.Zero(n)

	_, err = h.Add(h.ctx, scope, fact("2", "fine"), memory.Item{ID: "a\nb", Kind: "episod", Content: strings.Repeat("x", 1<<20+1)})
	h.ErrorContains(err, `items[1].kind: is "episod": use turn, observation or episode; did you mean "episode"?`)
	h.ErrorContains(err, "items[1].id")
	h.ErrorContains(err, "items[1].content: is longer than the limit")
	h.Len(h.items(), 2)
}

func TestUpdateAndForget(t *testing.T) {
	h := start(t, memory.Config{})
	h.add(memory.Item{ID: "e", Kind: memory.Episode, Content: "The password is swordfish"}, said("c", "1", "walrus"), said("d", "2", "penguin"))
	h.note(memory.Note{Kind: memory.OpenLoop, Summary: "feed the walrus", ConversationID: "c"})

	item, err := h.Update(h.ctx, scope, "e", "It was rotated")
	h.NoError(err)
	h.Equal("It was rotated", item.Title)
	h.Empty(h.search("swordfish"))
	h.Equal([]string{"e"}, h.search("rotate"))
	_, err = h.Update(h.ctx, "other", "e", "text")
	h.ErrorIs(err, store.ErrNotFound)
	h.ErrorIs(h.Forget(h.ctx, "other", "e"), store.ErrNotFound)

	// An empty id must never widen to the scope.
	h.Error(h.Forget(h.ctx, scope, ""))
	_, err = h.ForgetConversation(h.ctx, scope, "")
	h.Error(err)

	h.NoError(h.Forget(h.ctx, scope, "e"))
	n, err := h.ForgetConversation(h.ctx, scope, "c")
	h.NoError(err)
	h.Equal(2, n)
	h.Empty(h.notes())
	h.Equal([]string{"2"}, h.search("rotate walrus penguin"))
	n, err = h.ForgetScope(h.ctx, scope)
	h.NoError(err)
	h.Equal(1, n)
	h.Empty(h.search("penguin"))
}
