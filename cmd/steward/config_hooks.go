package main

import (
	"github.com/steward/steward/adapter/hook"
	"github.com/steward/steward/internal/yamldoc"
)

var hookKeys = map[string][]string{string(hook.GitHub): {"secret"}, string(hook.Standard): {"secret"}, string(hook.Token): {"secret"}}

// hookConfig reads the hooks with their secrets, which only serve must have.
func (f *configFile) hookConfig() (hook.Config, error) {
	root := f.doc.Root()
	cfg := hook.Config{Hooks: map[string]hook.Hook{}}
	for name, v := range root.Get("hooks").Members() {
		cfg.Hooks[name] = hook.Hook{Kind: hook.Kind(readKind(v, hookKeys)), Secret: f.text(v.Get("secret"))}
	}
	root.Merge(cfg.Validate())
	return cfg, f.doc.Err()
}

func checkHooks(hooks yamldoc.Value) {
	for _, v := range hooks.Members() {
		if readKind(v, hookKeys) != "" {
			v.Only("kind", "secret")
		}
	}
}
