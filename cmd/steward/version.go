package main

import (
	"runtime"

	"github.com/steward/steward/internal/version"
)

type versionCmd struct{}

func (versionCmd) Run(a *app) error {
	v := struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{version.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	return a.print(v, func() { say("steward %s %s %s", v.Version, v.Go, v.Platform) })
}
