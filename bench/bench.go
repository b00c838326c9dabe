package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// bench is what a suite measures and reports with.
type bench struct {
	ctx    context.Context
	suite  string
	dir    string // A scratch folder, removed afterwards.
	shared string // The folder of public data.
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// report prints a result, and whether it meets its target.
func (b *bench) report(measure, result, target string, met bool) {
	verdict := "met"
	if target == "" {
		verdict = ""
	} else if !met {
		verdict = "MISSED"
	}
	fmt.Printf("| %s | %s | %s | %s | %s |\n", b.suite, measure, result, target, verdict)
}

// atMost reports that ours may take at most limit times as long as base.
func (b *bench) atMost(measure string, ours, base time.Duration, limit float64) {
	b.report(measure, ratioOf(ours, base), fmt.Sprintf("≤ %g×", limit), float64(ours) <= limit*float64(base))
}

// ratio reports how many times as long as base ours takes, where there is no target.
func (b *bench) ratio(measure string, ours, base time.Duration) {
	b.report(measure, ratioOf(ours, base), "", false)
}

func ratioOf(ours, base time.Duration) string {
	return fmt.Sprintf("%.2f× (%s, %s)", float64(ours)/float64(base), round(ours), round(base))
}

// compare returns the median time of one call of each function. They take turns,
// batch calls at a time, so that a noisy machine slows them all alike.
func compare(rounds, batch int, sides ...func()) []time.Duration {
	times := make([][]time.Duration, len(sides))
	for range rounds {
		for i, side := range sides {
			start := time.Now()
			for range batch {
				side()
			}
			times[i] = append(times[i], time.Since(start)/time.Duration(batch))
		}
	}
	medians := make([]time.Duration, len(sides))
	for i := range sides {
		medians[i] = percentile(times[i], 50)
	}
	return medians
}

func percentile(times []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)-1)*p/100]
}

// round keeps three digits.
func round(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

// check and must end the program on an error: a figure measured past one means nothing.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// times returns a function that calls f n times.
func times(n int, f func()) func() {
	return func() {
		for range n {
			f()
		}
	}
}
