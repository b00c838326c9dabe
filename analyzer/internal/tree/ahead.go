package tree

import (
	"io/fs"
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	maxAhead         = 256 // Folders that are listed before the first of them is used.
	foldersPerWorker = 3   // Fewer do not repay starting one.
	maxWorkers       = 4
)

type listing struct {
	entries []fs.DirEntry
	err     error
}

// readAhead lists the next few folders of the queue, several at once if the file
// system allows that. Results keep the queue's order.
func (w *walker) readAhead() []listing {
	listings := make([]listing, 1)
	if w.opts.Concurrent {
		listings = make([]listing, min(len(w.queue), maxAhead))
	}
	var next atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(len(listings)); i = next.Add(1) - 1 {
			listings[i].entries, listings[i].err = fs.ReadDir(w.fsys, w.queue[i].dir.Path)
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers, len(listings)/foldersPerWorker) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return listings
}
