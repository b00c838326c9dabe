package local_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/tool"
)

// guard puts the site's tools behind a policy, for a run with the given grants, or with none for the host.
func (s *site) guard(policy string, cfg permission.Config, grants *permission.Grants) *site {
	s.t.Helper()
	var err error
	cfg.Policy, _, err = permission.ParsePolicy(permission.File{Name: "policy.yaml", Data: []byte(policy), Dir: s.dir})
	require.NoError(s.t, err)
	cfg.Tools, cfg.Dir, cfg.Resolver = s.tools, s.dir, local.Resolver{}
	guard, err := permission.New(cfg)
	require.NoError(s.t, err)

	guarded := *s
	guarded.tools, err = guard.Open(permission.Caller{Principal: "task:test", Grants: grants})
	require.NoError(s.t, err)
	return &guarded
}

func granted(rules ...string) *permission.Grants { return &permission.Grants{Allow: rules} }

func (s *site) offered() (names []string) {
	specs, err := s.tools.Tools(s.t.Context())
	require.NoError(s.t, err)
	for _, spec := range specs {
		names = append(names, spec.Name)
	}
	return names
}

func (s *site) found(in input) []string {
	s.t.Helper()
	var files []string
	for line := range strings.Lines(s.ok("grep", in)) {
		if name, _, ok := strings.Cut(line, ":"); ok {
			files = append(files, name)
		}
	}
	return files
}

func TestGrepAndGlob(t *testing.T) {
	s := newSite(t, local.Config{})
	for name, text := range map[string]string{
		".gitignore": "build/**\n*.log\r\n", "src/.gitignore": "!keep.log\n", ".git/info/exclude": "mine.txt\n", ".git/HEAD": "key",
		"a.go": "x\r\nKey here\r\n", "src/b.go": "key\n", "src/keep.log": "key", "drop.log": "key", "mine.txt": "key", "build/out.js": "key",
		"wide.txt": utf16(t, "\nkey é\n"), "binary": "key\x00", ".steward/notes": "key",
		"min.js": strings.Repeat("a", 9000) + "key" + strings.Repeat("b", 9000),
	} {
		s.put(name, text)
	}

	assert.Equal(t, []string{"a.go", "min.js", "src/b.go", "src/keep.log", "wide.txt"}, s.found(input{"pattern": "(?i)key"}))
	assert.Equal(t, "a.go:2:Key here", s.ok("grep", input{"pattern": "here$"}))
	assert.Equal(t, "wide.txt:2:key é", s.ok("grep", input{"pattern": "é"}))
	assert.Regexp(t, `^min.js:1:…a{125}keyb{372}…$`, s.ok("grep", input{"pattern": "key", "path": "min.js"}))
	assert.Equal(t, []string{"src/b.go"}, s.found(input{"pattern": "key", "glob": "*.go"}))
	assert.Equal(t, []string{"src/keep.log"}, s.found(input{"pattern": "key", "path": "src", "glob": "!*.go"}))
	assert.Equal(t, []string{"build/out.js"}, s.found(input{"pattern": "key", "path": "build"}), "what is named is searched")
	assert.Contains(t, s.ok("grep", input{"pattern": "absent"}), "Nothing matches")
	assert.Contains(t, s.ok("glob", input{"pattern": "*.absent"}), "write **/*.absent")

	assert.Equal(t, "a.go\nsrc/b.go", s.ok("glob", input{"pattern": "**/*.go"}))
	assert.Equal(t, "a.go", s.ok("glob", input{"pattern": "./*.go"}))
	assert.Equal(t, "src/b.go\nsrc/keep.log", s.ok("glob", input{"pattern": "*.{go,log}", "path": "src"}))
	s.callDir = "src"
	assert.Equal(t, "../a.go\nb.go", s.ok("glob", input{"pattern": "**/*.go", "path": ".."}))

	s.fails("grep", input{"pattern": "f("}, "missing closing )")
	s.fails("grep", input{"pattern": "a", "path": "../.."}, "outside the workspace")
	s.fails("grep", input{"pattern": "a", "path": "none"}, `"none"`)
	s.fails("glob", input{"pattern": "../*"}, "must lie within")
	s.fails("glob", input{"pattern": "[a"}, "not closed")
}

func TestALongSearchSaysThatItIsCutOff(t *testing.T) {
	s := newSite(t, local.Config{MaxOutput: 64})
	s.put("f", strings.Repeat("key\n", 100))
	assert.Regexp(t, `^(f:\d:key\n){8}\[Cut off`, s.ok("grep", input{"pattern": "key"}))
}

func guardedSite(t *testing.T) *site {
	s := newSite(t, local.Config{})
	for _, name := range []string{"docs/a.md", "docs/.env", "src/b.go", "secrets/c.txt"} {
		s.put(name, "key")
	}
	return s
}

