package steward_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

// givens declares what the manual's snippets use without declaring it.
const givens = `
var (
	ctx                                context.Context
	err                                error
	s                                  *steward.Steward
	db                                 *sqlite.DB
	guard                              *permission.Guard
	policy                             *permission.Policy
	plan                               compiler.Plan
	tools                              tool.Dispatcher
	model                              llm.Model
	clients                            map[string]llm.Model
	mem                                *memory.Service
	registry                           *capability.Registry
	repo                               *local.Repository
	profile                            analyzer.Profile
	id, replyID, chat, text, reply     string
	dir, url                           string
	data, input, inputs                json.RawMessage
	cursor                             int64
	yours                              []tool.Tool
	mux                                *http.ServeMux
	server                             *http.Server
	userName                           func(*http.Request) string
	pool                               *pgxpool.Pool
	client                             *theirs.Client[pgx.Tx]
	workers                            *theirs.Workers
)
`

// manualScope is the packages that the manual may name, by the names that it uses.
type manualScope map[string]*types.Package

func loadManualScope(t *testing.T) manualScope {
	t.Helper()
	const theirRiver = "github.com/riverqueue/river"
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes},
		"./...", "context", "database/sql", "encoding/json", "errors", "io/fs", "log/slog", "net/http", "os", "strings", "time",
		"github.com/jackc/pgx/v5", "github.com/jackc/pgx/v5/pgxpool", "github.com/jackc/pgx/v5/stdlib", theirRiver)
	require.NoError(t, err)
	scope := manualScope{}
	for _, p := range loaded {
		require.Empty(t, p.Errors)
		if p.PkgPath == theirRiver {
			scope["theirs"] = p.Types
		} else if p.Name != "main" && !isInternal(p.Types) {
			scope[p.Name] = p.Types
		}
	}
	scope["stewardriver"] = scope["river"]
	return scope
}

// Import takes a package's name for its path.
func (m manualScope) Import(name string) (*types.Package, error) { return m[name], nil }

// compile returns what is wrong with the statements of a snippet, other than that it leaves values unused.
func (m manualScope) compile(snippet string) (faults []string) {
	var src strings.Builder
	src.WriteString("package manual\n")
	for name := range m {
		fmt.Fprintf(&src, "import %s %q\n", name, name)
	}
	fmt.Fprintf(&src, "%s\nfunc _() error {\n//line snippet:1\n%s\nreturn nil\n}", givens, snippet)
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "givens", src.String(), parser.SkipObjectResolution)
	if err != nil {
		return []string{err.Error()}
	}
	cfg := types.Config{Importer: m, Error: func(err error) {
		if !strings.Contains(err.Error(), "not used") {
			faults = append(faults, err.Error())
		}
	}}
	_, _ = cfg.Check("manual", fset, []*ast.File{file}, nil) // Each error has gone to cfg.Error.
	return faults
}

// has reports whether a name exists: "task.Config.Agent", "Config.Agent" in any
// package, or "Task.Agent" in the root package's Config or Steward.
func (m manualScope) has(name string) bool {
	path := strings.Split(name, ".")
	if p := m[path[0]]; p != nil {
		return reaches(p.Scope().Lookup(path[1]), path[2:])
	}
	root := m["steward"].Scope()
	if reaches(root.Lookup("Steward"), path) || reaches(root.Lookup("Config"), path) {
		return true
	}
	for _, p := range m {
		if reaches(p.Scope().Lookup(path[0]), path[1:]) {
			return true
		}
	}
	return false
}

func reaches(o types.Object, members []string) bool {
	if o == nil || len(members) == 0 {
		return o != nil
	}
	member, _, _ := types.LookupFieldOrMethod(o.Type(), true, nil, members[0])
	return reaches(member, members[1:])
}

func TestTheManualMatchesTheAPI(t *testing.T) {
	scope := loadManualScope(t)
	require.NotEmpty(t, scope.compile(`s.Tasks.Run(ctx, "digest")`))
	require.False(t, scope.has("task.Config.Agents"))

	snippets := regexp.MustCompile("(?s)```go\n(.*?)```")
	names := regexp.MustCompile("`\\*?(\\w+(?:\\.[A-Z][a-z]\\w*)+)[`(\\[{:]")
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	tutorial, err := os.ReadFile("examples/tutorial/main.go")
	require.NoError(t, err)
	for _, page := range pages {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, m := range snippets.FindAllStringSubmatch(string(text), -1) {
			if filepath.Base(page) == "tutorial-go.md" { // Its steps are parts of a program, which has a test of its own.
				assert.Contains(t, strings.ReplaceAll(string(tutorial), "\n\t", "\n"), m[1])
				continue
			}
			assert.Empty(t, scope.compile(m[1]), "%s: declare any new variable in givens:\n%s", page, m[1])
		}
		for _, m := range names.FindAllStringSubmatch(string(text), -1) {
			first, _, _ := strings.Cut(m[1], ".")
			if !slices.Contains([]string{"s", "db", "mem"}, first) { // Variables of the snippets.
				assert.True(t, scope.has(m[1]), "%s names %s, which does not exist", page, m[1])
			}
		}
	}
}
