package sandbox_test

import (
	"fmt"

	"github.com/steward/steward/adapter/sandbox"
	"github.com/steward/steward/permission"
)

// A host gives the same Config to adapter/local, which starts its commands through it.
func Example() {
	box, _ := sandbox.New(sandbox.Config{Mechanism: sandbox.Off})
	fmt.Println(box.Confines(permission.Confinement{}))
	fmt.Println(box.Confines(permission.Confinement{Required: true}))
	// Output:
	// off <nil>
	// off a sandbox is required, and it is switched off
}
