package analyzer_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/storage/inmem"
)

func TestCache(t *testing.T) {
	for _, c := range []struct {
		name, text string
		cached     bool
	}{
		{"src/a.ts", "edited", true}, {"src/new/b.py", "added", true}, {"src/b.test.ts", "", true}, {"README.md", "", true},
		{".git/HEAD", strings.Repeat("a", 40), true}, {".env", "", true},
		{"AGENTS.md", "- Never push.", false}, {"src/CLAUDE.md", "", false}, {"package.json", "{}", false}, {"api/go.mod", "", false},
		{"vite.config.ts", "edited", false}, {".eslintrc.json", "{}", false}, {"yarn.lock", "", false}, {"check.sh", "eslint .", false},
		{"tests/test_first.py", "", false}, {".gitignore", "AGENTS.md", false},
	} {
		fsys := repo("package.json", `{"scripts": {"test": "sh check.sh"}}`, "check.sh", "jest", "AGENTS.md", "", "vite.config.ts", "", "src/a.ts", "", "src/a.test.ts", "")
		sink := &porttest.Sink{}
		cfg := analyzer.Config{Cache: inmem.NewProfileCache(), Sink: sink}
		analyzeWith(t, cfg, fsys)
		fsys[c.name] = repo(c.name, c.text)[c.name]
		got, want := analyzeWith(t, cfg, fsys), analyze(t, fsys)
		got.AnalyzedAt = want.AnalyzedAt
		assert.Equal(t, want, got, c.name)

		notices := sink.Events(analyzer.NoticeAnalyzed)
		require.Len(t, notices, 2)
		assert.Equal(t, "shop", notices[1].Subject)
		assert.Equal(t, c.cached, strings.Contains(string(notices[1].Data), `"cached":true`), c.name)
	}
}

type brokenCache struct{ analyzer.Cache }

func (brokenCache) Put(context.Context, string, analyzer.CacheEntry) error {
	return errors.New("disk full")
}

func TestABrokenCacheOnlyWarns(t *testing.T) {
	p := analyzeWith(t, analyzer.Config{Cache: brokenCache{inmem.NewProfileCache()}}, repo("go.mod", "module m"))
	assert.Equal(t, []string{"cache "}, warnings(p))
	assert.Equal(t, []string{"go"}, managers(p))
}

type hugo struct{ confidence float64 }

func (hugo) ID() string { return "hugo" }

func (h hugo) Detect(_ context.Context, in analyzer.PluginInput) (analyzer.Framework, error) {
	found, err := fs.Glob(in.FS, "*/hugo.*")
	return analyzer.Framework{Confidence: h.confidence, Signals: found}, err
}

func (hugo) Analyze(_ context.Context, in analyzer.PluginInput) (analyzer.Profile, error) {
	output, err := fs.ReadFile(in.FS, in.Detected.Signals[0])
	return analyzer.Profile{Commands: analyzer.Commands{Build: []string{"hugo"}}, GeneratedPaths: []string{string(output)}}, err
}

func TestPlugin(t *testing.T) {
	fsys := repo("site/hugo.toml", "public/", "go.mod", "module m")
	p := analyzeWith(t, analyzer.Config{Plugins: []analyzer.Plugin{hugo{0.7}}}, fsys)
	assert.Equal(t, []analyzer.Framework{{Framework: "hugo", Confidence: 0.7, Signals: []string{"site/hugo.toml"}, Roots: []string{"."}}}, p.Frameworks)
	assert.Equal(t, []string{"go build ./...", "hugo"}, p.Commands.Build)
	assert.Equal(t, []string{"public/"}, p.GeneratedPaths)

	p = analyzeWith(t, analyzer.Config{Plugins: []analyzer.Plugin{hugo{7}}}, fsys)
	assert.Equal(t, []string{"plugin "}, warnings(p))
	assert.Empty(t, p.Frameworks)
}
