// Package sandbox confines the commands that adapter/local starts, on Linux.
//
// It uses bubblewrap where that works, and otherwise Landlock, which needs no
// install but cannot protect a path inside a writable folder. What a command may do
// comes from its caller's [permission.Confinement]. The host's own process is never
// restricted. Other systems get no sandbox.
package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/field"
	"github.com/steward/steward/permission"
)

// Mechanism is what confines commands.
type Mechanism string

// The mechanisms.
const (
	Auto       Mechanism = "auto" // The best that works here.
	Bubblewrap Mechanism = "bubblewrap"
	Landlock   Mechanism = "landlock"
	Off        Mechanism = "off"  // The host has switched it off.
	None       Mechanism = "none" // Auto has found nothing that works.
)

// Config configures a [Sandbox]. The zero value uses the best mechanism that there is.
type Config struct {
	// Mechanism is Auto if it is empty. If one is named and does not work, commands fail.
	Mechanism Mechanism
	// CacheDir is where commands' caches are kept. Empty means steward/sandbox in the user's cache folder.
	CacheDir string
	// Logger hears once that there is no sandbox, and of what one refuses. Nil means silence.
	Logger *slog.Logger
}

// Sandbox starts confined commands. It is safe for concurrent use.
type Sandbox struct {
	wanted   Mechanism
	home     string // Empty if there is none.
	cacheDir string
	logger   *slog.Logger

	find   func() (Mechanism, error)
	probed sync.Once
	using  Mechanism
	whyNot error  // Why nothing that was wanted works.
	bwrap  string // Its path.

	seeding sync.Mutex
	nested  map[string]bool // Whether a folder has a manifest just beneath it. Guarded by seeding.
	swept   sync.Once
}

// New checks cfg. It looks for a mechanism only when one is first needed.
func New(cfg Config) (*Sandbox, error) {
	s := &Sandbox{wanted: cmp.Or(cfg.Mechanism, Auto), cacheDir: cfg.CacheDir, logger: durable.OrSilent(cfg.Logger)}
	if err := field.OneOf("", s.wanted, Auto, Bubblewrap, Landlock, Off); err != nil {
		return nil, err
	}
	s.find = s.probe
	s.home, _ = os.UserHomeDir() // With no home, there are no credentials there to hide.
	if s.cacheDir != "" {
		var err error
		s.cacheDir, err = filepath.Abs(s.cacheDir)
		return s, err
	}
	// A service's user may have a home directory in name only, which is not made for it.
	if base, err := os.UserCacheDir(); err == nil && exists(filepath.Dir(base)) {
		s.cacheDir = filepath.Join(base, "steward", "sandbox")
	}
	return s, nil
}

// Mechanism returns the one in use, which may be None or Off.
func (s *Sandbox) Mechanism() Mechanism {
	s.probed.Do(func() {
		if s.wanted == Off {
			s.using = Off
			return
		}
		s.using, s.whyNot = s.find()
		if s.using == None {
			s.logger.Warn("commands run with no sandbox", "reason", s.whyNot)
		}
	})
	return s.using
}

// ErrRequired means that a sandbox is required, and none here will do.
var ErrRequired = errors.New("a sandbox is required")

// Confines implements [permission.Confiner].
func (s *Sandbox) Confines(c permission.Confinement) (string, error) {
	using := s.Mechanism()
	if err := s.available(c); err != nil {
		return string(using), err
	}
	if using != Landlock || !c.Required {
		return string(using), nil
	}

	p, err := s.newProfile(c, nil)
	if err == nil {
		err = p.landlockWillDo()
	}
	return string(using), err
}

func (s *Sandbox) available(c permission.Confinement) error {
	using := s.Mechanism()
	switch {
	case using == None && s.wanted != Auto:
		return fmt.Errorf("the sandbox %s does not work here: %w", s.wanted, s.whyNot)
	case using == None && c.Required:
		return fmt.Errorf("%w, and there is none here: %w", ErrRequired, s.whyNot)
	case using == Off && c.Required:
		return fmt.Errorf("%w, and it is switched off", ErrRequired)
	}
	return nil
}
