package steward_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/steward/steward"

// The layers, from the bottom. A package imports none above its own.
const (
	layerPort    = iota + 1
	layerService // These do not import one another either.
	layerWork
	layerRoutine
	layerWiring // This and all below it are the logic packages.
	layerAdapter
	layerProgram
)

// layerOf returns the layer and the top folder of one of our packages. An
// internal package has no layer: what it imports counts against its importers.
func layerOf(path string) (layer int, top string) {
	top, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, modulePath), "/"), "/")
	if top == "storage" && rest != "" {
		return layerAdapter, top
	}
	return map[string]int{
		"port":       layerPort,
		"permission": layerService, "memory": layerService, "scheduler": layerService,
		"analyzer": layerService, "capability": layerService, "spend": layerService, "notify": layerService,
		"task": layerWork, "compiler": layerWork,
		"routine": layerRoutine,
		"":        layerWiring, "storage": layerWiring,
		"adapter": layerAdapter,
		"cmd":     layerProgram, "examples": layerProgram,
	}[top], top
}

func mayImport(from, to string) bool {
	fromLayer, fromTop := layerOf(from)
	toLayer, toTop := layerOf(to)
	if fromLayer == layerService && toLayer == layerService {
		return fromTop == toTop
	}
	return fromLayer == 0 || toLayer <= fromLayer
}

func within(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }

type listedPackage struct {
	ImportPath, Dir, Export string
	Standard                bool
	GoFiles, CgoFiles       []string
	IgnoredGoFiles          []string
	Deps                    []string
}

func goList(t *testing.T, args ...string) []listedPackage {
	t.Helper()
	// The test cache sees only what this process reads, so look at every file.
	require.NoError(t, filepath.WalkDir(".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && path != "." && strings.HasPrefix(path, ".") {
			return fs.SkipDir
		}
		return err
	}))
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-json"}, args...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())

	var packages []listedPackage
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		var p listedPackage
		require.NoError(t, dec.Decode(&p))
		packages = append(packages, p)
	}
	require.NotEmpty(t, packages)
	return packages
}

func isLogic(p listedPackage) bool {
	layer, _ := layerOf(p.ImportPath)
	return within(p.ImportPath, modulePath) && 0 < layer && layer <= layerWiring && len(p.GoFiles) > 0
}

func TestLayerRules(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/task", "/permission"}:          true,
		{"/analyzer/graph", "/analyzer"}:  true,
		{"", "/storage"}:                  true,
		{"/storage/sqlite", "/routine"}:   true,
		{"/port/tool", "/internal/id"}:    true,
		{"/memory", "/scheduler"}:         false,
		{"/port/llm", "/task/template"}:   false,
		{"/compiler/execute", "/routine"}: false,
		{"", "/storage/inmem"}:            false,
		{"", "/adapter/openai"}:           false,
	} {
		assert.Equal(t, want, mayImport(modulePath+pair[0], modulePath+pair[1]), pair)
	}
}

func TestImportsPointDown(t *testing.T) {
	for _, p := range goList(t, "./...") {
		if layer, top := layerOf(p.ImportPath); layer == 0 && top != "internal" {
			t.Errorf("%s is in no layer", p.ImportPath)
		}
		for _, dep := range p.Deps {
			if within(dep, modulePath) && !mayImport(p.ImportPath, dep) {
				t.Errorf("%s depends on %s, which is not below it", p.ImportPath, dep)
			}
		}
	}
}

func TestLogicCompilesNothingHeavy(t *testing.T) {
	heavy := []string{
		"os/exec", "database/sql", "testing",
		"github.com/jmoiron/sqlx", "github.com/mattn/go-sqlite3", "github.com/jackc", "github.com/riverqueue",
		"github.com/grafana/sobek", "github.com/modelcontextprotocol", "github.com/alecthomas/kong", "go.opentelemetry.io",
	}
	for _, p := range goList(t, "./...") {
		if !isLogic(p) {
			continue
		}
		assert.Empty(t, p.CgoFiles, p.ImportPath)
		for _, dep := range p.Deps {
			forTests := strings.HasSuffix(p.ImportPath, "test") && within(dep, "testing")
			if !forTests && slices.ContainsFunc(heavy, func(root string) bool { return within(dep, root) }) {
				t.Errorf("%s depends on %s", p.ImportPath, dep)
			}
		}
	}
}

