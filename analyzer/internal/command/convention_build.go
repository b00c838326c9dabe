package command

import (
	"slices"
	"strings"

	"github.com/steward/steward/analyzer/internal/manifest"
	"github.com/steward/steward/analyzer/internal/tree"
)

// inWorkspace reports whether a workspace's commands are enough for the package.
func (u *usual) inWorkspace() bool { return u.Workspace != nil && !u.apps[u.Dir] }

func (u *usual) rust() {
	if u.inWorkspace() {
		return
	}
	all := ""
	if len(u.Members) > 0 {
		all = " --workspace"
	}
	tested := u.any(hasTests) || u.any(func(p *manifest.Package) bool { return u.mentions(p.Sources, "#[test]", "#[cfg(test)]", "::test]") })
	u.when(tested, Unit, "cargo test"+all)
	u.when(u.Workspace == nil, Lint, "cargo clippy"+all)
	u.when(u.Workspace == nil, Typecheck, "cargo check"+all)
	u.when(true, Build, "cargo build"+all)
}

// wrapper returns the nearest copy of a build tool's wrapper script, or the tool.
func (u *usual) wrapper(script, tool string) string {
	prefix := ""
	for d := range u.in.Up() {
		if d.File(script) != nil && prefix == "" {
			return "./" + script
		} else if d.File(script) != nil {
			return prefix + script
		}
		prefix += "../"
	}
	return tool
}

func (u *usual) maven() {
	if u.inWorkspace() {
		return
	}
	u.in = u.Top().Dir
	mvn, module := u.wrapper("mvnw", "mvn"), ""
	if u.Workspace != nil {
		module = " -pl " + operand(u.Rel()) + " -am"
	}
	u.when(u.any(hasTests), Unit, mvn+" test"+module)
	u.when(u.any(func(p *manifest.Package) bool { return p.Has("maven-failsafe-plugin") && hasTests(p) }), Integration, mvn+" verify"+module)
	u.when(u.Has("maven-checkstyle-plugin") && u.configured("checkstyle.xml"), Lint, mvn+" checkstyle:check"+module)
	u.when(u.Has("spotless-maven-plugin"), Lint, mvn+" spotless:check"+module)
	u.when(u.Has("spring-javaformat-maven-plugin"), Lint, mvn+" spring-javaformat:validate"+module)
	u.when(true, Build, mvn+" package -DskipTests"+module)
	u.when(u.Has("flyway-maven-plugin"), Migrate, mvn+" flyway:migrate"+module)
}

func (u *usual) gradle() {
	if u.inWorkspace() {
		return
	}
	u.in = u.Top().Dir
	task := func(name string) string {
		if u.Workspace != nil {
			name = quote(u.GradlePath() + ":" + name)
		}
		return u.wrapper("gradlew", "gradle") + " " + name
	}
	testsIn := func(sourceSet string) bool {
		return u.any(func(p *manifest.Package) bool { return p.Dir.Sub("src/"+sourceSet) != nil })
	}
	u.when(u.any(func(p *manifest.Package) bool {
		return slices.ContainsFunc(p.Tests, func(f *tree.File) bool { return !strings.Contains(f.Path, "/androidTest/") })
	}), Unit, task("test"))
	u.when(testsIn("integrationTest"), Integration, task("integrationTest"))
	u.when(testsIn("androidTest"), E2E, task("connectedAndroidTest"))
	u.when(u.any(func(p *manifest.Package) bool { return u.Detected.Has(p.Dir, "android") }), Lint, task("lint"))
	u.when(u.Has("com.diffplug.spotless", "spotless"), Lint, task("spotlessCheck"))
	u.when(u.Has("checkstyle"), Lint, task("checkstyleMain"))
	u.when(true, Build, task("assemble"))
}

// dotnet always names its project, since a folder may hold several and solutions too.
func (u *usual) dotnet() {
	u.in = u.Tree.Root
	project, kind := operand(u.File.Path), Unit
	switch name := strings.ToLower(u.Name); {
	case strings.Contains(name, "e2e") || strings.Contains(name, "endtoend") || u.Has("Microsoft.Playwright"):
		kind = E2E
	case strings.Contains(name, "integration") || strings.Contains(name, "functional") || strings.Contains(name, "acceptance"):
		kind = Integration
	}
	u.when(u.Has("tests") && len(u.Tests)+len(u.Sources) > 0, kind, "dotnet test "+project)
	isLibraryOnly := len(u.apps) == 0 && !u.Helper
	u.when(u.apps[u.Dir] || isLibraryOnly, Build, "dotnet build "+project)
	u.when((u.apps[u.Dir] || isLibraryOnly) && u.Tree.Root.File(".editorconfig") != nil, Lint, "dotnet format "+project+" --verify-no-changes")
	u.when(u.apps[u.Dir] && u.Dir.Sub("Migrations") != nil, Migrate, "dotnet ef database update --project "+project)
}
