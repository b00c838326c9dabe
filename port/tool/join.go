package tool

import (
	"context"
	"slices"
)

// Join returns a dispatcher that offers the tools of all those given, less any
// that are nil. Where two have a tool of one name, the first that does not yield
// is both listed and called. They are asked for their tools each time, so
// those may change.
func Join(ds ...Dispatcher) Dispatcher {
	return joined(slices.DeleteFunc(slices.Clone(ds), func(d Dispatcher) bool { return d == nil }))
}

type joined []Dispatcher

func (j joined) Tools(ctx context.Context) ([]Spec, error) {
	var all []Spec
	at := map[string]int{}
	for _, d := range j {
		specs, err := d.Tools(ctx)
		if err != nil {
			return nil, err
		}
		for _, s := range specs {
			i, seen := at[s.Name]
			if !seen {
				at[s.Name] = len(all)
				all = append(all, s)
			} else if all[i].Yields && !s.Yields {
				all[i] = s
			}
		}
	}
	return all, nil
}

// Dispatch goes by the listings. Trying each dispatcher until one does not say
// ErrUnknown would run a second tool after a first that failed with that error.
func (j joined) Dispatch(ctx context.Context, call Call) (Result, error) {
	var all []Spec
	var yielding Dispatcher
	for _, d := range j {
		specs, err := d.Tools(ctx)
		if err != nil {
			return Result{}, err
		}
		i := indexOf(specs, call.Name)
		if i >= 0 && !specs[i].Yields {
			return d.Dispatch(ctx, call)
		}
		if i >= 0 && yielding == nil {
			yielding = d
		}
		all = append(all, specs...)
	}

	if yielding != nil {
		return yielding.Dispatch(ctx, call)
	}
	return Result{}, unknown(call.Name, all)
}
