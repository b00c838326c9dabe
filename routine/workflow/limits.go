package workflow

import "time"

const (
	maxDeclaredSteps = 1000
	maxNesting       = 16 // Of steps within steps, and of subworkflows.
	maxWorkflows     = 100
	maxEntryFiles    = 100
	maxParallelism   = 64
	maxMaxSteps      = 100_000
	maxRunSteps      = 250_000
	maxValueBytes    = 8 << 20
	maxRunBytes      = 256 << 20
	maxMessageBytes  = 4096
	maxRecoveries    = 5
	maxMillis        = 10 * 365 * 24 * 3600 * 1000

	defaultMaxSteps = 100
	defaultTimeout  = 10 * time.Minute
	maxSleep        = time.Minute        // A longer pause before a retry lets go of the worker.
	maxCommandTime  = 7 * 24 * time.Hour // What the command tools take.
	maxBackoff      = 24 * time.Hour
	forever         = maxMillis * time.Millisecond
)
