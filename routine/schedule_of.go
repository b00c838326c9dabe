package routine

import (
	"strings"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/scheduler"
)

// IDOf returns the id of the routine whose schedule has the given id, if it is a routine's.
func IDOf(scheduleID string) (string, bool) {
	name, ok := strings.CutPrefix(scheduleID, principalPrefix)
	id, _, _ := strings.Cut(name, ":")
	return id, ok
}

// Of returns the routine that a schedule fires, if it is a routine's.
func Of(sc scheduler.Schedule) (Routine, bool) {
	if durable.Ungrouped(sc.Job.Kind) != "routine" {
		return Routine{}, false
	}
	return decode(sc).Routine, true
}
