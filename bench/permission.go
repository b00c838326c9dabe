package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

// benchPermission times whole decisions, from a call's JSON to the explanation.
// No command is run.
func benchPermission(b *bench) {
	shell := tool.Spec{Name: "shell", Touches: tool.Touches{Command: "command"}}
	few, many := benchPolicy(10), benchPolicy(10_000)
	for _, line := range []string{
		`go test ./... 2>&1 | grep -E "FAIL|panic"`,
		`git log --oneline -10 | grep fix`,
		`cat go.mod | grep -v indirect`, // Its path is rated, and matched against the path denies.
	} {
		call := tool.Call{Input: must(json.Marshal(map[string]string{"command": line})), Dir: "/repo"}
		decide := func(p *permission.Policy) func() {
			return func() {
				if d := p.Check(shell, call, permission.Env{}); d.Verdict != permission.Allow {
					panic(d)
				}
			}
		}
		parser := syntax.NewParser()
		t := compare(41, 2000, decide(few), decide(many),
			func() { must(parser.Parse(strings.NewReader(line), "")) },
			func() { must(syntax.NewParser().Parse(strings.NewReader(line), "")) })
		name := "`" + strings.ReplaceAll(line, "|", `\|`) + "`"
		b.atMost(name+": a decision, against a parse with a reused parser", t[0], t[2], 4)
		b.atMost(name+": a decision, against a parse with a new parser", t[0], t[3], 4)
		b.atMost(name+": 10,000 rules, against 10", t[1], t[0], 2)
	}
}

// benchPolicy returns n rules, most of them about the programs that the lines use.
func benchPolicy(n int) *permission.Policy {
	var rules []permission.Rule
	add := func(effect permission.Verdict, text string) {
		rules = append(rules, must(permission.ParseRule(effect, text)))
	}
	for _, command := range []string{"go test *", "git log *", "grep *", "cat *"} {
		add(permission.Allow, "shell("+command+")")
	}
	add(permission.Deny, "shell(git push *)")
	add(permission.Deny, "read_file(**/.env)")
	for i := 0; len(rules) < n; i++ {
		switch i % 4 {
		case 0:
			add(permission.Allow, fmt.Sprintf("shell(go test ./pkg%d *)", i))
		case 1:
			add(permission.Deny, fmt.Sprintf("shell(git log --option%d *)", i))
		case 2:
			add(permission.Ask, fmt.Sprintf("shell(tool%d *)", i))
		default:
			add(permission.Deny, fmt.Sprintf("read_file(private/%d/**)", i))
		}
	}
	return must(permission.NewPolicy(rules...))
}
