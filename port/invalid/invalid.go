// Package invalid is how every Steward package reports bad input: one error
// that lists each problem with its field and, for a file, its line.
package invalid

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Problem is one thing that is wrong with an input.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`  // Counted from 1; zero if unknown.
	Field   string `json:"field,omitempty"` // A path such as "inputs.tags[2]"; empty for the whole input.
	Message string `json:"message"`
}

// String formats p as "file:line: field: message", less the parts that it lacks.
func (p Problem) String() string {
	var parts []string
	switch {
	case p.File != "" && p.Line > 0:
		parts = append(parts, p.File+":"+strconv.Itoa(p.Line))
	case p.File != "":
		parts = append(parts, p.File)
	case p.Line > 0:
		parts = append(parts, "line "+strconv.Itoa(p.Line))
	}
	if p.Field != "" {
		parts = append(parts, p.Field)
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// Error says that an input was refused, and that nothing was changed. Its zero
// value is ready to collect problems.
type Error struct {
	Problems []Problem `json:"problems"`
}

// Field returns an error with one problem.
func Field(field, format string, args ...any) error {
	var e Error
	e.Add(field, format, args...)
	return &e
}

// Error lists the problems, one a line.
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Add records a problem.
func (e *Error) Add(field, format string, args ...any) {
	e.Problems = append(e.Problems, Problem{Field: field, Message: fmt.Sprintf(format, args...)})
}

// Merge records the problems of err as lying within field, which may be empty.
// An error of another type counts as one problem, and nil as none.
func (e *Error) Merge(field string, err error) {
	if err == nil {
		return
	}
	inner, ok := errors.AsType[*Error](err)
	if !ok {
		e.Add(field, "%v", err)
		return
	}
	for _, p := range inner.Problems {
		if field != "" && p.Field != "" && p.Field[0] != '[' {
			p.Field = "." + p.Field
		}
		p.Field = field + p.Field
		e.Problems = append(e.Problems, p)
	}
}

// Err returns e, or nil if it holds no problem.
func (e *Error) Err() error {
	if len(e.Problems) == 0 {
		return nil
	}
	return e
}
