package storagetest

import "testing"

// Execute checks the ports of the execute package.
func Execute(t *testing.T, open Open) { cases(t, open, nil) }
