package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/adapter/local"
	"github.com/steward/steward/analyzer/graph"
)

// compareGoList checks the imports between a module's packages against the go
// command's, over the files that it would build here. It downloads and runs nothing.
func compareGoList(b *bench, name, dir string) {
	repo := must(local.OpenRepository(dir))
	defer repo.Close()
	src := repo.Source()
	imports := map[string][]string{}
	for _, f := range must(graph.Build(b.ctx, graph.Config{FS: src.FS, Profile: profile(b, dir)})).Snapshot().Files {
		imports[f.Path] = f.Imports
	}

	cmd := exec.CommandContext(b.ctx, "go", "list", "-e", "-mod=readonly",
		"-json=Dir,ImportPath,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,Imports,TestImports,XTestImports", "./...")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOTOOLCHAIN=local", "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		log.Printf("analyzer: go list cannot list %s offline: %v", name, err)
		return
	}
	type edge struct{ from, to string }
	ours, listed, folders := map[edge]bool{}, map[edge]bool{}, map[string]string{}
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		var p struct {
			Dir, ImportPath                              string
			GoFiles, CgoFiles, TestGoFiles, XTestGoFiles []string
			Imports, TestImports, XTestImports           []string
		}
		check(dec.Decode(&p))
		from := path.Clean("./" + filepath.ToSlash(strings.TrimPrefix(p.Dir, src.Root)))
		folders[p.ImportPath] = from
		for _, to := range slices.Concat(p.Imports, p.TestImports, p.XTestImports) {
			listed[edge{from, to}] = true
		}
		for _, file := range slices.Concat(p.GoFiles, p.CgoFiles, p.TestGoFiles, p.XTestGoFiles) {
			for _, to := range imports[path.Join(from, file)] {
				ours[edge{from, to}] = true
			}
		}
	}
	found, total := 0, 0
	for e := range listed {
		if to, own := folders[e.to]; own {
			if total++; ours[edge{e.from, to}] {
				found++
			}
		}
	}
	if total+len(ours) > 0 {
		b.report("Go imports in "+name+", beside go list", fmt.Sprintf("%d of %d, %d extra", found, total, len(ours)-found), "all, none extra", found == total && found == len(ours))
	}
}
