package index_test

import (
	"fmt"

	"github.com/steward/steward/memory/index"
)

func ExampleTable() {
	var t index.Table
	tea := index.Entry{Terms: []index.Term{{Text: "tea", Weight: 7}}, Traits: 1}
	t.Add(4, tea)
	t.Add(2, tea)
	t.Add(9, tea)
	t.Remove(4, tea)
	fmt.Println(t.Find(index.Lookup{Read: []string{"tea", "coffee"}}).Lists)
	// Output: [[{2 7} {9 7}] []]
}
