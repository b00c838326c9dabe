package storagetest

import "testing"

// Permission checks the ports of the permission package.
func Permission(t *testing.T, open Open) { cases(t, open, nil) }
