// Package lang tells from a path what language a file is in, and what it is for.
package lang

import (
	"path"
	"slices"
	"strings"
)

var byExtension = func() map[string]string {
	m := map[string]string{}
	for name, extensions := range map[string]string{
		"typescript": "ts tsx mts cts", "javascript": "js jsx mjs cjs", "vue": "vue", "svelte": "svelte", "astro": "astro",
		"python": "py pyi pyx", "go": "go", "rust": "rs", "java": "java", "kotlin": "kt", "scala": "scala", "groovy": "groovy",
		"csharp": "cs razor cshtml", "fsharp": "fs fsx", "visualbasic": "vb", "php": "php", "ruby": "rb rake",
		"elixir": "ex exs heex", "erlang": "erl hrl", "dart": "dart", "swift": "swift", "objective-c": "m mm",
		"c": "c h", "cpp": "cc cpp cxx hpp hh hxx", "cuda": "cu", "zig": "zig", "nim": "nim", "lua": "lua", "perl": "pl pm",
		"r": "r R", "julia": "jl", "haskell": "hs", "ocaml": "ml mli", "clojure": "clj cljs cljc", "elm": "elm",
		"gleam": "gleam", "crystal": "cr", "solidity": "sol", "fortran": "f90", "shell": "sh bash zsh bats",
		"powershell": "ps1 psm1", "hcl": "tf", "nix": "nix", "sql": "sql", "html": "html htm", "css": "css scss sass less",
	} {
		for extension := range strings.FieldsSeq(extensions) {
			m["."+extension] = name
		}
	}
	return m
}()

// Of returns the language of the named file, or "" for prose, data and the rest.
func Of(name string) string { return byExtension[path.Ext(name)] }

// Markup reports whether a language holds styles, pages or data more than logic.
func Markup(language string) bool {
	return language == "html" || language == "css" || language == "sql"
}

// Script reports whether files in a language import as JavaScript does.
func Script(language string) bool {
	switch language {
	case "typescript", "javascript", "vue", "svelte", "astro":
		return true
	}
	return false
}

// Subject returns the stem of the file that a test is named after, such as
// "user" for "user_test.go". It returns false if the name is not a test's.
func Subject(name string) (string, bool) {
	stem := strings.TrimSuffix(name, path.Ext(name))
	var suffixes []string
	switch language := Of(name); language {
	case "", "html", "css", "sql", "hcl", "vue", "svelte", "astro":
	case "go":
		suffixes = []string{"_test"}
	case "typescript", "javascript":
		suffixes = []string{".test", ".spec", "_test", "-test", ".cy", ".e2e-spec", ".e2e"}
	case "java", "kotlin", "scala", "groovy", "csharp", "fsharp", "visualbasic", "php", "swift":
		suffixes = []string{"Tests", "Test", "IT"}
	default:
		if subject, ok := strings.CutPrefix(stem, "test_"); ok || stem == "tests" {
			return subject, true
		}
		suffixes = []string{"_test", "_tests", "_spec"}
	}
	for _, suffix := range suffixes {
		if subject, ok := strings.CutSuffix(stem, suffix); ok && subject != "" {
			return subject, true
		}
	}
	return "", false
}

// TestFolder reports whether a folder of this name holds tests.
func TestFolder(name string) bool {
	switch name {
	case "test", "tests", "Tests", "Test", "__tests__", "spec", "e2e", "cypress", "androidTest", "integration_test":
		return true
	}
	return false
}

// IsTest reports whether the file at p holds tests, as against their helpers.
func IsTest(p string) bool {
	dir, name := path.Split(p)
	if subject, ok := Subject(name); ok {
		// A class such as ABTest is a test only in a folder of tests.
		isClass := strings.HasPrefix(name, subject+"Test") || strings.HasPrefix(name, subject+"IT")
		return !isClass || strings.Contains(strings.ToLower(dir), "test") && !strings.Contains("/"+dir, "/src/main/")
	}
	switch parent := path.Base(dir); Of(name) {
	case "typescript", "javascript":
		return parent == "__tests__" || parent == "test" || parent == "e2e" || strings.HasPrefix(name, "test.")
	case "rust": // An integration test may be a folder of modules.
		return strings.Contains("/"+dir, "/tests/") && !strings.Contains(dir, "/fixtures/") && !strings.Contains(dir, "/testdata/") || parent == "test" || name == "tests.rs"
	case "c", "cpp", "csharp":
		return parent == "tests" || parent == "test"
	}
	return false
}

// MayBeTest is wider than [IsTest]: it takes any code, other than a tool's
// configuration, whose path hints at tests.
func MayBeTest(p string) bool {
	if Of(p) == "" || strings.Contains(path.Base(p), ".config.") {
		return false
	}
	p = strings.ToLower(p)
	return slices.ContainsFunc([]string{"test", "spec", "e2e", "cypress", ".cy."}, func(hint string) bool { return strings.Contains(p, hint) })
}
