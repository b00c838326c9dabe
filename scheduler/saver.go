package scheduler

import (
	"context"
	"slices"
	"sync"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/work"
)

// saver stores the changes of concurrent fires together. Those that come while
// one transaction commits share the next, so none waits for a timer and a busy
// scheduler syncs the disk once for hundreds of fires.
type saver struct {
	fires  FireStore
	runner *durable.Runner

	mu      sync.Mutex
	filling *batch // Takes changes until the one before it has committed.
	last    *batch
	spare   [][]Change // Emptied lists of earlier batches, of which two are in use at most.
}

type batch struct {
	changes []Change
	done    chan struct{}
	lost    []string
	err     error
}

// save returns when the change has committed. Others depend on ctx, so it must not end.
// fill writes it in place: it is large, and copies would grow the stack of each waiting goroutine.
func (s *saver) save(ctx context.Context, fireID string, fill func(*Change)) error {
	s.mu.Lock()
	b, before, leads := s.filling, s.last, s.filling == nil
	if leads {
		b = &batch{done: make(chan struct{})}
		if n := len(s.spare) - 1; n >= 0 {
			b.changes, s.spare = s.spare[n], s.spare[:n]
		}
		s.filling, s.last = b, b
	}
	b.changes = append(b.changes, Change{})
	fill(&b.changes[len(b.changes)-1])
	s.mu.Unlock()

	if leads {
		if before != nil {
			<-before.done
		}
		durable.Gather(func() int {
			s.mu.Lock()
			defer s.mu.Unlock()
			return len(b.changes)
		})
		s.runner.AfterClaim()
		s.mu.Lock()
		s.filling = nil
		s.mu.Unlock()
		b.lost, b.err = s.fires.Save(ctx, b.changes)
		clear(b.changes)
		s.mu.Lock()
		s.spare = append(s.spare, b.changes[:0])
		s.mu.Unlock()
		close(b.done)
	}
	<-b.done
	if b.err == nil && slices.Contains(b.lost, fireID) {
		return work.ErrLeaseLost
	}
	return b.err
}
