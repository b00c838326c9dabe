package nesting

import (
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/internal/fixture/pgtest"
	"github.com/steward/steward/port/work"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/storage/postgres"
	"github.com/steward/steward/storage/sqlite"
)

var (
	faults = flag.Int("faults", 40, "how many faults to inject into random jobs, on each store")
	seed   = flag.Uint64("seed", 1, "the seed of the random jobs")
)

func TestMain(m *testing.M) {
	fixture.ClearProviders()
	os.Exit(pgtest.Main(m))
}

// chains has each kind directly inside each that can start it, and two that are deep.
var chains = []string{
	"task", "task task", "task workflow",
	"workflow", "workflow task", "workflow agent", "workflow workflow", "workflow agent workflow",
	"fire task",
	"routine", "routine task", "routine agent task", "routine workflow",
	"plan agent",
	"fire task workflow task", "routine workflow task task",
}

func TestTheTableHasEveryNesting(t *testing.T) {
	for outer, kinds := range inside {
		for _, inner := range kinds {
			assert.True(t, slices.ContainsFunc(chains, func(c string) bool { return strings.Contains(c, outer+" "+inner) }), "%s in %s", inner, outer)
		}
	}
}

func TestAFaultAtEveryWrite(t *testing.T) {
	for _, chain := range chains {
		for _, j := range []job{{}, {approval: true}, {fails: true}, {approval: true, fails: true}} {
			j.chain = strings.Fields(chain)
			if j.fails && !slices.Contains(j.chain, "workflow") {
				continue // It owes no compensation.
			}
			t.Run(j.String(), func(t *testing.T) {
				t.Parallel()
				writes := writesOf(t, j)
				for n := 1; n <= writes; n += stride {
					for _, f := range append(slices.Clip(everyFault), fault{outage: true}) {
						// A second attempt is allowed wherever none is due, to show that none is made.
						j.retries = !f.crash && !f.outage && !j.fails
						inMemory(t, j, map[int]fault{n: f})
					}
				}
			})
		}
	}
}

// inMemory tries a job on a fake clock, so that a dead process's writes are tried for as long as real ones.
func inMemory(t *testing.T, j job, faults map[int]fault) *injector {
	in := &injector{faults: faults, death: errDisk}
	synctest.Test(t, func(t *testing.T) { try(t, j, inmem.New(), in) })
	return in
}

// writesOf counts the writes of a job that meets no fault.
func writesOf(t *testing.T, j job) int {
	j.retries = false
	return inMemory(t, j, nil).writes
}

func TestFaultsInRandomJobs(t *testing.T) {
	// On a real clock, a dead process is told so at once.
	death := errors.Join(errDisk, work.ErrLeaseLost)
	stores := map[string]func(*testing.T, job, map[int]fault) *injector{
		"inmem": inMemory,
		"sqlite": func(t *testing.T, j job, faults map[int]fault) *injector {
			db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "steward.db"))
			require.NoError(t, err)
			defer db.Close()
			in := &injector{faults: faults, death: death}
			try(t, j, db.Stores(), in)
			return in
		},
		"postgres": func(t *testing.T, j job, faults map[int]fault) *injector {
			db, err := postgres.Open(t.Context(), pgtest.URL(t))
			require.NoError(t, err)
			defer db.Close()
			in := &injector{faults: faults, death: death}
			try(t, j, db.Stores(), in)
			return in
		},
	}
	for name, tryOn := range stores {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(*seed, uint64(len(name))))
			var injected, jobs int
			for ; injected < *faults; jobs++ {
				j := randomJob(random)
				injected += tryOn(t, j, randomFaults(random, writesOf(t, j))).injected
			}
			t.Logf("%d faults in %d jobs", injected, jobs)
		})
	}
}

func randomJob(random *rand.Rand) job {
	pick := func(kinds []string) string { return kinds[random.IntN(len(kinds))] }
	j := job{approval: random.IntN(2) == 0, fails: random.IntN(3) == 0}
	j.chain = []string{pick([]string{"fire", "routine", "routine", "workflow", "task", "plan"})}
	depth := 2 + random.IntN(4)
	if j.chain[0] == "plan" {
		depth = 2 // Its worker has no tool that starts other work.
	}
	for len(j.chain) < depth {
		j.chain = append(j.chain, pick(inside[j.chain[len(j.chain)-1]]))
	}
	return j
}

// randomFaults returns up to four, so that some strike during the recovery from others.
func randomFaults(random *rand.Rand, writes int) map[int]fault {
	faults := map[int]fault{}
	for range 1 + random.IntN(4) {
		faults[1+random.IntN(writes)] = everyFault[random.IntN(len(everyFault))]
	}
	return faults
}
