package sandbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/permission"
)

const keepCaches = 30 * 24 * time.Hour

var cacheName = regexp.MustCompile(`^[0-9a-f]{24}$`)

// cache is a folder that a tool writes to. The user's own stay read-only, since
// their next build would run whatever a command had put there.
type cache struct {
	variable string
	usual    string // Where it lies in the home directory.
}

var caches = []cache{
	{"XDG_CACHE_HOME", ".cache"},
	{"GOCACHE", ".cache/go-build"},
	{"GOPATH", "go"},
	{"GOMODCACHE", "go/pkg/mod"},
	{"npm_config_cache", ".npm"},
	{"CARGO_HOME", ".cargo"},
	{"GRADLE_USER_HOME", ".gradle"},
}

// giveCaches points the command at caches that are kept for its workspace and owner.
func (c *Cell) giveCaches(conf permission.Confinement) error {
	s, p := c.sandbox, c.profile
	dir, kept := s.cacheFor(conf)
	if kept {
		p.hide(hiding{path: filepath.Dir(dir), kind: own}) // The others' lie beside it.
	} else {
		dir = filepath.Join(c.scratch, "cache")
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}

	users := map[string]string{}
	for _, cache := range caches {
		users[cache.variable] = c.getenv(cache.variable)
		if users[cache.variable] == "" && s.home != "" {
			users[cache.variable] = filepath.Join(s.home, cache.usual)
		}
	}
	if gopath := filepath.SplitList(c.getenv("GOPATH")); len(gopath) > 0 {
		users["GOMODCACHE"] = cmp.Or(c.getenv("GOMODCACHE"), filepath.Join(gopath[0], "pkg", "mod"))
	}

	for _, cache := range caches {
		place := users[cache.variable]
		if real := realPath(place); place == "" || !p.writable(real) || p.closed(real) && !slices.Contains(p.write, real) {
			place = filepath.Join(dir, cache.usual)
		}
		c.setenv(cache.variable, place)
	}
	p.write = append(p.write, dir)
	if kept {
		s.seed(dir, conf.Dir, users)
	}
	return nil
}

// cacheFor makes the folder of a workspace's caches, and reports whether it could.
func (s *Sandbox) cacheFor(conf permission.Confinement) (string, bool) {
	if s.cacheDir == "" {
		return "", false
	}
	sum := sha256.Sum256([]byte(conf.Workspace + "\x00" + conf.Owner))
	dir := filepath.Join(s.cacheDir, hex.EncodeToString(sum[:12]))
	if os.MkdirAll(dir, 0o700) != nil {
		return "", false
	}
	now := time.Now()
	_ = os.Chtimes(dir, now, now) // If this fails, the caches are only made again some day.
	s.swept.Do(s.removeUnused)
	return realPath(dir), true
}

// removeUnused removes the caches of workspaces that have run no command for a long time.
func (s *Sandbox) removeUnused() {
	entries, _ := os.ReadDir(s.cacheDir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && cacheName.MatchString(entry.Name()) && time.Since(info.ModTime()) > keepCaches {
			removeAll(filepath.Join(s.cacheDir, entry.Name()))
		}
	}
}

// seeding says which of the user's downloads a project may find in its own cache.
type seeding struct {
	manifest string // The project has one.
	variable string
	to       string
	parts    []string
	leaves   func(name string) bool // What the tool changes in place.
}

var seedings = []seeding{
	{"go.mod", "GOMODCACHE", "go/pkg/mod", []string{"cache/download"}, func(name string) bool {
		return !slices.Contains([]string{".zip", ".ziphash", ".mod", ".info"}, filepath.Ext(name))
	}},
	{"Cargo.toml", "CARGO_HOME", ".cargo", []string{"config.toml", "config", "registry/index", "registry/cache"}, func(name string) bool {
		return strings.HasSuffix(name, ".lock")
	}},
}

// seed links, once, to the packages that the user has downloaded. A project then
// builds with no network, and with private packages whose credentials are hidden.
func (s *Sandbox) seed(dir, project string, users map[string]string) {
	for _, seeding := range seedings {
		done := filepath.Join(dir, ".seeded-"+seeding.variable)
		if users[seeding.variable] == "" || exists(done) || !hasManifest(project, seeding.manifest) {
			continue
		}
		// Commands write here, so no link of theirs may lead this out.
		root, err := os.OpenRoot(dir)
		if err != nil {
			return
		}

		s.seeding.Lock()
		for _, part := range seeding.parts {
			link(root, filepath.Join(seeding.to, part), filepath.Join(users[seeding.variable], part), seeding.leaves)
		}
		_ = root.WriteFile(filepath.Base(done), nil, 0o600) // Without it, this is only done again.
		s.seeding.Unlock()
		_ = root.Close()
	}
}

// hasManifest looks in a folder, those above it, and those just beneath.
func hasManifest(dir, name string) bool {
	beneath, _ := fs.Glob(os.DirFS(dir), "*/"+name) // The pattern is well formed.
	for len(beneath) == 0 && !exists(filepath.Join(dir, name)) {
		if dir == filepath.Dir(dir) {
			return false
		}
		dir = filepath.Dir(dir)
	}
	return true
}

// link mirrors a tree as links. Whatever fails is downloaded instead.
func link(root *os.Root, to, source string, leaves func(string) bool) {
	entries, err := os.ReadDir(source)
	if err != nil {
		if exists(source) && root.MkdirAll(filepath.Dir(to), 0o700) == nil {
			_ = root.Symlink(source, to)
		}
		return
	}
	if root.MkdirAll(to, 0o700) != nil {
		return
	}
	inner, err := root.OpenRoot(to)
	if err != nil {
		return
	}
	defer inner.Close()

	for _, entry := range entries {
		switch name := entry.Name(); {
		case entry.IsDir() && name != "sumdb":
			link(inner, name, filepath.Join(source, name), leaves)
		case !entry.IsDir() && !leaves(name):
			_ = inner.Symlink(filepath.Join(source, name), name)
		}
	}
}

func (c *Cell) getenv(name string) string {
	for _, entry := range slices.Backward(c.cmd.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// setenv relies on the last of a name's entries being the one that counts.
func (c *Cell) setenv(name, value string) { c.cmd.Env = append(c.cmd.Env, name+"="+value) }