func TestFileGrantsOfferTheNewTools(t *testing.T) {
	s := guardedSite(t)
	key := input{"pattern": "key"}
	edit := func(path string) input { return input{"path": path, "old": "key", "new": "key!"} }

	reader := s.guard(`deny: ["read_file(**/.env)"]`, permission.Config{}, granted("read_file(docs/**)"))
	assert.Equal(t, []string{"read_file", "grep", "glob"}, reader.offered())
	assert.Equal(t, []string{"docs/a.md"}, reader.found(key))
	assert.Equal(t, "docs/a.md", reader.ok("glob", input{"pattern": "**"}))
	reader.fails("grep", input{"pattern": "key", "path": "src"}, "no grep or read_file rule allows it")
	reader.fails("grep", input{"pattern": "key", "path": "docs/.env"}, "deny rule")

	assert.Equal(t, []string{"write_file"}, s.guard("", permission.Config{}, granted("write_file")).offered())
	writer := s.guard("", permission.Config{}, granted("read_file(docs/**)", "write_file"))
	writer.ok("edit_file", edit("docs/a.md"))
	writer.fails("edit_file", edit("src/b.go"), "permission denied")

	child := granted("read_file", "write_file")
	child.Within = granted("read_file(src/**)")
	assert.Equal(t, []string{"src/b.go"}, s.guard("", permission.Config{}, child).found(key))
	assert.NotContains(t, s.guard("", permission.Config{}, child).offered(), "edit_file")
}

func TestAProposedGrantLetsTheSearchFindItsFiles(t *testing.T) {
	s := guardedSite(t)
	specs, err := s.tools.Tools(t.Context())
	require.NoError(t, err)
	grep := specs[slices.IndexFunc(specs, func(spec tool.Spec) bool { return spec.Name == "grep" })]
	for _, path := range []string{"src", "src/b.go", "."} {
		grants := permission.Propose(grep, tool.Call{Dir: s.dir, Input: []byte(`{"path": "` + path + `"}`)})
		assert.Contains(t, s.guard("", permission.Config{}, granted(grants...)).found(input{"pattern": "key", "path": path}), "src/b.go", grants)
	}
}

func TestOldRulesCoverTheNewTools(t *testing.T) {
	s := guardedSite(t)
	all := granted("*")
	for _, rule := range []string{"read_file(secrets/**)", "list_dir(secrets/**)"} {
		for _, effect := range []string{"deny", "ask"} {
			g := s.guard(effect+`: ["`+rule+`"]`, permission.Config{}, all)
			assert.Equal(t, []string{"docs/.env", "docs/a.md", "src/b.go"}, g.found(input{"pattern": "key"}), rule)
			assert.NotContains(t, g.ok("glob", input{"pattern": "**"}), "secrets", rule)
			g.fails("grep", input{"pattern": "key", "path": "secrets"}, "permission denied")
		}
	}
	for whole, tools := range map[string][]string{"read_file": {"grep", "glob", "edit_file"}, "list_dir": {"grep", "glob"}, "write_file": {"edit_file"}} {
		for _, name := range tools {
			assert.NotContains(t, s.guard("deny: ["+whole+"]", permission.Config{}, all).offered(), name)
			in := input{"pattern": "key"}
			if name == "edit_file" {
				in = input{"path": "src/b.go", "old": "key", "new": "x"}
			}
			s.guard("deny: ["+whole+"]", permission.Config{}, all).fails(name, in, "permission denied")
			s.guard("ask: ["+whole+"]", permission.Config{}, all).fails(name, in, "permission denied")
		}
	}
}

func TestASearchFollowsNoLink(t *testing.T) {
	s := guardedSite(t)
	if os.Symlink("../secrets", s.path("src/link")) != nil {
		t.Skip("links cannot be made here")
	}
	g := s.guard(`deny: ["read_file(secrets/*.txt)"]`, permission.Config{}, granted("read_file"))
	assert.Equal(t, []string{"src/b.go"}, g.found(input{"pattern": "key", "path": "src"}))
	assert.Empty(t, g.found(input{"pattern": "key", "path": "src/link"}))
}

func TestAnApprovedSearchStillHeedsOtherRules(t *testing.T) {
	yes := permission.ApproverFunc(func(context.Context, permission.Approval) (permission.Answer, error) {
		return permission.Answer{Allow: true, By: "me"}, nil
	})
	g := guardedSite(t).guard(`{deny: ["read_file(**/.env)"], ask: ["read_file(secrets/**)"]}`, permission.Config{Approver: yes}, nil)
	assert.Equal(t, []string{"docs/a.md", "src/b.go"}, g.found(input{"pattern": "key"}))
	assert.Equal(t, []string{"secrets/c.txt"}, g.found(input{"pattern": "key", "path": "secrets"}))
}

func TestAHostsToolOfTheSameNameWins(t *testing.T) {
	own := tool.Func(tool.Spec{Name: "grep"}, func(context.Context, struct{}) (string, error) { return "the host's", nil })
	apart, err := tool.NewRegistry(own)
	require.NoError(t, err)

	joined := guardedSite(t)
	joined.tools = tool.Join(joined.tools, apart)
	added := guardedSite(t)
	require.NoError(t, added.tools.(*tool.Registry).Add(own))
	for _, s := range []*site{joined, added} {
		assert.Equal(t, "the host's", s.ok("grep", nil))
		assert.Equal(t, []string{"read_file", "glob"}, s.guard("", permission.Config{}, granted("read_file")).offered(), "no file grant reaches it")
	}
}
