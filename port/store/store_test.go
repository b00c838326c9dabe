package store_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/port/store"
)

func ExampleAll() {
	pages := map[string]store.Page[string]{
		"":       {Items: []string{"a", "b"}, Next: "second"},
		"second": {Items: []string{"c"}},
	}
	list := func(_ context.Context, p store.Paging) (store.Page[string], error) { return pages[p.Cursor], nil }

	for item, err := range store.All(context.Background(), list) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(item)
	}
	// Output:
	// a
	// b
	// c
}

func TestPagingSize(t *testing.T) {
	for limit, want := range map[int]int{-1: 50, 0: 50, 1: 1, 1000: 1000, 1001: 1000} {
		assert.Equal(t, want, store.Paging{Limit: limit}.Size())
	}
}

func TestAllStops(t *testing.T) {
	calls := 0
	all := store.All(t.Context(), func(_ context.Context, p store.Paging) (store.Page[int], error) {
		if calls++; p.Cursor != "" {
			return store.Page[int]{}, assert.AnError
		}
		return store.Page[int]{Items: []int{1}, Next: "more"}, nil
	})
	for _, err := range all {
		assert.NoError(t, err)
		break
	}
	assert.Equal(t, 1, calls, "a loop that breaks asks for no more")

	var errs []error
	for _, err := range all {
		errs = append(errs, err)
	}
	assert.Equal(t, []error{nil, assert.AnError}, errs, "a second loop starts again, and ends at the error")
}
