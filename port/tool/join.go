package tool

import (
	"context"
	"slices"
)

// Join returns a dispatcher that offers the tools of all those given, less any
// that are nil. Where two have a tool of one name, the first is both listed and
// called. They are asked for their tools each time, so those may change.
func Join(ds ...Dispatcher) Dispatcher {
	return joined(slices.DeleteFunc(slices.Clone(ds), func(d Dispatcher) bool { return d == nil }))
}

type joined []Dispatcher

func (j joined) Tools(ctx context.Context) ([]Spec, error) {
	var all []Spec
	seen := map[string]bool{}
	for _, d := range j {
		specs, err := d.Tools(ctx)
		if err != nil {
			return nil, err
		}
		for _, s := range specs {
			if !seen[s.Name] {
				all, seen[s.Name] = append(all, s), true
			}
		}
	}
	return all, nil
}

// Dispatch goes by the listings. Trying each dispatcher until one does not say
// ErrUnknown would run a second tool after a first that failed with that error.
func (j joined) Dispatch(ctx context.Context, call Call) (Result, error) {
	var all []Spec
	for _, d := range j {
		specs, err := d.Tools(ctx)
		if err != nil {
			return Result{}, err
		}
		if slices.ContainsFunc(specs, func(s Spec) bool { return s.Name == call.Name }) {
			return d.Dispatch(ctx, call)
		}
		all = append(all, specs...)
	}
	return Result{}, unknown(call.Name, all)
}
