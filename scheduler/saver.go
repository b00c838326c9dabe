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
	worker *durable.Worker

	mu      sync.Mutex
	filling *batch // Takes changes until the one before it has committed.
	last    *batch
	usual   int // The size of the batch before, to spare the next one its growing.
}

type batch struct {
	changes []Change
	done    chan struct{}
	lost    []string
	err     error
}

// save returns when the change has committed, whether or not ctx has ended.
func (s *saver) save(ctx context.Context, c Change) error {
	s.mu.Lock()
	b, before, leads := s.filling, s.last, s.filling == nil
	if leads {
		b = &batch{done: make(chan struct{}), changes: make([]Change, 0, s.usual)}
		s.filling, s.last = b, b
	}
	b.changes = append(b.changes, c)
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
		s.worker.AfterClaim()
		s.mu.Lock()
		s.filling, s.usual = nil, len(b.changes)
		s.mu.Unlock()
		b.lost, b.err = s.fires.Save(context.WithoutCancel(ctx), b.changes)
		b.changes = nil
		close(b.done)
	}
	<-b.done
	if b.err == nil && slices.Contains(b.lost, c.Fire.ID) {
		return work.ErrLeaseLost
	}
	return b.err
}
