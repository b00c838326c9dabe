package steward_test

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"

	"github.com/steward/steward/internal/fixture/recorded"
	"github.com/steward/steward/memory"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/work"
)

func TestTheGoAPIIsKept(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "./...")
	require.NoError(t, err)
	var lines []string
	for _, p := range loaded {
		require.Empty(t, p.Errors)
		if p.Name != "main" && !isInternal(p.Types) {
			lines = append(lines, apiOf(p.Types)...)
		}
	}
	for _, line := range lines {
		assert.NotContains(t, line, "internal/", "users cannot name this type")
	}
	recorded.Hold(t, "go.txt", lines)
}

// Only these structs are promised to work with == and as a map's key. Any other
// may gain a slice, a map or a function.
var _ = []any{map[work.Lease]bool{}, map[memory.Conversation]bool{}, map[llm.Usage]bool{}}

func isInternal(p *types.Package) bool { return strings.Contains(p.Path()+"/", "/internal/") }

// apiOf returns a line for each thing in a package that a program can rely on.
func apiOf(p *types.Package) (lines []string) {
	short := func(p *types.Package) string { return strings.TrimPrefix(p.Path(), "github.com/steward/") }
	add := func(format string, args ...any) {
		for i, arg := range args {
			if t, ok := arg.(types.Type); ok {
				args[i] = types.TypeString(nameless(t), func(other *types.Package) string {
					if other == p {
						return ""
					}
					return strings.TrimPrefix(short(other), "steward/")
				})
			}
		}
		lines = append(lines, short(p)+": "+fmt.Sprintf(format, args...))
	}
	for _, name := range p.Scope().Names() {
		switch o := p.Scope().Lookup(name); o := o.(type) {
		case *types.Const:
			if o.Exported() {
				add("const %s %s = %s", name, o.Type(), o.Val().ExactString())
			}
		case *types.TypeName:
			if o.Exported() {
				describeType(name, o.Type(), add)
			}
		default:
			if o.Exported() {
				add("%s %s", name, o.Type())
			}
		}
	}
	return lines
}

func describeType(name string, t types.Type, add func(string, ...any)) {
	switch u := t.Underlying().(type) {
	case *types.Interface:
		for embedded := range u.EmbeddedTypes() {
			if named, ok := embedded.(*types.Named); ok && named.Obj().Pkg() != nil && isInternal(named.Obj().Pkg()) {
				add("type %s sealed interface", t)
				return
			}
		}
		var methods []string
		for m := range u.Methods() {
			methods = append(methods, m.Name())
			add("%s.%s %s", name, m.Name(), m.Type())
		}
		add("type %s interface %v", t, methods) // One line, so that a further method breaks it.
		return
	case *types.Struct:
		add("type %s struct", t)
		for i := range u.NumFields() {
			if f := u.Field(i); f.Exported() {
				key, _, _ := strings.Cut(reflect.StructTag(u.Tag(i)).Get("json"), ",")
				if key != "" {
					key = " json:" + key
				}
				add("%s.%s %s%s", name, f.Name(), f.Type(), key)
			}
		}
	default:
		add("type %s %s", t, u)
	}
	onValue := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if receiver := name; m.Obj().Exported() {
			if onValue.Lookup(m.Obj().Pkg(), m.Obj().Name()) == nil {
				receiver = "(*" + name + ")"
			}
			add("%s.%s %s", receiver, m.Obj().Name(), m.Type())
		}
	}
}

// nameless drops the names of a function's parameters, which no caller relies on.
func nameless(t types.Type) types.Type {
	sig, ok := t.(*types.Signature)
	if !ok || sig.TypeParams().Len() > 0 {
		return t
	}
	bare := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(0, nil, "", nameless(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, bare(sig.Params()), bare(sig.Results()), sig.Variadic())
}
