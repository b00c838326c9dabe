package storagetest

import "testing"

// Memory checks the ports of the memory package.
func Memory(t *testing.T, open Open) { cases(t, open, nil) }
