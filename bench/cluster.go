package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// clusterJobs is enough that the 250 ms for which River may hold back its last completions count for little.
const clusterJobs = 20_000

func benchCluster(b *bench) {
	b.withPostgres(func(s server) {
		for _, processes := range []int{1, 3} {
			times := map[string][]time.Duration{}
			for range 5 {
				for _, side := range []string{"steward", "river", "unique"} {
					times[side] = append(times[side], s.throughput(side, processes))
				}
			}
			rate := func(side string) float64 { return clusterJobs / percentile(times[side], 50).Seconds() }
			against := func(peer string) string {
				return fmt.Sprintf("%.2f× (%.0f, %.0f)", rate("steward")/rate(peer), rate("steward"), rate(peer))
			}
			b.report(fmt.Sprintf("Empty fires a second, to bare River's jobs (processes: %d)", processes),
				against("river"), "≥ 0.5×", rate("steward") >= rate("river")/2)
			b.report("The same, to River's unique jobs", against("unique"), "", false)
		}

		var ours, theirs []time.Duration
		for range 3 {
			ours, theirs = append(ours, s.throughput("steward-few", 1)), append(theirs, s.throughput("river-few", 1))
		}
		rate := func(times []time.Duration) float64 { return clusterJobs / percentile(times, 50).Seconds() }
		b.report(fmt.Sprintf("Fires that come %d at a time, to bare River's jobs", fewAtATime),
			fmt.Sprintf("%.2f× (%.0f, %.0f)", rate(ours)/rate(theirs), rate(ours), rate(theirs)), "≥ 0.6×", rate(ours) >= 0.6*rate(theirs))
	})
}

// throughput times jobs from their submission, by this process, to the last completion that the others store.
func (s server) throughput(side string, processes int) time.Duration {
	// No round pays for the vacuum or the checkpoint of the one before.
	s.exec("DROP SCHEMA IF EXISTS public, steward_river CASCADE", "CREATE SCHEMA public", "CHECKPOINT")
	submit, closeSide := sides[side].open(s.ctx, s.url)
	defer closeSide()
	completed := make(chan int, clusterJobs)
	for i := range processes {
		defer s.startNode(side, i, completed)()
	}
	time.Sleep(300 * time.Millisecond) // For them to start listening.

	start := time.Now()
	submit()
	for left := clusterJobs; left > 0; {
		select {
		case n := <-completed:
			left -= n
		case <-time.After(time.Minute):
			panic(fmt.Sprintf("%s has stalled with %d jobs left", side, left))
		}
	}
	return time.Since(start)
}

// startNode starts this program as a worker, and passes on what [runNode] prints.
func (s server) startNode(side string, i int, completed chan<- int) (stop func()) {
	cmd := exec.CommandContext(s.ctx, must(os.Executable()), "-node", side) //nolint:gosec // It is this program.
	if *cpuProfile != "" {
		cmd.Args = append(cmd.Args, "-cpuprofile", fmt.Sprint(*cpuProfile, ".", side, i))
	}
	cmd.Env, cmd.Stderr = append(os.Environ(), nodeURL+"="+s.url), os.Stderr
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	lines := bufio.NewScanner(out)
	if !lines.Scan() {
		panic(fmt.Sprint("a worker did not start: ", cmd.Wait()))
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for lines.Scan() {
			completed <- must(strconv.Atoi(lines.Text()))
		}
	}()
	return func() {
		check(in.Close())
		<-drained
		check(cmd.Wait())
	}
}
