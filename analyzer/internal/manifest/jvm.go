package manifest

import (
	"cmp"
	"regexp"
	"strings"
)

// pom names packages by artifact alone, since a group is often a property. Each
// group is kept as a setting.
func pom(r reader, text string) error {
	type artifact struct {
		Group string `xml:"groupId"`
		Name  string `xml:"artifactId"`
		Scope string `xml:"scope"`
	}
	var project struct {
		Name         string     `xml:"artifactId"`
		Packaging    string     `xml:"packaging"`
		Parent       artifact   `xml:"parent"`
		Modules      []string   `xml:"modules>module"`
		Dependencies []artifact `xml:"dependencies>dependency"`
		Plugins      []artifact `xml:"build>plugins>plugin"`
	}
	err := parseXML(text, &project)
	r.Name, r.Members, r.Aggregate = cmp.Or(project.Name, r.Name), project.Modules, project.Packaging == "pom"
	r.set(project.Parent.Group)
	for _, d := range project.Dependencies {
		if d.Scope == "test" {
			r.need(d.Name, Dev, "")
			continue
		}
		r.need(d.Name, Runtime, "")
		r.set(d.Group)
	}
	for _, p := range project.Plugins {
		r.set(p.Name)
	}
	r.Executable = project.Packaging == "war" || r.Has("spring-boot-maven-plugin", "quarkus-maven-plugin") || strings.Contains(text, "<mainClass>")
	return err
}

func gradleSettings(r reader, text string) error {
	r.set("settings")
	r.Name = cmp.Or(after(text, "rootProject.name"), r.Name)
	r.Aggregate = r.Dir.Sub("src") == nil
	return nil
}

var gradleProject = regexp.MustCompile(`\bproject\(\s*(?:path\s*[:=]\s*)?["']([^"']+)["']|[( ]projects\.([\w.]+)`)

// gradleBuild reads a build script line by line. It is a program, so this finds
// only what is declared in the usual ways.
func gradleBuild(r reader, text string) error {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		call := line[:len(line)-len(strings.TrimLeft(line, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"))]
		lower, literals, use := strings.ToLower(call), quoted(line), Runtime
		if strings.Contains(lower, "test") {
			use = Dev
		}
		switch {
		case strings.Contains(line, "apply false") || strings.Contains(line, "apply(false)"):
		case line == "application" || strings.HasPrefix(line, "android {") || strings.HasPrefix(line, "application {") || call == "applicationId":
			r.set(call)
		case call == "id" || call == "apply" || call == "alias" || call == "plugins":
			for _, plugin := range literals {
				r.set(plugin)
			}
			r.set(accessor(line, "libs.plugins."))
		case gradleProject.MatchString(line) && !strings.HasPrefix(line, "//") && !strings.HasSuffix(line, "{"):
			// Any configuration makes an edge, and a line may name several projects.
			for _, m := range gradleProject.FindAllStringSubmatch(line, -1) {
				r.need(gradleKey(strings.TrimSuffix(m[1]+m[2], ".dependencyProject")), use, "")
			}
		case !strings.HasSuffix(lower, "implementation") && call != "api" && call != "compile" && !strings.HasSuffix(call, "Only"):
		case len(literals) > 0:
			if parts := strings.Split(literals[0], ":"); len(parts) > 1 {
				if r.need(parts[1], use, ""); use == Runtime {
					r.set(parts[0])
				}
			}
		default:
			r.need(strings.ReplaceAll(accessor(line, "libs."), ".", "-"), use, "")
		}
	}
	r.Executable = r.Has("application", "applicationId", "com.android.application", "android.application", "war", "org.springframework.boot", "spring.boot", "io.quarkus")
	return nil
}

// accessor returns the dotted name that follows prefix, as in a version catalog.
func accessor(line, prefix string) string {
	_, rest, _ := strings.Cut(line, prefix)
	if end := strings.IndexAny(rest, " ),"); end >= 0 {
		return rest[:end]
	}
	return rest
}
