package crashtest

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/storage/file"
	"github.com/steward/steward/task/ledger"
)

func ledgers(w world) (all []*ledger.Ledger) {
	for _, store := range []ledger.Store{w.stores.Ledger, file.NewLedger(filepath.Join(w.dir, "ledger"))} {
		l, _ := ledger.New(ledger.Config{Store: store})
		all = append(all, l)
	}
	return all
}

// ledgerVictim dies right after its last note, which must have been stored by then.
func ledgerVictim(ctx context.Context, w world, name string) error {
	for _, l := range ledgers(w) {
		e, err := l.Open(ctx, ledger.Request{Intent: "Shared", Key: "shared"})
		for i := 0; i < 3 && err == nil; i++ {
			_, err = l.AppendNote(ctx, e.ID, fmt.Sprint(name, "-", i))
		}
		if err != nil {
			return err
		}
	}
	die()
	return nil
}

func TestTwentyProcessesLoseNoNote(t *testing.T) {
	w := newWorld(t)
	var writers []*exec.Cmd
	var want []string
	for i := range 20 {
		writers = append(writers, w.start(t, "ledger", fmt.Sprint(i)))
		want = append(want, fmt.Sprint(i, "-0"), fmt.Sprint(i, "-1"), fmt.Sprint(i, "-2"))
	}
	for _, cmd := range writers {
		killed(t, cmd)
	}
	for _, l := range ledgers(w) {
		found, err := l.List(t.Context(), ledger.Query{})
		require.NoError(t, err)
		require.Len(t, found.Entries, 1)
		assert.ElementsMatch(t, want, strings.Split(found.Entries[0].Notes, " | "))
	}
}
