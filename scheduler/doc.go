// Package scheduler runs jobs at the right time, across restarts and processes.
//
// A [Schedule] says when a job is due, and a [Fire] is one occurrence. Advancing
// a schedule and recording its fire are one transaction, so a fire is neither
// lost nor doubled. A [Handler] for the job's kind then works on it under a
// lease, with the schedule's rules for catching up, overlap, timeouts and retries.
//
// Zones come from the machine. A program for machines that may lack them imports
// time/tzdata.
package scheduler
