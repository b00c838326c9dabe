package analyzer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/steward/steward/analyzer/internal/tree"
	"github.com/steward/steward/internal/secret"
)

// Plugin teaches the analyzer a framework. It must not run the project's scripts.
// Its results are never cached, and its errors only warn.
type Plugin interface {
	// ID names the plugin, and the framework if Detect does not.
	ID() string
	// Detect looks for the framework. A confidence of zero means that it is absent.
	Detect(ctx context.Context, in PluginInput) (Framework, error)
	// Analyze is called if it is present, and returns what to add to the profile: its
	// frameworks, package managers, commands, rules, paths and warnings. An application
	// replaces any with the same root. Other fields are ignored.
	Analyze(ctx context.Context, in PluginInput) (Profile, error)
}

// PluginInput is what a [Plugin] is given.
type PluginInput struct {
	FS       fs.FS     // Has only what the analyzer itself may read. It is not safe for concurrent use.
	Detected Framework // For Analyze, what Detect returned.
}

func (p *Profile) extend(ctx context.Context, t *tree.Tree, plugin Plugin) error {
	detected, err := plugin.Detect(ctx, PluginInput{FS: t})
	if err != nil || detected.Confidence == 0 {
		return err
	}
	detected.Framework = cmp.Or(detected.Framework, plugin.ID())
	more, err := plugin.Analyze(ctx, PluginInput{FS: t, Detected: detected})
	if err != nil {
		return err
	}
	frameworks := append([]Framework{detected}, more.Frameworks...)
	for _, f := range frameworks {
		if f.Framework == "" || len(f.Signals) == 0 || !(f.Confidence > 0 && f.Confidence <= 1) {
			return fmt.Errorf("framework %q needs a name, a signal, and a confidence above 0 and at most 1", f.Framework)
		}
	}
	for _, f := range frameworks {
		if len(f.Roots) == 0 {
			f.Roots = []string{"."}
		}
		p.addFramework(f)
	}
	for _, app := range more.Applications {
		p.Applications = append(keep(p.Applications, func(old Application) bool { return old.Root != app.Root }), app)
	}
	for _, m := range more.PackageManagers {
		if !slices.ContainsFunc(p.PackageManagers, func(old PackageManager) bool { return old.Name == m.Name }) {
			p.PackageManagers = append(p.PackageManagers, m)
		}
	}
	for i, lines := range more.Commands.lists() {
		for _, line := range *lines {
			line = secret.RedactProse(line)
			p.CommandDetails = append(p.CommandDetails, Command{Kind: commandKinds[i], Line: line, Package: ".", Dir: ".", Run: line, Source: "plugin " + plugin.ID()})
		}
	}
	p.Rules, p.Warnings = append(p.Rules, more.Rules...), append(p.Warnings, more.Warnings...)
	p.SensitivePaths, p.GeneratedPaths = append(p.SensitivePaths, more.SensitivePaths...), append(p.GeneratedPaths, more.GeneratedPaths...)
	return nil
}
