package schema

import (
	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/port/invalid"
)

// The work that one document may take, in applications of a rule to a value.
const (
	baseSteps     = 200_000
	stepsPerValue = 50
)

// budget is the work that remains for a document.
type budget struct{ limit, spent int }

func newBudget(doc *jsontree.Node) budget {
	return budget{limit: baseSteps + stepsPerValue*countValues(doc)}
}

func (b *budget) spend(steps int) bool {
	b.spent += steps
	return b.spent <= b.limit
}

func (b *budget) err() error {
	if b.spent <= b.limit {
		return nil
	}
	return invalid.Field("", "takes more than the limit of %d steps to check against its schema", b.limit)
}

// checkCost refuses a document that would take too long to validate.
// gojsonschema cannot be interrupted, and a recursive schema with alternatives
// takes it time exponential in the document's depth, so its work is counted first.
func checkCost(root *rule, doc *jsontree.Node) error {
	b := newBudget(doc)
	b.apply(doc, root)
	return b.err()
}

// apply spends what applying the rules to n could, and reports whether any is left.
func (b *budget) apply(n *jsontree.Node, rules ...*rule) bool {
	for _, r := range rules {
		if r == nil {
			continue
		}
		if !b.spend(r.weight) {
			return false
		}
		if r.admits(n.Kind) && (!b.apply(n, r.inPlace()...) || !b.applyWithin(n, r)) {
			return false
		}
	}
	return true
}

func (b *budget) applyWithin(n *jsontree.Node, r *rule) bool {
	for i, child := range n.Children {
		var ok bool
		if n.Kind == jsontree.Array {
			ok = b.spend(1) && b.apply(child, r.forItem(i)...) && b.apply(child, r.contains)
		} else {
			ok = b.spend(1+len(r.patterns)) && b.apply(child, r.forMember(child.Key)...) &&
				b.apply(&jsontree.Node{Kind: jsontree.String}, r.keys)
		}
		if !ok {
			return false
		}
	}
	return true
}

func countValues(n *jsontree.Node) int {
	count := 1
	for _, c := range n.Children {
		count += countValues(c)
	}
	return count
}
