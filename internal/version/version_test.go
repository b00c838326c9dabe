package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIn(t *testing.T) {
	host := debug.Module{Path: "example.test/host", Version: "v9.0.0"}
	assert.Equal(t, "v1.2.0", in(&debug.BuildInfo{Main: debug.Module{Path: module, Version: "v1.2.0"}}))
	assert.Equal(t, "v1.3.0", in(&debug.BuildInfo{Main: host, Deps: []*debug.Module{{Path: module, Version: "v1.3.0"}}}))
	assert.Equal(t, unknown, in(&debug.BuildInfo{Main: host, Deps: []*debug.Module{{Path: module, Version: "v1.3.0", Replace: &debug.Module{Path: "../steward"}}}}))
	assert.Equal(t, unknown, in(&debug.BuildInfo{Main: host}))
}
