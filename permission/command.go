package permission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/permission/internal/shell"
	"github.com/steward/steward/port/tool"
)

// maxFiles bounds the paths that one call has resolved.
const maxFiles = 20_000

const unknownDir = "the directory in which it runs is not known"

func (c *check) shellOptions(dir string) shell.Options {
	opt := shell.Options{Dir: dir, Home: c.home(), Harmless: c.env.HarmlessEnv}
	if host := c.policies[0]; host != nil {
		opt.Harmless = append(slices.Clip(opt.Harmless), host.harmless...)
	}
	return opt
}

func (c *check) commands(list []shell.Command, err error) {
	if err == nil && countFiles(list) > maxFiles {
		err = fmt.Errorf("the command names more than the limit of %d paths", maxFiles)
	}
	if err != nil {
		c.risk = tool.High // Anything could lie past the limit.
		c.keep(finding{verdict: Deny, reason: err.Error()})
		return
	}
	for i := range list {
		cmd := &list[i]
		c.accompanied = c.accompanied || len(cmd.Words) > 0 && !cmd.Idle
		c.stages = c.stages || cmd.Stages || slices.ContainsFunc(cmd.Inner, func(inner shell.Command) bool { return inner.Stages })
	}
	for i := range list {
		c.command(&list[i])
	}
}

func countFiles(list []shell.Command) (n int) {
	for i := range list {
		n += len(list[i].Files)*max(1, len(list[i].Dirs)) + countFiles(list[i].Inner)
	}
	return n
}

// command judges one command. What it runs in turn and the files that it names
// need no grant of their own, but can restrict it and raise its risk.
func (c *check) command(cmd *shell.Command) {
	p := part{tool: c.tool, text: cmd.Text, kind: commandKind, command: cmd, risk: tool.Medium}
	if cmd.Quiet {
		p.risk = tool.Low
	}
	c.effects(&p, cmd)
	for i := range cmd.Inner {
		inner := &cmd.Inner[i]
		c.effects(&p, inner)
		if len(inner.Words) > 0 {
			c.judge(&part{tool: c.tool, text: inner.Text, kind: commandKind, command: inner, aside: true})
		}
	}
	if len(cmd.Words) > 0 || cmd.Opaque != "" { // A redirection is judged by its path alone.
		c.judgeCommand(&p)
	}
}

// effects adds to p what cmd, which is p's own command or one inside it, touches.
func (c *check) effects(p *part, cmd *shell.Command) {
	p.unknown, p.danger = cmp.Or(p.unknown, cmd.Opaque), cmp.Or(p.danger, cmd.Danger)
	if cmd.Dirs == nil {
		p.unknown = cmp.Or(p.unknown, unknownDir)
	}
	c.history(cmd)
	for _, u := range cmd.URLs {
		p.danger = cmp.Or(p.danger, urlDanger(&u))
	}
	if cmd != p.command && c.grants != nil {
		p.places = append(p.places, c.commandDirs(cmd)...)
	}
	for i := range cmd.Files {
		for _, at := range c.filePlaces(&cmd.Files[i].Word, cmd.Dirs) {
			c.file(p, cmd, &cmd.Files[i], at)
		}
	}
}

// file judges one place that a file of cmd may be, and adds it to p.
func (c *check) file(p *part, cmd *shell.Command, f *shell.File, at *place) {
	if c.onFile != nil && at != nil && at.real != "" {
		c.onFile(at, f.Write)
	}
	if f.Mentioned {
		if at != nil {
			c.guardOwnFiles(at, cmd.Text, false)
			c.judge(&part{tool: readTool, text: cmd.Text, kind: pathKind, path: at, aside: true, mentioned: true})
		}
		return
	}
	if c.grants != nil {
		p.places = append(p.places, at)
	}
	file := part{tool: pathTool(f.Write), text: cmd.Text, kind: pathKind, path: at, aside: !f.Redirect || cmd != p.command}
	switch {
	case f.Listed && at == nil:
		return
	case f.Listed: // Listing what a pattern matches tells no more than listing its directory.
		file.path = &place{written: at.written, real: at.real, folds: at.folds}
	case at != nil:
		file.danger = cmp.Or(c.pathDanger(at, f.Write, f.Tree), c.sweepDanger(at, f.Sweep))
	case f.Write:
		file.danger = "it writes to a path that is not known"
	}
	if f.Write {
		file.risk = tool.Medium
	}
	if at != nil && f.Write && file.aside {
		c.noteWrite(p, f, at)
	}
	if at != nil && !f.Write && !f.Listed {
		c.guardOwnFiles(at, cmd.Text, true)
		c.guardOwnFilesBeneath(at, f.Sweep, cmd.Text)
	}
	if !file.aside && (at == nil || at.real == "") {
		file.unknown = "the path is not known"
	}
	p.danger = cmp.Or(p.danger, file.danger)
	c.judge(&file)
	if at != nil && (f.Tree || f.Sweep != nil) {
		c.judgeBeneath(file, f)
	}
}

// filePlaces returns each place that a word may name. A nil one is not known.
func (c *check) filePlaces(w *shell.Word, dirs []string) []*place {
	name, glob := w.Text, []string(nil)
	if w.Glob != "" {
		fixed := strings.LastIndexByte(w.Prefix(), '/') + 1
		name, glob = name[:fixed], components(w.Glob)[len(components(name[:fixed])):]
		glob = slices.DeleteFunc(glob, func(part string) bool { return part == "." })
	}
	if w.Home {
		name = c.home() + name[1:]
	}
	if isAbs(name) {
		dirs = []string{"/"}
	}
	if w.Unknown || dirs == nil || len(w.Text) > maxPath || slices.Contains(glob, "..") {
		return []*place{nil}
	}
	places := make([]*place, len(dirs))
	for i, dir := range dirs {
		at := locate(c.env.Resolver, anchor(dir, name))
		at.glob = glob
		places[i] = &at
	}
	return places
}

func (c *check) commandDirs(cmd *shell.Command) []*place {
	if cmd.Dirs == nil {
		return []*place{nil}
	}
	places := make([]*place, len(cmd.Dirs))
	for i, dir := range cmd.Dirs {
		places[i] = c.place(dir)
	}
	return places
}

// urlDanger rates an address on a command line, where the scheme may be left out.
func urlDanger(w *shell.Word) string {
	raw := w.Prefix()
	if !strings.Contains(raw, "://") {
		raw = "http://" + raw
	}
	_, rest, _ := strings.Cut(raw, "://")
	a, err := parseAddress(raw)
	switch {
	case err != nil || w.Splits || !w.Literal() && !strings.Contains(rest, "/"):
		return "the address that it contacts is not known"
	case a.private():
		return privateNetwork
	}
	return ""
}

// starHint explains why a rule with a star did not cover a command.
func starHint(cmd *shell.Command) string {
	if cmd.Named == 0 {
		return ""
	}
	if w := &cmd.Words[cmd.Named-1]; w.Literal() {
		return fmt.Sprintf("; a star does not cover %q, which can write or execute", shown(w.Text))
	}
	return "; a star does not cover an expansion that could write or execute"
}
