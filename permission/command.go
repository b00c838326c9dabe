package permission

type commandPattern struct{}

type command struct {
	dir    string
	places []*place
}

func parseCommandPattern(string) (*commandPattern, error) { return &commandPattern{}, nil }
func (*commandPattern) keys(bool) []string                { return nil }
func (*commandPattern) program() string                   { return "" }
func (*commandPattern) covers(*command) bool              { return false }
func (*commandPattern) meets(*command) match              { return mayMatch }
func (*command) hint() string                             { return "" }

func (*command) appendCandidates(dst []*rule, rules *toolRules, principal string) []*rule {
	return rules.commands.appendCandidates(dst, principal, nil)
}

func (c *check) commandDirs(cmd *command) []*place { return []*place{c.place(cmd.dir)} }

func (c *check) shellLine(line, dir string) {
	c.judge(&part{tool: c.tool, text: line, kind: commandKind, command: &command{dir: dir}, unknown: "commands are not analysed"})
}

func (c *check) program(argv []string, dir string) { c.shellLine(argv[0], dir) }

func (*check) propose(*part) (Rule, bool) { return Rule{}, false }
