package local

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/steward/steward/port/invalid"
)

// inherited names the variables that programs need and that hold no secret.
// Proxy settings are not among them, since their URLs may hold a password.
var inherited = strings.Fields(`
	PATH HOME USER LOGNAME LANG LANGUAGE TZ TMPDIR
	LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME SSL_CERT_FILE SSL_CERT_DIR
	GOROOT GOPATH GOCACHE GOMODCACHE GOTOOLCHAIN CARGO_HOME RUSTUP_HOME JAVA_HOME VIRTUAL_ENV
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP USERNAME USERPROFILE
	APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES`)

// environment holds the variables of commands, by name.
type environment map[string]string

func newEnvironment(host, extra []string) (environment, error) {
	var problems invalid.Error
	for i, entry := range extra {
		if entry == "" || entry[0] == '=' || strings.ContainsRune(entry, 0) {
			problems.Add(fmt.Sprintf("[%d]", i), `must be "NAME", "PREFIX*" or "NAME=value"`)
		}
	}
	env := environment{"TERM": "dumb"}
	for _, entry := range slices.Concat(inherited, extra) {
		want, value, set := splitVariable(entry)
		if set {
			env[want] = value
			continue
		}
		prefix, many := strings.CutSuffix(want, "*")
		for _, variable := range host {
			if name, value, _ := splitVariable(variable); name == want || many && strings.HasPrefix(name, prefix) {
				env[name] = value
			}
		}
	}
	// With "." on the path, a rule for "ls" would allow whatever a model wrote to ./ls.
	dirs := slices.DeleteFunc(filepath.SplitList(env["PATH"]), func(dir string) bool { return !filepath.IsAbs(dir) })
	if len(dirs) == 0 && runtime.GOOS != "windows" {
		dirs = []string{"/usr/local/bin", "/usr/bin", "/bin"}
	}
	env["PATH"] = strings.Join(dirs, string(filepath.ListSeparator))
	return env, problems.Err()
}

func splitVariable(entry string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(entry, "=")
	if runtime.GOOS == "windows" {
		name = strings.ToUpper(name)
	}
	return name, value, ok
}

// list returns the environment of a command that runs in dir.
func (e environment) list(dir string) []string {
	list := make([]string, 0, len(e)+1)
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return append(list, "PWD="+dir)
}

// find looks for a program on the commands' own PATH, which need not be the
// host's. A name with a separator is a path from dir.
func (e environment) find(dir, program string) (string, error) {
	if filepath.Base(program) != program {
		path, err := exec.LookPath(anchor(dir, program))
		if err != nil {
			return "", fmt.Errorf("%.300q is not an executable file%s", program, oneWord(program))
		}
		return path, nil
	}
	for _, dir := range filepath.SplitList(e["PATH"]) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%.300q: %w%s", program, exec.ErrNotFound, oneWord(program))
}

func oneWord(program string) string {
	if strings.Contains(program, " ") {
		return `; give the program alone, and its arguments in "args"`
	}
	return ""
}
