package storagetest

import "testing"

// Workflow checks the ports of the workflow package.
func Workflow(t *testing.T, open Open) { cases(t, open, nil) }
