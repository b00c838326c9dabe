package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/injected"
	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/memory/internal/rank"
	"github.com/steward/steward/port/store"
)

const (
	prefetchHits = 10
	maxBullets   = 3
	bulletRunes  = 200
)

// Recall is what the archive has to add to a message.
type Recall struct {
	Trigger Trigger `json:"trigger"`
	Bullets []Hit   `json:"bullets"` // At most three, each cut to the part that matched.
	Text    string  `json:"text"`    // The <supporting_recall> block; empty without bullets.
}

// Recall passes a message through the gate, and returns what fits it. The
// prefetch is the ten best matches. If the gate opens, bullets are sought
// among all of them, and wording that points to the past lowers the bar.
func (s *Service) Recall(ctx context.Context, scope, message string) (Recall, error) {
	out := Recall{Trigger: NoTrigger, Bullets: []Hit{}}
	if !s.on() {
		return out, checkScope(scope)
	}
	message = injected.Strip(message)
	res, err := s.rank(ctx, scope, message, prefetchHits)
	if err != nil {
		return out, err
	}
	good, best := 0, rank.None
	for _, m := range res.Matches[:min(prefetchHits, len(res.Matches))] {
		if !m.Direct {
			continue
		}
		switch best = max(best, m.Fit); m.Fit {
		case rank.Strong:
			good += strongHits
		case rank.Good:
			good++
		}
	}
	out.Trigger = Classify(message, good)
	if out.Trigger == NoTrigger || out.Trigger == AnalogyDebug && best < rank.Good && asksToRepeat(message) {
		return out, nil
	}

	fitting := slices.DeleteFunc(res.Matches, func(m rank.Match) bool { return !m.Direct || m.Fit == rank.None })
	// The message may have been stored already, and is no news to itself.
	seen := map[string]bool{sameKey(message): true}
	out.Bullets, err = s.fetch(ctx, scope, fitting, maxBullets, func(h Hit) bool {
		whole, shown := sameKey(h.Text), sameKey(excerpt(h.Text, res.Terms, bulletRunes))
		fresh := !seen[whole] && !seen[shown]
		seen[whole], seen[shown] = true, true
		return fresh
	})
	if err != nil || len(out.Bullets) == 0 {
		return out, err
	}
	for i, b := range out.Bullets {
		out.Bullets[i].Text = excerpt(b.Text, res.Terms, bulletRunes)
	}
	out.Text = s.render(out.Bullets)
	return out, nil
}

// leadWithLastEpisode puts the scope's last episode first. A search cannot be
// trusted to: it prefers short texts, and knows a repeated one by its first date.
func (s *Service) leadWithLastEpisode(ctx context.Context, scope string, r Recall) (Recall, error) {
	item, err := s.cfg.Stores.Items.LastEpisode(ctx, scope)
	if errors.Is(err, store.ErrNotFound) {
		return r, nil
	} else if err != nil {
		return r, fmt.Errorf("read the last episode: %w", err)
	}
	last := newHit(Place{Item: item}, 0)
	last.Text = runes.Shorten(oneLine(last.Text), resultRunes)
	others := slices.DeleteFunc(r.Bullets, func(h Hit) bool {
		return h.ID == last.ID || h.Title == last.Title && sameKey(h.Text) == sameKey(last.Text)
	})
	r.Bullets = append([]Hit{last}, others[:min(len(others), maxBullets-1)]...)
	r.Text = s.render(r.Bullets)
	return r, nil
}

// render puts hits in the tag by which [Service.Add] knows not to store them again.
func (s *Service) render(hits []Hit) string {
	var lines strings.Builder
	for _, h := range hits {
		lines.WriteString(bullet(s.describe(h)))
	}
	return "<" + injected.RecallTag + ">\n" + lines.String() + "</" + injected.RecallTag + ">"
}

// describe gives a hit as a model sees it: what was said, where, by whom and when.
func (s *Service) describe(h Hit) string {
	text := h.Text
	if h.Title != "" {
		text = runes.Shorten(h.Title, titleRunes) + ": " + text
	}
	if h.ConversationTitle != "" {
		text += " (from: " + runes.Shorten(h.ConversationTitle, titleRunes) + ")"
	}
	origin := h.CreatedAt.In(s.cfg.Location).Format(time.DateOnly)
	if who := cmp.Or(h.Speaker, string(h.Role)); who != "" {
		origin = who + ", " + origin
	}
	return text + " [" + origin + "]"
}
