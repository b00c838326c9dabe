package manifest

import (
	"cmp"
	"strings"
)

// pythonName returns the normal form of the name that a requirement starts with.
func pythonName(requirement string) string {
	name := strings.ToLower(strings.TrimSpace(requirement))
	rest := strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")
	if name == rest || name[0] == '-' || name[0] == '.' || rest != "" && !strings.ContainsAny(rest[:1], " \t[<>=!~;@(,#") {
		return ""
	}
	return strings.ReplaceAll(strings.ReplaceAll(name[:len(name)-len(rest)], "_", "-"), ".", "-")
}

func (r reader) require(list value, use Use) {
	for _, requirement := range list.texts() {
		r.need(pythonName(requirement), use, "")
	}
	for name, spec := range list.fields {
		if name != "python" {
			r.need(pythonName(name), use, spec.at("path").text())
		}
	}
}

func pyproject(r reader, text string) error {
	v, err := parseTOML(text)
	project, tool := v.at("project"), v.at("tool")
	poetry := tool.at("poetry")
	r.Name = cmp.Or(pythonName(project.at("name").text()), pythonName(poetry.at("name").text()), r.Name)
	r.require(project.at("dependencies"), Runtime)
	r.require(poetry.at("dependencies"), Runtime)
	r.require(poetry.at("dev-dependencies"), Dev)
	r.require(tool.at("uv", "dev-dependencies"), Dev)
	for _, groups := range []value{project.at("optional-dependencies"), v.at("dependency-groups"), poetry.at("group"), tool.at("pdm", "dev-dependencies")} {
		for _, group := range groups.fields {
			if group.at("dependencies").exists() {
				group = group.at("dependencies")
			}
			r.require(group, Dev)
		}
	}
	for name := range tool.fields {
		r.set("tool." + name)
	}
	for _, name := range []string{"poetry", "uv"} { // Beside another's lock file, the section is only settings.
		if tool.at(name).exists() && len(r.Dir.Glob("*.lock")) == 0 {
			r.set("manager:" + name)
		}
	}
	r.Tasks = map[string]string{}
	for runner, tasks := range map[string]value{"poe": tool.at("poe", "tasks"), "task": tool.at("taskipy", "tasks"), "pdm run": tool.at("pdm", "scripts")} {
		for name, task := range tasks.fields {
			r.Tasks[runner+" "+name] = cmp.Or(task.text(), task.at("cmd").text(), task.at("shell").text())
		}
	}
	for _, scripts := range []value{project.at("scripts"), poetry.at("scripts")} {
		for _, target := range scripts.fields {
			module, _, _ := strings.Cut(target.text(), ":")
			module = strings.ReplaceAll(module, ".", "/")
			r.Entries, r.Executable = append(r.Entries, module+".py", module+"/__init__.py", "src/"+module+".py", "src/"+module+"/__init__.py"), true
		}
	}
	r.Members = tool.at("uv", "workspace", "members").texts()
	r.Aggregate = len(r.Members) > 0 && !project.exists()
	return err
}

func pipfile(r reader, text string) error {
	v, err := parseTOML(text)
	r.require(v.at("packages"), Runtime)
	r.require(v.at("dev-packages"), Dev)
	return err
}

func requirements(r reader, text string) error {
	if stem, ok := strings.CutSuffix(r.file.Name, ".txt"); ok && r.file.Dir.File(stem+".in") != nil {
		return nil // It is compiled from that, and lists indirect requirements too.
	}
	use := Runtime
	for _, word := range []string{"dev", "test", "doc", "lint", "local"} {
		if strings.Contains(r.file.Name, word) {
			use = Dev
		}
	}
	for line := range strings.Lines(text) {
		r.need(pythonName(line), use, "")
	}
	return nil
}

// setuptools reads the requirements that setup.py or setup.cfg lists outright.
func setuptools(r reader, text string) error {
	r.Executable = r.Executable || strings.Contains(text, "console_scripts")
	if strings.Contains(text, "[tool:pytest]") {
		r.set("tool.pytest")
	}
	_, rest, _ := strings.Cut(text, "install_requires")
	rest = strings.TrimLeft(rest, ` ="':`)
	if r.file.Name == "setup.cfg" {
		for i, line := range strings.Split(rest, "\n") {
			if i > 0 && line == strings.TrimLeft(line, " \t") {
				break
			}
			r.need(pythonName(line), Runtime, "")
		}
		return nil
	}
	if r.Name == "" || r.Name == r.Dir.Name {
		r.Name = cmp.Or(pythonName(after(text, " name=")), r.Name)
	}
	if !strings.HasPrefix(rest, "[") {
		return nil
	}
	for {
		i := strings.IndexAny(rest, `"'#]`)
		if i < 0 || rest[i] == ']' {
			return nil
		} else if rest[i] == '#' {
			_, rest, _ = strings.Cut(rest[i:], "\n")
			continue
		}
		var requirement string
		requirement, rest, _ = strings.Cut(rest[i+1:], rest[i:i+1])
		r.need(pythonName(requirement), Runtime, "")
	}
}
