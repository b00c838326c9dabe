package main

import (
	"errors"

	"github.com/steward/steward"
)

// loadPolicy reads the --policy files into cfg, and protects them from tools.
func (a *app) loadPolicy(*steward.Config) error {
	if len(a.Policy) > 0 {
		return errors.New("--policy: policy files cannot be read yet")
	}
	return nil
}
