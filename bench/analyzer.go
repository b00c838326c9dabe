package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/analyzer"
)

var reposDir = flag.String("repos", "", "the `folder` of the analyzer's checkouts, each at OWNER/NAME")

func benchAnalyzer(b *bench) {
	benchGrowth(b)
	compareGoList(b, "this module", "..")
	labels := filepath.Join(b.shared, "data", "repos", "expected.json")
	if *reposDir == "" {
		log.Printf("analyzer: to measure real repositories, check out each commit of %s at DIR/OWNER/NAME and pass -repos DIR", labels)
		return
	}
	var repos []expectation
	check(json.Unmarshal(must(os.ReadFile(labels)), &repos))
	benchAccuracy(b, repos)

	var ours, floor time.Duration
	for _, r := range repos {
		times := compare(31, 1, func() { profile(b, r.dir()) }, func() { walk(r.dir()) })
		ours, floor = ours+times[0], floor+times[1]
	}
	b.atMost(fmt.Sprintf("Profiling %d repositories, to walking them", len(repos)), ours, floor, 2)

	for _, r := range repos {
		for _, p := range profile(b, r.dir()).Packages {
			if p.Ecosystem == "go" {
				compareGoList(b, p.Root+" of "+r.Repo, filepath.Join(r.dir(), p.Root))
			}
		}
	}
}

func profile(b *bench, dir string) analyzer.Profile {
	repo := must(local.OpenRepository(dir))
	defer repo.Close()
	return must(must(analyzer.New(analyzer.Config{})).Analyze(b.ctx, repo.Source()))
}

// walk is the floor: one goroutine that stats each file outside .git.
func walk(dir string) {
	root := must(os.OpenRoot(dir))
	defer root.Close()
	check(fs.WalkDir(root.FS(), ".", func(_ string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.IsDir() && d.Name() == ".git":
			err = fs.SkipDir
		case !d.IsDir():
			_, err = d.Info()
		}
		return err
	}))
}

func benchGrowth(b *bench) {
	small, large := monorepo(b, 10_000), monorepo(b, 100_000)
	if p := profile(b, large); p.Partial || len(p.Packages) != 1+100_000/filesPerPackage {
		panic("the large repository was not read whole")
	}
	// Ten small runs make one turn, so that both sides last long enough to meet the same noise.
	times := compare(7, 1, func() { profile(b, large) }, func() {
		for range 10 {
			profile(b, small)
		}
	})
	b.atMost("Profiling 100,000 files, to 10,000", times[0], times[1]/10, 12)
}

const filesPerPackage = 200

// monorepo writes a workspace of about n files, whose packages need one another.
func monorepo(b *bench, n int) string {
	dir := b.path(fmt.Sprint("monorepo", n))
	write := func(name, text string) {
		name = filepath.Join(dir, name)
		check(os.MkdirAll(filepath.Dir(name), 0o700))
		check(os.WriteFile(name, []byte(text), 0o600))
	}
	write("package.json", `{"workspaces": ["packages/*"], "scripts": {"test": "turbo run test"}}`)
	write(".gitignore", "node_modules/\n*.log\n")
	for p := range n / filesPerPackage {
		write(fmt.Sprintf("packages/p%d/package.json", p),
			fmt.Sprintf(`{"name": "p%d", "scripts": {"test": "vitest run"}, "dependencies": {"react": "19", "p%d": "*"}}`, p, p/2))
		for f := range filesPerPackage - 1 {
			write(fmt.Sprintf("packages/p%d/src/m%d/f%d.ts", p, f/20, f), "")
		}
	}
	return dir
}
