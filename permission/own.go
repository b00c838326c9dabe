package permission

import (
	"slices"
	"strings"

	"github.com/steward/steward/permission/internal/shell"
)

// ownFolder is where the command keeps its database.
const ownFolder = ".steward"

var ownFiles = globs("**/" + ownFolder + "/**")

// guardOwnFiles stops a read of Steward's own data, which holds every scope's
// memory and every run's transcript. No rule and no answer allows one.
func (c *check) guardOwnFiles(at *place, text string, sure bool) {
	if !c.inOwnFolder(at) && !c.amongPrivate(at) {
		return
	}
	if sure && at.glob == nil {
		c.keep(finding{verdict: Deny, part: text, reason: "Steward's own files are not for tools to read"})
		return
	}
	c.keep(finding{verdict: Ask, part: text, reason: "it may read Steward's own files"})
}

// inOwnFolder does not count a folder of that name in which the workspace itself lies.
func (c *check) inOwnFolder(at *place) bool {
	mayBeHidden := at.glob != nil || strings.Contains(at.written, "/.") || strings.Contains(at.real, "/.")
	if !mayBeHidden || !at.among(ownFiles) { // Most paths are ruled out by the quick test.
		return false
	}
	workspace := c.place(c.workspace())
	if !at.inside(workspace) {
		return true
	}
	within := place{glob: at.glob}
	within.real, _ = beneath(at.real, workspace.real, at.folds)
	within.written, _ = beneath(at.written, workspace.written, at.folds)
	return within.among(ownFiles)
}

func (c *check) amongPrivate(at *place) bool {
	return slices.ContainsFunc(c.env.Private, func(name string) bool {
		file := c.place(anchor(c.workspace(), name))
		if at.glob == nil {
			return at.touches(file)
		}
		reach := slices.Concat(components(shell.EscapeGlob(at.real)), at.glob)
		return globsOverlap(append(components(shell.EscapeGlob(file.real)), "**"), reach)
	})
}

// guardOwnFilesBeneath stops a command that would copy or print a folder in which they lie.
func (c *check) guardOwnFilesBeneath(root *place, s *shell.Sweep, text string) {
	if s == nil || s.Tracked {
		return
	}
	for i, own := range c.ownPlaces() {
		// A search that skips binary files prints nothing of a database.
		kind := c.entry(own.real)
		database := i == 0 || kind == fileEntry
		if kind == absent || database && s.TextOnly {
			continue
		}
		pattern := pathPattern{}
		if kind == folderEntry {
			pattern.glob = "**"
		}
		if pattern.meetsBeneath(append(components(shell.EscapeGlob(root.real)), root.glob...), own.real, s) {
			c.keep(finding{verdict: Ask, part: text, reason: "it reaches a whole folder, which holds Steward's own files: leave out " + own.written})
			return
		}
	}
}

// ownPlaces returns the workspace's own folder, and then the host's private files.
func (c *check) ownPlaces() []*place {
	places := []*place{c.place(anchor(c.workspace(), ownFolder))}
	for _, name := range c.env.Private {
		at := c.place(anchor(c.workspace(), name))
		if !at.inside(places[0]) {
			places = append(places, at)
		}
	}
	return places
}
