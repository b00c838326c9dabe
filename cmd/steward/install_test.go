package main

import (
	"flag"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/internal/fixture"
)

var install = flag.Bool("install", false, "install the last commit as users do, which compiles everything again")

func TestInstall(t *testing.T) {
	if !*install {
		t.Skip("needs -install")
	}
	output := func(program string, args ...string) string {
		out, err := exec.CommandContext(t.Context(), program, args...).Output()
		require.NoError(t, err)
		return strings.TrimSpace(string(out))
	}
	params := scripts("testdata/install")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("CHECKOUT", fixture.Root(t))
		env.Setenv("COMMIT", output("git", "rev-parse", "--short=12", "HEAD"))
		env.Setenv("MODULES", output("go", "env", "GOMODCACHE"))
		env.Setenv("GOCACHE", output("go", "env", "GOCACHE"))
		return setup(env)
	}
	testscript.Run(t, params)
}
