package permission

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/steward/steward/internal/secret"
	"github.com/steward/steward/permission/internal/shell"
)

// PasswordsFrom returns the [Caller.Passwords] of the tool call that ctx belongs to.
// Work that is started under ctx may be handed them, and must hide them too.
func PasswordsFrom(ctx context.Context) map[string]string {
	p, ok := ctx.Value(permitKey{}).(*Permit)
	if !ok {
		return nil
	}
	return maps.Clone(p.session.caller.Passwords)
}

// hiding returns what takes the vault's secrets and a caller's passwords out of text.
func (g *Guard) hiding(caller *Caller) func(string) string {
	if len(caller.Passwords) == 0 {
		return g.vault.Hide
	}
	passwords := secret.NewHider(caller.Passwords)
	return func(text string) string { return g.vault.Hide(passwords.Hide(text)) }
}

// conceal hides secrets in a question, given the shell lines of its call. It hides
// nothing if a shell would read one as code, since that must be seen to be approved.
func (s *Session) conceal(a *Approval, lines []string) {
	hide := s.guard.hiding(&s.caller)
	for _, line := range lines {
		hidden := hide(line)
		if hidden != line && !slices.Equal(shapeOf(line), shapeOf(secretMark.ReplaceAllString(hidden, "x"))) {
			return
		}
	}

	input := hide(string(a.Input))
	if input != string(a.Input) {
		a.Always = nil // The rules would hold the secret.
	}
	a.Input = []byte(input)
	a.Decision.Part, a.Decision.Reason = hide(a.Decision.Part), hide(a.Decision.Reason)
}

var secretMark = regexp.MustCompile(`\[secret [^\]]*\]`)

// shapeOf counts the words, redirections and inner commands of each command in a line.
func shapeOf(line string) (shape []int) {
	commands, _ := shell.Line(line, shell.Options{Dir: "/"}) // A line past the limits is never asked about.
	for _, c := range commands {
		redirections := 0
		for _, f := range c.Files {
			if f.Redirect {
				redirections++
			}
		}
		shape = append(shape, len(c.Words), redirections, len(c.Inner))
	}
	return shape
}
