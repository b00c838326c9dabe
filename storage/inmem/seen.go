package inmem

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/steward/steward/task"
)

type seer struct{ taskID, owner string }

type sighting struct {
	value string
	at    time.Time
}

type seen struct{ *db }

func (s seen) Get(ctx context.Context, taskID, owner string, names []string) (map[string]string, error) {
	return get(ctx, s.db, func() (map[string]string, error) {
		found := map[string]string{}
		for _, name := range names {
			if sighted, ok := s.seen[seer{taskID, owner}][name]; ok {
				found[name] = sighted.value
			}
		}
		return found, nil
	})
}

func (d *db) putSeen(c task.Change) {
	if len(c.Seen.Values) == 0 {
		return
	}
	who := seer{c.Run.TaskID, c.Run.Owner}
	if d.seen[who] == nil {
		d.seen[who] = map[string]sighting{}
	}
	all := d.seen[who]
	for name, value := range c.Seen.Values {
		all[name] = sighting{value, c.Run.FinishedAt}
	}

	if over := len(all) - c.Seen.Keep; over > 0 {
		oldestFirst := slices.SortedFunc(maps.Keys(all), func(a, b string) int { return all[a].at.Compare(all[b].at) })
		for _, name := range oldestFirst[:over] {
			delete(all, name)
		}
	}
}

// removeKept removes what is kept between runs for tasks or owners, and counts its deliveries.
func (d *db) removeKept(match func(taskID, owner string) bool) int {
	maps.DeleteFunc(d.seen, func(who seer, _ map[string]sighting) bool { return match(who.taskID, who.owner) })
	return d.outbox.remove(match)
}
