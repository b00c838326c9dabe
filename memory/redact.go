package memory

import (
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward/internal/injected"
	"github.com/steward/steward/internal/runes"
)

const forgottenBullet = "- (forgotten)\n"

// redactBlocks blanks those bullets of the injected blocks in text for which quotes is true.
func redactBlocks(text string, quotes func(bullet string) bool) string {
	var out strings.Builder
	inBlock := false
	for line := range strings.Lines(text) {
		bullet, isBullet := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "- ")
		switch {
		case inBlock && isBullet:
			if quotes(bullet) {
				line = forgottenBullet
			}
		case hasTag(line, "<"):
			inBlock = true
		case hasTag(line, "</"):
			inBlock = false
		}
		out.WriteString(line)
	}
	return out.String()
}

func hasTag(line, opening string) bool {
	return strings.Contains(line, opening+injected.RecallTag+">") || strings.Contains(line, opening+injected.BriefTag+">")
}

// quotedBy returns a function that reports whether a bullet shows one of the records.
func (r records) quotedBy() func(bullet string) bool {
	contents := sync.OnceValue(func() []string { // Most scopes have no copies to look through.
		texts := make([]string, len(r.items))
		for i, item := range r.items {
			texts[i] = shown(item.Content)
		}
		return texts
	})
	return func(bullet string) bool {
		for i, content := range contents() {
			if strings.Contains(content, r.items[i].excerptIn(bullet)) {
				return true
			}
		}
		return slices.ContainsFunc(r.notes, func(n Note) bool { return strings.HasPrefix(bullet, shown(remark(n.Summary, ""))) })
	}
}

// excerptIn returns a bullet without what [describe] would have put round an excerpt of i.
func (i Item) excerptIn(bullet string) string {
	if at := strings.LastIndex(bullet, " ["); at >= 0 {
		bullet = bullet[:at]
	}
	bullet = strings.TrimSuffix(bullet, " (from: "+shown(runes.Shorten(i.ConversationTitle, titleRunes))+")")
	bullet = strings.TrimPrefix(bullet, shown(runes.Shorten(i.Title, titleRunes)+":")+" ")
	return strings.Trim(bullet, runes.Ellipsis+" ")
}
