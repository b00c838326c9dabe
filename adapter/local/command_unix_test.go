//go:build unix

package local_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
)

type outcome struct {
	ExitCode               int
	Signal, Stdout, Stderr string
	Truncated, TimedOut    bool
}

func parse(t *testing.T, text string) (out outcome) {
	require.NoError(t, json.Unmarshal([]byte(text), &out))
	return out
}

func (s *site) shell(line string) outcome { return parse(s.t, s.ok("shell", input{"command": line})) }

// witness makes a pipe named "alive". The function that it returns blocks until
// a command has opened that pipe, and gives one that blocks until every process
// that holds it is gone.
func (s *site) witness() (started func() (ended func())) {
	require.NoError(s.t, syscall.Mkfifo(s.path("alive"), 0o600))
	return func() func() {
		f, err := os.Open(s.path("alive"))
		require.NoError(s.t, err)
		return func() {
			defer f.Close()
			_ = f.SetReadDeadline(time.Now().Add(20 * time.Second)) // Only a failure waits.
			_, err := io.ReadAll(f)
			assert.NoError(s.t, err, "a process outlived the call")
		}
	}
}

// background starts a shell call, and returns a function that waits for it.
func (s *site) background(ctx context.Context, line string) func() (string, error) {
	var text string
	done := make(chan error)
	go func() {
		var err error
		text, err = s.call(ctx, "shell", input{"command": line, "timeoutMs": 5000})
		done <- err
	}()
	return func() (string, error) {
		err := <-done
		return text, err
	}
}

func TestCommandResults(t *testing.T) {
	s := newSite(t, local.Config{Clock: porttest.NewClock(time.Time{})})
	assert.JSONEq(t, `{"exitCode":3,"signal":null,"stdout":"a\n","stderr":"b\n","durationMs":0}`,
		s.ok("shell", input{"command": "cat; [[ a ]] && echo a; echo b >&2; exit 3"}))
	assert.Equal(t, outcome{ExitCode: -1, Signal: "SIGKILL"}, s.shell("kill -9 $$"))

	s.put("sub/show", "#!/bin/sh\npwd; printf '%s|' \"$@\"; cat")
	require.NoError(t, os.Chmod(s.path("sub/show"), 0o755))
	got := s.ok("command_execute", input{"command": "./show", "cwd": "sub", "args": []string{"$HOME", "a; b", "*", ""}, "stdin": "in"})
	assert.Equal(t, outcome{Stdout: s.path("sub") + "\n$HOME|a; b|*||in"}, parse(t, got))
	assert.Zero(t, parse(t, s.ok("command_execute", input{"command": "true", "stdin": strings.Repeat("unread", 99_999)})))
}

func TestBadCommands(t *testing.T) {
	s := newSite(t, local.Config{})
	s.fails("shell", input{"command": " "}, "command: is empty")
	s.fails("shell", input{"command": strings.Repeat("#", 200_000)}, "limit of 120 KiB")
	s.fails("shell", input{"command": "true", "timeoutMs": 700_000_000}, "604800000")
	s.fails("command_execute", input{"command": "echo hi"}, `arguments in "args"`)
	s.fails("command_execute", input{"command": "./nothing"}, "not an executable file")
	s.fails("command_execute", input{"command": "echo", "args": []string{"\x00"}}, "args[0]")
	s.fails("command_execute", input{"command": "true", "cwd": "nothing"}, `"nothing": no such file`)
}

func TestOutputKeepsItsStartAndEnd(t *testing.T) {
	s := newSite(t, local.Config{MaxOutput: 64})
	s.put("long", strings.Repeat("€", 100_000))
	ten := strings.Repeat("€", 10)
	assert.Equal(t, outcome{Stdout: ten + "\n[299940 bytes left out]\n" + ten, Truncated: true}, s.shell("cat long"))
	s.put("fits", ten+ten+"€")
	assert.Equal(t, outcome{Stdout: ten + ten + "€"}, s.shell("cat fits"))
}

func TestEnvironment(t *testing.T) {
	for _, name := range []string{"SOME_API_KEY", "NAMED", "APP_ONE"} {
		t.Setenv(name, "host")
	}
	t.Setenv("PATH", ".::"+os.Getenv("PATH"))
	s := newSite(t, local.Config{Env: []string{"NAMED", "APP_*", "SET=a=b", "BASH_ENV=./startup"}})
	s.put("startup", "echo startup")
	s.put("cat", "#!/bin/sh\necho planted")
	require.NoError(t, os.Chmod(s.path("cat"), 0o755))
	assert.Equal(t, outcome{Stdout: "/host/host/a=b\n"}, s.shell(`cat; echo "$SOME_API_KEY/$NAMED/$APP_ONE/$SET"`))
	assert.Zero(t, parse(t, s.ok("command_execute", input{"command": "cat"})))
}

func TestBackgroundChildrenEndWithTheCall(t *testing.T) {
	for _, line := range []string{"sleep 60 &", "set -m; sleep 60 &", "nohup sleep 60 >/dev/null 2>&1 &"} {
		s := newSite(t, local.Config{Clock: porttest.NewClock(time.Time{})})
		started := s.witness()
		wait := s.background(t.Context(), "exec 3>alive; "+line+" echo done")
		started()()
		text, err := wait()
		require.NoError(t, err)
		assert.Equal(t, "done\n", parse(t, text).Stdout)
	}
}

func TestTimeout(t *testing.T) {
	for trap, signal := range map[string]string{"": "SIGTERM", "trap 'exit 0' TERM;": "", "trap '' TERM;": "SIGKILL"} {
		clock := porttest.NewClock(time.Time{})
		s := newSite(t, local.Config{Clock: clock})
		started := s.witness()
		wait := s.background(t.Context(), trap+" echo early; sleep 60 3>alive & wait")
		ended := started()
		clock.AwaitTimers(1)
		clock.Advance(5 * time.Second)
		if signal == "SIGKILL" {
			clock.AwaitTimers(1)
			clock.Advance(time.Second)
		}
		ended()
		text, err := wait()
		require.NoError(t, err)
		got := parse(t, text)
		got.Stderr = "" // Bash may remark on its child's end.
		assert.Equal(t, outcome{ExitCode: -1, Signal: signal, Stdout: "early\n", TimedOut: true}, got)
	}
}

func TestCancellation(t *testing.T) {
	s := newSite(t, local.Config{})
	started := s.witness()
	ctx, cancel := context.WithCancel(t.Context())
	wait := s.background(ctx, "sleep 60 3>alive | cat")
	ended := started()
	cancel()
	ended()
	_, err := wait()
	assert.ErrorIs(t, err, context.Canceled)
}

func TestCommandsEndWithAKilledHost(t *testing.T) {
	if dir := os.Getenv("STEWARD_TEST_HOST_DIR"); dir != "" {
		w, err := local.Open(local.Config{Dir: dir})
		require.NoError(t, err)
		tools, err := tool.NewRegistry(w.CommandTools()...)
		require.NoError(t, err)
		// Input is fed only once the command is being watched.
		_, err = (&site{tools: tools}).call(t.Context(), "command_execute", input{"command": "sh", "args": []string{"-c", "cat; sleep 60 3>alive"}})
		t.Fatalf("the host was not killed: %v", err)
	}
	s := newSite(t, local.Config{})
	started := s.witness()
	host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), "STEWARD_TEST_HOST_DIR="+s.dir)
	require.NoError(t, host.Start())
	ended := started()
	require.NoError(t, host.Process.Kill())
	assert.Error(t, host.Wait())
	ended()
}
