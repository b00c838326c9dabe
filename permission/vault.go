package permission

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward/internal/secret"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/tool"
)

// Vault holds secrets. A guard gives a run's commands those that its grants name,
// and takes every value that the vault knows out of every tool's result. It is safe
// for concurrent use, and the nil Vault is empty.
type Vault struct {
	values map[string]string
	lookup func(ctx context.Context, principal, name string) (string, error)

	mu    sync.Mutex
	known map[string]string // Names by value. A value that has been replaced may still lie about.
	hider *secret.Hider
}

// NewVault returns a vault of the given secrets, by name. It asks lookup, which may
// be nil, for any other name, and hides what it gets from then on.
func NewVault(values map[string]string, lookup func(ctx context.Context, principal, name string) (string, error)) *Vault {
	v := &Vault{values: maps.Clone(values), lookup: lookup, known: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		v.known[values[name]] = name
	}
	v.hider = secret.NewHider(v.known)
	return v
}

// Get returns a secret for a principal.
func (v *Vault) Get(ctx context.Context, principal, name string) (string, error) {
	if v == nil {
		return "", fmt.Errorf("this host has no vault to take %s from", name)
	}
	if value, ok := v.values[name]; ok {
		return value, nil
	}
	if v.lookup == nil {
		return "", fmt.Errorf("the vault has no %s", name)
	}
	value, err := v.lookup(ctx, principal, name)
	if err != nil {
		return "", err
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	if _, ok := v.known[value]; !ok {
		v.known[value] = name
		v.hider = secret.NewHider(v.known)
	}
	return value, nil
}

// Hide returns text with "[secret NAME]" in the place of each value of four bytes
// or more, also where it is in base64, hexadecimal, URL encoding or JSON's escapes.
// JSON stays valid.
func (v *Vault) Hide(text string) string {
	if v == nil {
		return text
	}
	v.mu.Lock()
	hider := v.hider
	v.mu.Unlock()
	return hider.Hide(text)
}

func (v *Vault) hideIn(result tool.Result, err error) (tool.Result, error) {
	result.Content = v.Hide(result.Content)
	return result, secret.HideInError(err, v.Hide)
}

// Vault returns the guard's, which may be nil.
func (g *Guard) Vault() *Vault { return g.vault }

// Secrets returns, by name, those that the session's run and each of its creators are granted.
func (s *Session) Secrets(ctx context.Context) (map[string]string, error) {
	if s.grants == nil {
		return nil, nil
	}
	values := map[string]string{}
	for _, name := range s.grants.secrets {
		if !s.grants.within.grantsSecret(name) {
			continue
		}
		value, err := s.guard.vault.Get(ctx, s.caller.Principal, name)
		if err != nil {
			return nil, fmt.Errorf("secret %s: %w", name, err)
		}
		values[name] = value
	}
	return values, nil
}

// SecretsFrom returns the [Session.Secrets] of the guarded call that ctx belongs
// to, for a tool that runs commands to put in their environment.
func SecretsFrom(ctx context.Context) (map[string]string, error) {
	p, ok := ctx.Value(permitKey{}).(*Permit)
	if !ok {
		return nil, nil
	}
	return p.session.Secrets(ctx)
}

// HideSecrets is the [Vault.Hide] of the guard whose call ctx belongs to, for a tool
// that logs. What a tool returns is hidden without its help.
func HideSecrets(ctx context.Context, text string) string {
	p, ok := ctx.Value(permitKey{}).(*Permit)
	if !ok {
		return text
	}
	return p.session.guard.vault.Hide(text)
}

func (g *grantSet) grantsSecret(name string) bool {
	return g == nil || slices.Contains(g.secrets, name) && g.within.grantsSecret(name)
}

var secretName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)

func checkSecretName(name string) error {
	if !secretName.MatchString(name) {
		// It is not quoted: it may be the secret itself.
		return invalid.Field("", `must be the name of a secret in the vault, of letters, digits and "_", such as GH_TOKEN`)
	}
	if name == "PATH" || name == "BASH_ENV" || strings.HasPrefix(name, "LD_") {
		return invalid.Field("", "%s would choose what commands run", name)
	}
	return nil
}
