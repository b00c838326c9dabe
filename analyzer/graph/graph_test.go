package graph_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/analyzer"
	"github.com/steward/steward/analyzer/graph"
	"github.com/steward/steward/port/event"
)

type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func build(t *testing.T, f files) *graph.Graph {
	t.Helper()
	return buildWith(t, f, nil)
}

func buildWith(t *testing.T, f files, sink event.Sink) *graph.Graph {
	t.Helper()
	a, err := analyzer.New(analyzer.Config{})
	require.NoError(t, err)
	profile, err := a.Analyze(t.Context(), analyzer.Source{FS: f.fs()})
	require.NoError(t, err)
	g, err := graph.Build(t.Context(), graph.Config{FS: f.fs(), Profile: profile, Sink: sink})
	require.NoError(t, err)
	return g
}

func fileAt(t *testing.T, g *graph.Graph, path string) graph.File {
	t.Helper()
	for _, f := range g.Snapshot().Files {
		if f.Path == path {
			return f
		}
	}
	require.FailNow(t, "no such file", path)
	return graph.File{}
}

func definedIn(g *graph.Graph, name string) (paths []string) {
	for _, s := range g.Symbols(name) {
		paths = append(paths, s.Path)
	}
	return paths
}

var shop = files{
	"go.mod":                "module example.com/shop\n\nrequire example.org/uuid v1.0.0\n",
	"main.go":               "package main\nimport (\"fmt\"; \"example.com/shop/cart\")\nfunc main() {}",
	"cart/cart.go":          "package cart\nimport \"example.com/shop/price\"\ntype Cart[T any] struct{}\nfunc (c *Cart[T]) Total() {}",
	"cart/cart_test.go":     "package cart_test\nimport \"example.com/shop/cart\"",
	"price/discount.go":     "package price\nimport _ \"example.org/uuid\"\n\nfunc ApplyDiscount() {}",
	"price/tax.go":          "package price\nconst Rate = 1",
	"price/gen.go":          "//go:build ignore\n\npackage main\nimport \"example.com/shop/cart\"",
	"price/testdata/bad.go": "not Go",
	"mail/mail.go":          "package mail\nfunc SendReceipt() {}",
}

func TestGoQueries(t *testing.T) {
	g := build(t, shop)
	assert.Equal(t, []string{"cart"}, fileAt(t, g, "main.go").Imports)
	assert.Equal(t, []string{"example.org/uuid"}, g.Snapshot().External)
	assert.Empty(t, g.Snapshot().Warnings)
	assert.Empty(t, g.Snapshot().Cycles, "a file that is never built makes no cycle")

	assert.Equal(t, []graph.Symbol{{Name: "Cart.Total", Kind: "method", Path: "cart/cart.go", Line: 4}}, g.Symbols("Total"))
	for _, name := range []string{"ApplyDiscount", "price.ApplyDiscount", "applydiscount"} {
		assert.Equal(t, []string{"price/discount.go"}, definedIn(g, name), name)
	}
	assert.Empty(t, definedIn(g, "cart.ApplyDiscount"))

	assert.Equal(t, []string{"cart/cart_test.go"}, g.TestsFor("./cart/cart.go"))
	assert.Equal(t, []string{"cart/cart_test.go"}, g.TestsFor("price/tax.go"))
	assert.Empty(t, g.TestsFor("mail/mail.go"))

	impact, err := g.Affected("price/tax.go")
	require.NoError(t, err)
	assert.Equal(t, []string{"cart/cart.go", "cart/cart_test.go", "main.go", "price/discount.go", "price/tax.go"}, impact.Files)
	impact, err = g.Affected("cart/cart_test.go")
	require.NoError(t, err)
	assert.Equal(t, []string{"cart/cart_test.go"}, impact.Files)
	_, err = g.Affected("../x.go")
	assert.ErrorContains(t, err, "changed[0]")
}

func TestFilesAbout(t *testing.T) {
	g := build(t, shop)
	for sentence, want := range map[string][]string{
		"Discounts should stack":           {"price/discount.go"},
		"Send receipts in HTML":            {"mail/mail.go"},
		"Rename `Rate`.":                   {"price/tax.go"},
		"There is a typo in (mail.go).":    {"mail/mail.go"},
		"We want to add it to all of them": {},
	} {
		assert.Equal(t, want, g.FilesAbout(sentence, 1), sentence)
	}
	assert.Empty(t, g.FilesAbout("cart", -1))
}
