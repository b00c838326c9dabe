package tree

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/steward/steward/analyzer/internal/lang"
)

// isSensitive judges by the path alone, in any letter case.
func (w *walker) isSensitive(p, name, parent string, isDir bool) bool {
	name = strings.ToLower(name)
	if w.withheld[p] || w.sensitive != nil && w.sensitive.Match(strings.ToLower(p), name, isDir) {
		return true
	}
	switch name {
	case "private", "credentials", ".secrets", ".ssh", ".aws", ".gnupg", ".kube", ".env", ".envs":
		return true
	case ".envrc", ".npmrc", ".pypirc", ".netrc", "_netrc", ".pgpass", ".htpasswd", ".git-credentials", ".dockercfg", ".dev.vars",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "site_config.json", "common_site_config.json", "auth.json", "kubeconfig",
		"key.properties", "keystore.properties", "local.properties", "google-services.json", "wp-config.php":
		return !isDir
	}
	if isDir {
		return false
	}
	switch path.Ext(name) {
	case ".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfvars", ".tfstate", ".secret":
		return true
	case ".json", ".yml", ".yaml", ".toml", ".ini", ".txt", ".enc", ".properties", ".xml", "":
		for _, prefix := range [...]string{"secrets.", "secret.", ".secrets", "credentials.", "client_secret", "service-account", "service_account", "serviceaccountkey"} {
			if strings.HasPrefix(name, prefix) {
				return true
			}
		}
		if parent == "secrets" && !isManifest(name) {
			return true
		}
	}
	return strings.HasPrefix(name, ".env.") || strings.HasPrefix(name, ".env-")
}

// isToolFolder reports whether only a tool ever fills a folder of this name.
func isToolFolder(name string) bool {
	switch name {
	case "node_modules", "bower_components", "__pycache__", ".venv", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache",
		".next", ".nuxt", ".output", ".svelte-kit", ".astro", ".angular", ".turbo", ".expo", ".yarn", ".pnpm-store", ".parcel-cache",
		".gradle", ".dart_tool", ".terraform", ".build", "_build", "Pods", "DerivedData", "htmlcov", "site-packages":
		return true
	}
	return strings.HasSuffix(name, ".egg-info")
}

func isOutputName(d *Dir) bool {
	switch d.Name {
	case "dist", "build", "coverage", "target", "vendor", "obj":
		return true
	}
	return d.Name == "frontend" && d.Parent.Name == "public"
}

// isIgnoredOutput reports whether a folder of this name is output if git ignores it.
func isIgnoredOutput(name string) bool {
	return slices.Contains([]string{"bin", "out", "lib", "deps", "env", "venv", "gen", "generated", ".cache"}, name)
}

// isOutput reports whether a folder that git does not ignore holds a build's
// output or other people's packages. Source is kept under such names too, as in
// src/build, so the name counts only where a build would put it.
func isOutput(d *Dir, entries []fs.DirEntry) bool {
	if d.Parent == nil {
		return false
	}
	holds := func(is func(name string) bool) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return is(e.Name()) })
	}
	switch {
	case holds(func(name string) bool { return name == "pyvenv.cfg" || name == "CACHEDIR.TAG" }):
		return true
	case !isOutputName(d) || holds(func(name string) bool { return name == "__init__.py" || path.Ext(name) == ".go" }):
		return false
	}
	return d.Parent.Parent == nil || d.Name == "frontend" || slices.ContainsFunc(d.Parent.Files, func(f *File) bool { return isManifest(f.Name) })
}

func isManifest(name string) bool {
	switch name {
	case "package.json", "go.mod", "Cargo.toml", "pyproject.toml", "setup.py", "composer.json", "Gemfile", "pom.xml",
		"build.gradle", "build.gradle.kts", "pubspec.yaml", "mix.exs", "CMakeLists.txt":
		return true
	}
	return strings.HasSuffix(name, ".csproj")
}

// holdsGenerated reports whether d holds code that is part of the repository, but
// that nobody wrote for it.
func holdsGenerated(d *Dir) bool {
	switch d.Name {
	case "generated", "__generated__", "_generated", "gen", "genproto", "vendored", "_vendor", "third_party", "third-party", "thirdparty", "3rdparty", "vendor":
		return true
	case "lib", "libs":
		return d.Parent.Name == "wwwroot" || d.Parent.Name == "static" || d.Parent.Name == "public"
	}
	return false
}

func isGeneratedFile(name string) bool {
	stem := strings.TrimSuffix(name, path.Ext(name))
	switch path.Ext(stem) {
	case ".min", ".bundle", ".pb", ".g", ".gen", ".generated", ".freezed", ".mapper", ".mocks", ".Designer", ".designer":
		return lang.Of(name) != ""
	}
	return (strings.HasSuffix(stem, "_pb2") || strings.HasSuffix(stem, "_pb2_grpc") || strings.HasSuffix(stem, "_pb") ||
		strings.HasSuffix(stem, "_generated") || strings.HasPrefix(stem, "zz_generated")) && lang.Of(name) != ""
}

// rank orders the entries of a folder that the limit cuts short.
func rank(e fs.DirEntry) int {
	switch name := e.Name(); {
	case e.IsDir():
		return 3
	case isManifest(name):
		return 0
	case lang.Of(name) == "":
		return 1
	}
	return 2
}
