package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

var soakTime = flag.Duration("soak", time.Minute, "how long the soak suite keeps its daemon busy")

// gauge is something that a leak would make grow.
type gauge struct {
	name string
	read func() float64
}

var gauges = []gauge{
	{"Goroutines", func() float64 { return float64(runtime.NumGoroutine()) }},
	{"Open files", func() float64 { return float64(len(must(os.ReadDir("/dev/fd")))) }},
	{"Live heap, in MiB", liveHeap},
}

// benchSoak keeps a daemon busy with everything at once. A gauge swings with the
// work in hand, so each fifth of the time is judged by its median.
func benchSoak(b *bench) {
	const parts, samples = 5, 25
	before := runtime.NumGoroutine()
	d := b.newDaemon()
	ctx, stop := context.WithCancel(b.ctx)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return d.Run(ctx) })
	for _, use := range d.uses() {
		g.Go(func() error {
			for n := 0; ctx.Err() == nil; n++ {
				if err := use.do(ctx, n); err != nil && ctx.Err() == nil {
					return err
				}
				time.Sleep(use.pause)
			}
			return nil
		})
	}

	medians := make([][]float64, len(gauges))
	for range parts {
		seen := make([][]float64, len(gauges))
		for i := 0; i < samples && ctx.Err() == nil; i++ {
			time.Sleep(*soakTime / (parts * samples))
			for j, gauge := range gauges {
				seen[j] = append(seen[j], gauge.read())
			}
		}
		if ctx.Err() != nil {
			check(g.Wait())
		}
		for j := range gauges {
			medians[j] = append(medians[j], slices.Sorted(slices.Values(seen[j]))[samples/2])
		}
	}
	stop()
	check(g.Wait())
	d.close()

	b.report("Work done in "+soakTime.String(), d.workDone.String(), "", false)
	b.report("Warnings and errors logged", fmt.Sprint(d.logged.Load()), "0", d.logged.Load() == 0)
	for j, gauge := range gauges { // The first fifth fills the pools and caches.
		b.report(gauge.name+", in each fifth", fmt.Sprintf("%.3g", medians[j]), "last ≤ 1.25× second", medians[j][parts-1] <= 1.25*medians[j][1])
	}
	time.Sleep(time.Second) // Closed connections end their goroutines in their own time.
	left := max(0, runtime.NumGoroutine()-before)
	b.report("Goroutines left after the stop", fmt.Sprint(left), "0", left == 0)
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}
