package manifest

import (
	"cmp"
	"path"
	"strings"

	"golang.org/x/mod/modfile"
)

func goMod(r reader, text string) error {
	// Most of a large go.mod is indirect requirements, which say nothing of the code.
	var direct []byte
	for line := range strings.Lines(text) {
		if strings.HasSuffix(line, "// indirect\n") {
			line = "\n"
		}
		direct = append(direct, line...)
	}
	f, err := modfile.ParseLax(r.file.Name, direct, func(_, version string) (string, error) { return version, nil })
	if err != nil {
		return err
	}
	if f.Module != nil {
		r.Name = f.Module.Mod.Path
	}
	for _, req := range f.Require {
		if !req.Indirect {
			r.need(req.Mod.Path, Runtime, "")
		}
	}
	return nil
}

func cargoTOML(r reader, text string) error {
	v, err := parseTOML(text)
	r.Name = cmp.Or(v.at("package", "name").text(), r.Name)
	scopes := []value{v}
	for _, target := range v.at("target").fields {
		scopes = append(scopes, target)
	}
	for _, scope := range scopes {
		for section, use := range map[string]Use{"dependencies": Runtime, "dev-dependencies": Dev, "build-dependencies": Dev} {
			for name, spec := range scope.at(section).fields {
				if spec.at("optional").v == true {
					r.need(cmp.Or(spec.at("package").text(), name), Dev, spec.at("path").text())
				} else {
					r.need(cmp.Or(spec.at("package").text(), name), use, spec.at("path").text())
				}
			}
		}
	}
	for _, bin := range v.at("bin").items() {
		r.Executable, r.Entries = true, append(r.Entries, bin.at("path").text())
	}
	r.Members = v.at("workspace", "members").texts()
	for _, excluded := range v.at("workspace", "exclude").texts() {
		r.Members = append(r.Members, "!"+excluded)
	}
	r.Aggregate = err == nil && !v.at("package").exists()
	return err
}

func pubspec(r reader, text string) error {
	v, err := parseYAML(text)
	r.Name = cmp.Or(v.at("name").text(), r.Name)
	for section, use := range map[string]Use{"dependencies": Runtime, "dev_dependencies": Dev} {
		for name, spec := range v.at(section).fields {
			r.need(name, use, spec.at("path").text())
		}
	}
	r.Members = v.at("workspace").texts()
	r.Aggregate = len(r.Members) > 0 && r.Dir.Sub("lib") == nil
	return err
}

func swiftPackage(r reader, text string) error {
	r.Name = cmp.Or(after(text, "name:"), r.Name)
	r.Library = strings.Contains(text, ".library(")
	r.Executable = strings.Contains(text, ".executable(") || !r.Library && strings.Contains(text, ".executableTarget(")
	for _, call := range strings.Split(text, ".package(")[1:] {
		call, _, _ = strings.Cut(call, ")")
		address, _, _ := strings.Cut(cmp.Or(after(call, "url:"), after(call, "path:")), "?")
		if strings.Count(address, "/") > 2 || !strings.Contains(address, ":") && address != "" {
			r.need(strings.TrimSuffix(path.Base(address), ".git"), Runtime, after(call, "path:"))
		}
	}
	return nil
}

func msbuild(r reader, text string) error {
	type item struct {
		Include string `xml:",attr"`
	}
	var project struct {
		Sdk        string   `xml:",attr"`
		OutputType []string `xml:"PropertyGroup>OutputType"`
		Packages   []item   `xml:"ItemGroup>PackageReference"`
		Frameworks []item   `xml:"ItemGroup>FrameworkReference"`
		Projects   []item   `xml:"ItemGroup>ProjectReference"`
	}
	err := parseXML(text, &project)
	r.Name = strings.TrimSuffix(r.file.Name, path.Ext(r.file.Name))
	sdk, _, _ := strings.Cut(project.Sdk, "/")
	r.set(sdk)
	for _, p := range append(project.Packages, project.Frameworks...) {
		r.need(p.Include, Runtime, "")
	}
	for _, p := range project.Projects {
		file := strings.ReplaceAll(p.Include, `\`, "/")
		r.need(strings.TrimSuffix(path.Base(file), path.Ext(file)), Runtime, path.Dir(file))
	}
	if r.Has("Microsoft.NET.Test.Sdk", "MSTest.Sdk", "MSTest", "xunit", "xunit.v3", "NUnit", "TUnit") || strings.HasSuffix(r.Name, "Tests") {
		r.set("tests")
		r.Helper = true
	}
	r.Helper = r.Helper || r.Has("BenchmarkDotNet", "Nuke.Common", "Cake.Frosting") // Programs that measure or build the others.
	r.Executable = r.Has("Microsoft.NET.Sdk.Web", "Microsoft.NET.Sdk.BlazorWebAssembly", "Microsoft.NET.Sdk.Worker")
	for _, output := range project.OutputType {
		r.Executable = strings.HasSuffix(strings.ToLower(output), "exe")
	}
	return err
}
