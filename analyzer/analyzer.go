package analyzer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/steward/steward/analyzer/internal/tree"
	"github.com/steward/steward/port/clock"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/invalid"
)

// NoticeAnalyzed is the type of the notice that follows each analysis. Its subject is
// the repository's name, and its data has revision, cached, partial and warnings, a count.
const NoticeAnalyzed = "project.analyzed"

// Config describes an analyzer. Its zero value works.
type Config struct {
	Cache     Cache    // Nil means that nothing is kept.
	Plugins   []Plugin // They run in this order, after the built-in detection.
	Sensitive []string // Further paths never to open, as .gitignore patterns in any letter case.
	Limits    Limits
	Sink      event.Sink  // Nil means that no notices are sent.
	Clock     clock.Clock // Nil means the wall clock.
}

// Source is a repository to analyze.
type Source struct {
	// FS is required. Links are followed, inside it, only if it is an [fs.ReadLinkFS].
	FS   fs.FS
	Root string // Where it is, for the profile and as its key in the cache.
	Name string // Empty means the last part of Root.
	// Concurrent says that FS is safe for concurrent use, which makes listing it faster.
	Concurrent bool
	// GitDirs stand in for a .git folder that lies elsewhere, as a subfolder's or a
	// linked worktree's does. HEAD and its ref are read from the first that has them.
	GitDirs []fs.FS
	// RefTables is needed for the revision of a repository in git's reftable
	// format. Nil means that such a one has a warning in its place.
	RefTables RefTables
}

// Analyzer makes profiles. It is safe for concurrent use.
type Analyzer struct{ cfg Config }

// New checks cfg and returns an analyzer.
func New(cfg Config) (*Analyzer, error) {
	var bad invalid.Error
	if cfg.Limits.MaxEntries < 0 || cfg.Limits.MaxFileBytes < 0 {
		bad.Add("Limits", "must not be negative")
	}
	for i, pattern := range cfg.Sensitive {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			bad.Add(fmt.Sprintf("Sensitive[%d]", i), "%q is not a valid pattern", pattern)
		}
	}
	ids := map[string]bool{"": true}
	for i, p := range cfg.Plugins {
		if p == nil || ids[p.ID()] {
			bad.Add(fmt.Sprintf("Plugins[%d]", i), "must have an id of its own")
			continue
		}
		ids[p.ID()] = true
	}
	if err := bad.Err(); err != nil {
		return nil, fmt.Errorf("new analyzer: %w", err)
	}
	cfg.Clock, cfg.Plugins, cfg.Sensitive = clock.OrSystem(cfg.Clock), slices.Clone(cfg.Plugins), slices.Clone(cfg.Sensitive)
	return &Analyzer{cfg}, nil
}

// Analyze profiles a repository. It fails only if the root or a mandatory rule file
// cannot be read, or ctx ends; any other trouble is one of the profile's warnings.
func (a *Analyzer) Analyze(ctx context.Context, src Source) (Profile, error) {
	if src.FS == nil {
		return Profile{}, fmt.Errorf("analyze: %w", invalid.Field("FS", "is required"))
	}
	src.Root = cmp.Or(src.Root, ".")
	t, err := tree.Walk(ctx, src.FS, tree.Options{
		MaxEntries: a.cfg.Limits.MaxEntries, MaxFileBytes: a.cfg.Limits.MaxFileBytes, Sensitive: a.cfg.Sensitive, Concurrent: src.Concurrent,
	})
	if err != nil {
		return Profile{}, fmt.Errorf("analyze %s: %w", src.Root, err)
	}
	walked := takeWarnings(t)
	p, cached, err := a.deriveCached(ctx, t, src.Root)
	if err != nil {
		return Profile{}, fmt.Errorf("analyze %s: %w", src.Root, err)
	}

	// What a source edit or a commit can change is never taken from the cache.
	p.Version, p.AnalyzedAt, p.Partial = Version, a.cfg.Clock.Now().UTC(), t.Partial
	p.RepositoryRoot, p.RepositoryName = src.Root, cmp.Or(src.Name, path.Base(strings.ReplaceAll(src.Root, `\`, "/")))
	p.Revision, p.Languages = revision(t, src), languages(t)
	p.SensitivePaths, p.GeneratedPaths = t.Sensitive, t.Generated
	p.Warnings = slices.Concat(walked, p.Warnings, takeWarnings(t))
	for _, plugin := range a.cfg.Plugins {
		if err := p.extend(ctx, t, plugin); err != nil {
			p.Warnings = append(p.Warnings, Warning{WarnPlugin, "", fmt.Sprintf("plugin %s: %v", plugin.ID(), err)})
		}
	}
	if err := context.Cause(ctx); err != nil {
		return Profile{}, fmt.Errorf("analyze %s: %w", src.Root, err)
	}
	p.finish()

	event.Emit(ctx, a.cfg.Sink, event.New(NoticeAnalyzed, p.RepositoryName, p.AnalyzedAt, struct {
		Revision string `json:"revision"`
		Cached   bool   `json:"cached"`
		Partial  bool   `json:"partial"`
		Warnings int    `json:"warnings"`
	}{p.Revision, cached, p.Partial, len(p.Warnings)}))
	return p, nil
}

func takeWarnings(t *tree.Tree) (warnings []Warning) {
	for _, p := range t.Problems {
		warnings = append(warnings, Warning{WarningCode(p.Code), p.Path, p.Message})
	}
	t.Problems = nil
	return warnings
}