func TestNoInitAndNoEnvironmentInLogic(t *testing.T) {
	environment := strings.Fields("Getenv LookupEnv Environ ExpandEnv Setenv Unsetenv UserHomeDir UserCacheDir UserConfigDir")
	packages, underLogic := goList(t, "./..."), map[string]bool{}
	for _, p := range packages {
		for _, path := range append(p.Deps, p.ImportPath) {
			underLogic[path] = underLogic[path] || isLogic(p)
		}
	}
	fset := token.NewFileSet()
	for _, p := range packages {
		for _, name := range slices.Concat(p.GoFiles, p.CgoFiles, p.IgnoredGoFiles) {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			system := importNames(file, "os", "syscall")
			for n := range ast.Preorder(file) {
				if f, ok := n.(*ast.FuncDecl); ok && f.Recv == nil && f.Name.Name == "init" {
					t.Errorf("%s: an init function", fset.Position(n.Pos()))
				}
				use, ok := n.(*ast.SelectorExpr)
				if ok && underLogic[p.ImportPath] && slices.Contains(environment, use.Sel.Name) && slices.Contains(system, types.ExprString(use.X)) {
					t.Errorf("%s: %s in a logic package", fset.Position(n.Pos()), types.ExprString(use))
				}
			}
		}
	}
}

// importNames returns what file calls the given standard packages.
func importNames(file *ast.File, paths ...string) []string {
	var names []string
	for _, spec := range file.Imports {
		if name, _ := strconv.Unquote(spec.Path.Value); slices.Contains(paths, name) {
			if spec.Name != nil {
				name = spec.Name.Name
			}
			names = append(names, name)
		}
	}
	return names
}

func TestLogicExportsNoThirdPartyType(t *testing.T) {
	var logic []string
	for _, p := range goList(t, "./...") {
		if isLogic(p) && !strings.Contains(p.ImportPath, "/internal/") {
			logic = append(logic, p.ImportPath)
		}
	}
	listed := map[string]listedPackage{}
	for _, p := range goList(t, append([]string{"-export", "-deps"}, logic...)...) {
		listed[p.ImportPath] = p
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(listed[path].Export)
	})
	for _, path := range logic {
		pkg, err := compiled.Import(path)
		require.NoError(t, err)
		for _, name := range pkg.Scope().Names() {
			if !token.IsExported(name) {
				continue
			}
			for typ := range visibleTypes(pkg.Scope().Lookup(name).Type()) {
				named, ok := typ.(*types.Named)
				if !ok || named.Obj().Pkg() == nil {
					continue
				}
				if from := named.Obj().Pkg().Path(); !within(from, modulePath) && !listed[from].Standard {
					t.Errorf("%s.%s exposes %s", path, name, named)
				}
			}
		}
	}
}

// visibleTypes returns every type that an importer can reach from root, without
// looking inside other people's types.
func visibleTypes(root types.Type) map[types.Type]bool {
	seen := map[types.Type]bool{}
	for todo := []types.Type{root}; len(todo) > 0; todo = todo[1:] {
		typ := types.Unalias(todo[0])
		if seen[typ] {
			continue
		}
		seen[typ] = true
		switch typ := typ.(type) {
		case *types.Named:
			todo = slices.AppendSeq(todo, typ.TypeArgs().Types())
			if pkg := typ.Obj().Pkg(); pkg == nil || !within(pkg.Path(), modulePath) {
				continue
			}
			todo = append(todo, typ.Underlying())
			for method := range typ.Origin().Methods() {
				if method.Exported() {
					todo = append(todo, method.Type())
				}
			}
		case *types.Struct:
			for field := range typ.Fields() {
				if field.Exported() || field.Embedded() {
					todo = append(todo, field.Type())
				}
			}
		case *types.Interface:
			for method := range typ.Methods() {
				todo = append(todo, method.Type())
			}
		case *types.Signature:
			todo = append(todo, typ.Params(), typ.Results())
		case *types.Tuple:
			for v := range typ.Variables() {
				todo = append(todo, v.Type())
			}
		case *types.Map:
			todo = append(todo, typ.Key(), typ.Elem())
		case interface{ Elem() types.Type }:
			todo = append(todo, typ.Elem())
		}
	}
	return seen
}
