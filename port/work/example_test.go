package work_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/steward/steward/port/work"
)

// A wait passes up through the units around it as an error, until it reaches
// the worker that holds the lease.
func ExampleWait() {
	var err error = &work.Wait{Until: time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC)}
	err = fmt.Errorf("step deploy: %w", err)
	fmt.Println(err)

	if wait, ok := errors.AsType[*work.Wait](err); ok {
		fmt.Println("release the lease until", wait.Until.Format(time.Kitchen))
	}
	// Output:
	// step deploy: waiting until 2026-01-31T09:00:00Z
	// release the lease until 9:00AM
}
