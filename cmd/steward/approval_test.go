package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/storage/sqlite"
)

// TestAlwaysAllow answers approvals that a host has stored, since those of a
// task offer no rule to save. $BUILD and $TEST are their ids.
func TestAlwaysAllow(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "always"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			path := filepath.Join(env.WorkDir, "steward.db")
			env.Setenv("STEWARD_DB", path)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			db, err := sqlite.Open(t.Context(), path)
			if err != nil {
				return err
			}
			defer db.Close()
			tools := new(porttest.Tools).Stub(tool.Spec{Name: "shell", Touches: tool.Touches{Command: "command"}}, "")
			guard, err := permission.New(permission.Config{Tools: tools, Dir: env.WorkDir, Stores: db.Stores().Permission})
			if err != nil {
				return err
			}
			session, err := guard.Open(permission.Caller{Principal: "host:chat", Unattended: permission.UnattendedWait})
			if err != nil {
				return err
			}
			defer session.Close()
			for _, target := range []string{"build", "test"} {
				_, err := session.Dispatch(t.Context(), tool.Call{Name: "shell", Input: json.RawMessage(`{"command": "make ` + target + `"}`)})
				wait, ok := errors.AsType[*permission.WaitError](err)
				if !ok {
					return fmt.Errorf("the call does not wait: %w", err)
				}
				env.Setenv(strings.ToUpper(target), wait.Approval.ID)
			}
			return nil
		},
	})
}
