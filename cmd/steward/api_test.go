package main

import (
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/steward/steward/internal/fixture/recorded"
)

func TestTheCommandLineIsKept(t *testing.T) {
	source := loadSource(t)
	var lines []string
	var visit func(path string, n *kong.Node)
	visit = func(path string, n *kong.Node) {
		add := func(format string, args ...any) { lines = append(lines, path+": "+fmt.Sprintf(format, args...)) }
		describe := func(name string, v *kong.Value) {
			add("%s %s", name, kindOf(v))
			if v.HasDefault {
				add("%s defaults to %q", name, v.Default)
			}
			for _, env := range v.Tag.Envs {
				add("%s reads $%s", name, env)
			}
			for _, choice := range slices.DeleteFunc(v.EnumSlice(), func(s string) bool { return s == "" }) {
				add("%s takes %s", name, choice)
			}
		}
		var required []string // On one line, so that a further one breaks it.
		for _, f := range n.Flags {
			if describe("--"+f.Name, f.Value); f.Short != 0 {
				add("--%s is -%c", f.Name, f.Short)
			}
			if f.Required {
				required = append(required, "--"+f.Name)
			}
		}
		for i, arg := range n.Positional {
			if describe(fmt.Sprint("$", i+1), arg); arg.Required {
				required = append(required, fmt.Sprint("$", i+1))
			}
		}
		add("needs %v", required)
		for _, alias := range n.Aliases {
			add("is also called %s", alias)
		}
		for _, shape := range source.printedBy(n.Target.Type().Name()) {
			add("prints %s", shape)
		}
		for _, child := range n.Children {
			visit(path+" "+child.Name, child)
		}
	}
	visit("steward", newParser(new(cli)).Model.Node)
	recorded.Hold(t, "cli.txt", lines)
}

func kindOf(v *kong.Value) string {
	t := v.Target.Type()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.PkgPath() == "time" {
		return t.String()
	}
	return t.Kind().String()
}

// source is this package's code, which alone tells what each command prints.
type source struct {
	*packages.Package
	bodies map[types.Object]*ast.BlockStmt
}

func loadSource(t *testing.T) source {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, ".")
	require.NoError(t, err)
	s := source{loaded[0], map[types.Object]*ast.BlockStmt{}}
	require.Empty(t, s.Errors)
	for _, file := range s.Syntax {
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok {
				s.bodies[s.TypesInfo.Defs[f.Name]] = f.Body
			}
		}
	}
	return s
}

func (s source) method(receiver, name string) types.Object {
	m, _, _ := types.LookupFieldOrMethod(s.Types.Scope().Lookup(receiver).Type(), true, s.Types, name)
	return m
}

// printedBy returns the shapes of the JSON that a command's Run can reach a call to print.
func (s source) printedBy(command string) (shapes []string) {
	for reached, i := []types.Object{s.method(command, "Run")}, 0; i < len(reached); i++ {
		body := s.bodies[reached[i]]
		if body == nil {
			continue
		}
		for n := range ast.Preorder(body) {
			call, ok := n.(*ast.CallExpr)
			if !ok {
				continue
			}
			f := typeutil.StaticCallee(s.TypesInfo, call)
			switch {
			case f == nil || f.Pkg() != s.Types:
			case f == s.method("app", "print"):
				shapes = append(shapes, s.shapesOfValue(call.Args[0])...)
			case f.Name() == "printList" || f.Name() == "printPaged" || f.Name() == "removeAll":
				item := s.TypesInfo.Instances[call.Fun.(*ast.Ident)].TypeArgs.At(0)
				shapes = append(shapes, s.shapesOf(types.NewSlice(item))...)
			case !slices.Contains(reached, types.Object(f)):
				reached = append(reached, f)
			}
		}
	}
	return shapes
}

func (s source) shapesOfValue(v ast.Expr) (shapes []string) {
	t := s.TypesInfo.TypeOf(v)
	m, isMap := t.(*types.Map)
	literal, isLiteral := v.(*ast.CompositeLit)
	if !isMap || !isLiteral {
		return s.shapesOf(t)
	}
	for _, member := range literal.Elts {
		key := types.ExprString(member.(*ast.KeyValueExpr).Key)
		shapes = append(shapes, strings.Trim(key, `"`)+": "+m.Elem().String())
	}
	return shapes
}

// shapesOf spells out this package's structs. The library's are in api/go.txt.
func (s source) shapesOf(t types.Type) (shapes []string) {
	add := func(prefix string, t types.Type) {
		for _, shape := range s.shapesOf(t) {
			shapes = append(shapes, prefix+shape)
		}
	}
	if named, ok := t.(*types.Named); ok && named.Obj().Pkg() == s.Types {
		t = t.Underlying()
	}
	switch t := t.(type) {
	case *types.Pointer:
		add("", t.Elem())
	case *types.Slice:
		add("[]", t.Elem())
	case *types.Struct:
		for i := range t.NumFields() {
			key, _, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ",")
			if key != "" {
				key += ": "
			}
			add(key, t.Field(i).Type())
		}
	default:
		shapes = []string{types.TypeString(t, (*types.Package).Name)}
	}
	return shapes
}
