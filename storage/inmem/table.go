package inmem

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage/internal/cursor"
)

// clone copies v through JSON, so that nothing is shared with the caller and a
// value reads back exactly as it does from the SQL stores.
func clone[T any](v T) (T, error) {
	var out T
	body, err := jsonx.Marshal(v)
	if err == nil {
		err = json.Unmarshal(body, &out)
	}
	return out, err
}

func notFound(kind, id string) error { return fmt.Errorf("%s %q: %w", kind, id, store.ErrNotFound) }
func conflict(kind, id string) error { return fmt.Errorf("%s %q: %w", kind, id, store.ErrConflict) }

// table holds records by id, in the order in which they were added. Its zero
// value is empty. Callers clone what they put in and what find gives them.
type table[T any] struct {
	rows []*row[T]
	byID map[string]*row[T]
	seq  int64
}

type row[T any] struct {
	seq   int64
	id    string
	value T
}

// find returns the stored record itself, or nil.
func (t *table[T]) find(id string) *T {
	if r := t.byID[id]; r != nil {
		return &r.value
	}
	return nil
}

// get returns a copy of a record, or [store.ErrNotFound].
func (t *table[T]) get(kind, id string) (T, error) {
	if v := t.find(id); v != nil {
		return clone(*v)
	}
	var zero T
	return zero, notFound(kind, id)
}

// among returns copies of those of the records that exist, by id.
func (t *table[T]) among(ids []string) (map[string]T, error) {
	found := map[string]T{}
	for _, id := range ids {
		if v := t.find(id); v != nil {
			found[id] = *v
		}
	}
	return clone(found)
}

// require returns ids as a set, or [store.ErrNotFound] for the first that has no record.
func (t *table[T]) require(kind string, ids []string) (map[string]bool, error) {
	set := map[string]bool{}
	for _, id := range ids {
		if t.find(id) == nil {
			return nil, notFound(kind, id)
		}
		set[id] = true
	}
	return set, nil
}

// put adds a record, or replaces it in its place.
func (t *table[T]) put(id string, v T) {
	if r := t.byID[id]; r != nil {
		r.value = v
		return
	}
	if t.byID == nil {
		t.byID = map[string]*row[T]{}
	}
	t.seq++
	r := &row[T]{t.seq, id, v}
	t.rows, t.byID[id] = append(t.rows, r), r
}

// all yields the stored records themselves, oldest first.
func (t *table[T]) all(yield func(*T) bool) {
	for _, r := range t.rows {
		if !yield(&r.value) {
			return
		}
	}
}

// remove deletes the records that match, and counts them.
func (t *table[T]) remove(match func(*T) bool) int {
	before := len(t.rows)
	t.rows = slices.DeleteFunc(t.rows, func(r *row[T]) bool {
		gone := match(&r.value)
		if gone {
			delete(t.byID, r.id)
		}
		return gone
	})
	return before - len(t.rows)
}

// page returns copies of the records that match, newest first.
func (t *table[T]) page(p store.Paging, match func(*T) bool) (store.Page[T], error) {
	before, err := cursor.Before(p)
	if err != nil {
		return store.Page[T]{}, err
	}
	end, _ := slices.BinarySearchFunc(t.rows, before, func(r *row[T], seq int64) int { return cmp.Compare(r.seq, seq) })
	out := store.Page[T]{Items: []T{}}
	var last int64
	for _, r := range slices.Backward(t.rows[:end]) {
		if !match(&r.value) {
			continue
		}
		if len(out.Items) == p.Size() {
			out.Next = cursor.After(last)
			break
		}
		out.Items, last = append(out.Items, r.value), r.seq
	}
	return clone(out)
}

// selects reports whether a filter, which is empty for any value, lets v through.
func selects[T ~string](filter, v T) bool { return filter == "" || filter == v }
