package framework

import (
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/analyzer/internal/manifest"
	"github.com/steward/steward/analyzer/internal/tree"
)

// Application is a package that is run or deployed. A folder has at most one.
type Application struct {
	*manifest.Package
	EntryPoints []string
}

const maxEntryPoints = 20

// entryGlobs are where each ecosystem's programs start.
var entryGlobs = map[string]string{
	"node": "index.html src/main.* src/index.* src/server.* src/app.?s server.?s app.?s index.?s App.?s* app/layout.* src/app/layout.* pages/_app.* src/pages/_app.* " +
		"app/_layout.* src/app/_layout.* app.vue app/app.vue app/root.* src/app.html src/router.tsx src/pages/index.* src/main/main.?s src/main/index.?s",
	"deno":   "main.ts main.tsx server.ts",
	"python": "manage.py */manage.py main.py app.py server.py wsgi.py asgi.py run.py __main__.py */__main__.py src/*/__main__.py",
	"rust":   "src/main.rs src/bin/*.rs src/bin/*/main.rs",
	"dart":   "lib/main*.dart bin/*.dart",
	"php":    "artisan bin/console public/index.php index.php",
	"ruby":   "config.ru app.rb exe/*",
	"elixir": "lib/*_web/endpoint.ex",
	"dotnet": "Program.cs Program.fs",
	"swift":  "Sources/*/main.swift Sources/*/entrypoint.swift",
	"gradle": "src/main/AndroidManifest.xml",
}

// frameworkEntries are names that mark a start only in a package with a framework.
const frameworkEntries = "*/main.py */app.py src/*/main.py src/*/app.py */wsgi.py */asgi.py */hooks.py"

// servers are the programs with which a "dev" script runs an application.
const servers = "node nodemon tsx ts-node ts-node-dev bun deno vite next nuxt nuxi nitro nitropack astro remix ng nest expo wrangler parcel " +
	"webpack-dev-server serve vue-cli-service react-scripts craco gatsby docusaurus electron electron-vite electron-forge react-native"

func (d *detector) applications() (apps []Application) {
	at := map[*tree.Dir]int{}
	for _, p := range d.set.All {
		if p.Helper || p.Aggregate {
			continue
		}
		entries := d.entryPoints(p)
		if !d.isApplication(p, entries) {
			continue
		}
		if i, ok := at[p.Dir]; !ok {
			at[p.Dir], apps = len(apps), append(apps, Application{p, entries})
		} else if apps[i].Ecosystem == "node" || p.Ecosystem == "maven" { // Beside a back end, package.json is for its assets.
			apps[i] = Application{p, entries}
		}
	}
	// A Tauri application's Rust half is part of it.
	return slices.DeleteFunc(apps, func(a Application) bool {
		_, inside := at[a.Dir.Parent]
		return inside && a.Dir.Name == "src-tauri"
	})
}

func (d *detector) isApplication(p *manifest.Package, entries []string) bool {
	deployed := p.Dir.File("Dockerfile", "Procfile") != nil && (p.Dir.Parent != nil || len(d.found[p.Dir]) > 0) && len(p.Sources) > 0
	switch p.Ecosystem {
	case "node", "deno":
		if slices.ContainsFunc(d.found[p.Dir], func(m Match) bool { return m.runs }) && (!p.Library || p.Dir.Parent != nil && p.Dir.Parent.Name == "apps") {
			return len(p.Members) == 0 || len(entries) > 0 || len(p.Sources) > 10
		}
		page := p.Dir.File("index.html", "public/index.html") != nil && len(d.found[p.Dir]) > 0
		return p.Executable || !p.Library && (page || deployed || starts(p))
	case "maven", "gradle":
		return p.Executable || deployed || len(d.found[p.Dir]) > 0 && slices.ContainsFunc(entries, func(e string) bool {
			return path.Ext(e) != ".xml" && strings.Contains(d.head(d.tree.File(e)), "@SpringBootApplication")
		})
	case "dotnet", "swift":
		return p.Executable
	}
	return p.Executable || deployed || len(entries) > 0
}

// starts reports whether a script runs the package itself, as against handing
// over to another package or rebuilding a library on each change.
func starts(p *manifest.Package) bool {
	for _, name := range []string{"start", "serve", "dev"} {
		words := strings.Fields(p.Scripts[name])
		if len(p.Members) > 0 || slices.Contains(words, "cd") || slices.Contains(words, "build") && name == "dev" {
			continue
		}
		if slices.ContainsFunc(words, func(word string) bool { return hasWord(servers, word) }) {
			return true
		}
	}
	return false
}

func (d *detector) entryPoints(p *manifest.Package) (entries []string) {
	add := func(files ...*tree.File) {
		for _, f := range files {
			// A match in a folder with its own manifest is that package's.
			if f != nil && len(entries) < maxEntryPoints && d.set.Nearest(f.Dir, p.Ecosystem).Dir == p.Dir && !d.set.Sample(f.Dir) &&
				!strings.Contains(f.Name, "css") && !strings.Contains(f.Name, ".test.") && !slices.Contains(entries, f.Path) {
				entries = append(entries, f.Path)
			}
		}
	}
	for _, entry := range slices.Sorted(slices.Values(p.Entries)) {
		add(p.Dir.File(path.Clean(entry)))
	}
	globs := entryGlobs[p.Ecosystem]
	switch p.Ecosystem {
	case "python":
		if len(d.found[p.Dir]) > 0 {
			globs += " " + frameworkEntries
		}
	case "go":
		add(d.goMains(p)...)
	case "maven", "gradle":
		for _, f := range p.Sources {
			if stem := strings.TrimSuffix(f.Name, path.Ext(f.Name)); strings.HasSuffix(stem, "Application") || stem == "Main" || stem == "MainActivity" {
				add(f)
			}
		}
	}
	for glob := range strings.FieldsSeq(globs) {
		add(p.Dir.Glob(glob)...)
	}
	if len(entries) == 0 && len(d.found[p.Dir]) > 0 {
		add(p.Dir.File("app/__init__.py")) // Where Flask's application factory usually is.
	}
	return entries
}

// goMains returns a file of each main package at the module's root, one folder
// down or under cmd. Those elsewhere are generators and the like.
func (d *detector) goMains(p *manifest.Package) (mains []*tree.File) {
	dirs := append([]*tree.Dir{p.Dir}, p.Dir.Dirs...)
	if cmd := p.Dir.Sub("cmd"); cmd != nil {
		dirs = append(dirs, cmd.Dirs...)
	}
	for _, dir := range dirs {
		f := dir.File("main.go")
		if f == nil && (dir == p.Dir || dir.Parent.Name == "cmd") {
			likely := slices.Concat(dir.Glob("server.go"), dir.Glob("app.go"), dir.Glob("*.go"))
			if files := slices.DeleteFunc(likely, func(f *tree.File) bool { return strings.HasSuffix(f.Name, "_test.go") }); len(files) > 0 {
				f = files[0]
			}
		}
		if f == nil || dir != p.Dir && hasWord("tools scripts hack gen internal bench", dir.Name) {
			continue
		}
		if text := d.head(f); strings.Contains("\n"+tree.Decode([]byte(text)), "\npackage main") && !strings.Contains(text, "//go:build ignore") {
			mains = append(mains, f)
		}
	}
	return mains
}
