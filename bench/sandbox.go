package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/adapter/sandbox"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

// benchSandbox times the shell line "true" through a guard, in a git repository of 2,000 files in 200 folders.
func benchSandbox(b *bench) {
	dir := b.path("workspace")
	for i := range 2000 {
		name := filepath.Join(dir, fmt.Sprint("d", i%200), fmt.Sprint("f", i))
		check(os.MkdirAll(filepath.Dir(name), 0o750))
		check(os.WriteFile(name, nil, 0o600))
	}
	check(os.Mkdir(filepath.Join(dir, ".steward"), 0o750))
	check(os.WriteFile(filepath.Join(dir, ".env"), []byte("KEY=made-up\n"), 0o600))
	setup := exec.CommandContext(b.ctx, "sh", "-c", "git init -q && git add .")
	setup.Dir = dir
	check(setup.Run())

	command := func(m sandbox.Mechanism, rules ...permission.Rule) func() {
		w := must(local.Open(local.Config{Dir: dir, Sandbox: sandbox.Config{Mechanism: m, CacheDir: b.path("caches")}}))
		tools := must(tool.NewRegistry(w.CommandTools()...))
		guard := must(permission.New(permission.Config{Tools: tools, Policy: must(permission.NewPolicy(rules...)), Dir: w.Dir(), Resolver: w}))
		return func() {
			must(guard.Dispatch(b.ctx, tool.Call{Name: "shell", Input: json.RawMessage(`{"command": "true"}`)}))
		}
	}
	deny := must(permission.ParseRule(permission.Deny, "read_file(**/.env)"))

	for _, m := range []sandbox.Mechanism{sandbox.Bubblewrap, sandbox.Landlock} {
		t := compare(41, 5, command(sandbox.Off), command(m), command(m, deny))
		for i, what := range []string{"", ", and a tracked file denied by a `**` rule"} {
			added := t[i+1] - t[0]
			b.report(fmt.Sprintf("Added to a command by %s%s", m, what), fmt.Sprintf("%v: %s", added.Round(100*time.Microsecond), ratioOf(t[i+1], t[0])), "< 15 ms", added < 15*time.Millisecond)
		}
	}
}
