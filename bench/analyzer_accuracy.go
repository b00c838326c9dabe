package main

import (
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/analyzer"
)

// expectation is what is known of one public repository.
type expectation struct {
	Repo, Commit   string
	Frameworks     []string
	MustNot        []string `json:"must_not"`
	Managers       []string `json:"package_managers"`
	Language       string   `json:"primary_language"`
	Apps           []string `json:"app_roots"` // Empty if there is at most the root.
	UnitTest       []string `json:"unit_test_contains"`
	Rules          []string `json:"rule_files"`
	AlsoFrameworks []string `json:"also_ok_frameworks"`
	AlsoManagers   []string `json:"also_ok_package_managers"`
	AlsoLanguages  []string `json:"also_ok_languages"`
}

func (e expectation) dir() string { return filepath.Join(*reposDir, e.Repo) }

func benchAccuracy(b *bench, repos []expectation) {
	measures := []string{"Frameworks", "Package managers", "Main language", "Applications", "Unit-test command", "Rule files", "Revision"}
	right := make([]int, len(measures))
	for _, e := range repos {
		p := profile(b, e.dir())
		frameworks := namesOf(p.Frameworks, func(f analyzer.Framework) string { return f.Framework })
		managers := namesOf(p.PackageManagers, func(m analyzer.PackageManager) string { return m.Name })
		languages := append(namesOf(p.Languages, func(l analyzer.Language) string { return l.Name }), "")
		apps := namesOf(p.Applications, func(a analyzer.Application) string { return a.Root })
		rules := namesOf(p.Rules, func(r analyzer.Rule) string {
			if r.Kind == analyzer.RuleInstructions || r.Kind == analyzer.RuleContributing {
				return r.Source
			}
			return ""
		})
		tests := strings.Join(p.Commands.UnitTest, "\n")
		for i, ok := range []bool{
			agrees(frameworks, e.Frameworks, e.AlsoFrameworks) && !slices.ContainsFunc(e.MustNot, func(f string) bool { return slices.Contains(frameworks, f) }),
			agrees(managers, e.Managers, e.AlsoManagers),
			languages[0] == e.Language || slices.Contains(e.AlsoLanguages, languages[0]),
			agrees(apps, e.Apps, nil) || len(e.Apps) == 0 && slices.Equal(apps, []string{"."}),
			len(e.UnitTest) == 0 && tests == "" || slices.ContainsFunc(e.UnitTest, func(s string) bool { return strings.Contains(tests, s) }),
			agrees(rules, e.Rules, nil),
			p.Revision == e.Commit,
		} {
			if ok {
				right[i]++
			} else {
				log.Printf("analyzer: %s: wrong: %s", e.Repo, measures[i])
			}
		}
	}
	for i, measure := range measures {
		b.report(measure+" exactly right", fmt.Sprintf("%d of %d", right[i], len(repos)), "all", right[i] == len(repos))
	}
}

// agrees reports whether got has all that is wanted, and otherwise only what is allowed.
func agrees(got, want, allowed []string) bool {
	return !slices.ContainsFunc(want, func(s string) bool { return !slices.Contains(got, s) }) &&
		!slices.ContainsFunc(got, func(s string) bool { return !slices.Contains(want, s) && !slices.Contains(allowed, s) })
}

func namesOf[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		if s := name(item); s != "" {
			names = append(names, s)
		}
	}
	return names
}
