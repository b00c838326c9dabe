package task

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/id"
	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/textfile"
	"github.com/steward/steward/internal/yamldoc"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/invalid"
)

// This file reads Claude Code's command files and Agent Skills' SKILL.md.

var (
	// ownKeys are those that only a task file has, and foreignKeys those that only the others have.
	ownKeys = strings.Fields(`id template system inputs allow required_tools unattended limits context_flags conversation_id
		skills watch secrets sandbox deliver`)
	foreignKeys = strings.Fields(`name allowed-tools allowed_tools disallowed-tools argument-hint arguments disable-model-invocation
		user-invocable when_to_use`)

	frontMatter = regexp.MustCompile(`(?s)^(\s*---[ \t]*\n)((?:.*?\n)??)(---[ \t]*(?:\n|$))`)
	keyLine     = regexp.MustCompile(`(?m)^([A-Za-z][\w-]*):(?:[ \t]+(.*))?$`)
	modelAlias  = regexp.MustCompile(`(?m)^model:[ \t]*["']?(opus|sonnet|haiku|inherit|claude-)[^/\n]*$`)
)

// isForeign tells by its keys, or else by its place, whether a file was written for another program.
func isForeign(name, text string) bool {
	front := ""
	if m := frontMatter.FindStringSubmatch(text); m != nil {
		front = m[2]
	} else if strings.HasPrefix(strings.TrimSpace(text), "---") {
		return false // Its front matter is not closed, which the task file's reader explains.
	}

	marked := false
	for _, m := range keyLine.FindAllStringSubmatch(front, -1) {
		if slices.Contains(ownKeys, m[1]) {
			return false
		}
		marked = marked || slices.Contains(foreignKeys, m[1])
	}
	parts := strings.Split(filepath.ToSlash(name), "/")
	return marked || isSkill(name) || slices.Contains(parts, "commands") || modelAlias.MatchString(front) || strings.Contains(text, "$ARGUMENTS")
}

func isSkill(name string) bool { return strings.EqualFold(filepath.Base(name), "SKILL.md") }

// foreignReader gathers what is left out of one file.
type foreignReader struct {
	name     string
	warnings []invalid.Problem
}

func (r *foreignReader) warn(v yamldoc.Value, format string, args ...any) {
	r.warnings = append(r.warnings, invalid.Problem{File: r.name, Line: v.Line(), Field: v.Field(), Message: fmt.Sprintf(format, args...)})
}

func parseForeign(name, text string) (Definition, []invalid.Problem, error) {
	doc, err := parseLoosely(name, text)
	if err != nil {
		return Definition{}, nil, err
	}
	r := &foreignReader{name: name}
	root := doc.Root()

	d := Definition{ID: FileID(name), Description: strings.TrimSpace(looseText(root.Get("description")))}
	given := strings.Join(strings.Fields(looseText(root.Get("name"))), " ")
	if given != "" && (isSkill(name) || d.ID == "") {
		d.ID = cmp.Or(plainID(given), d.ID)
	}
	d.Title = cmp.Or(strings.Join(strings.Fields(looseText(root.Get("title"))), " "), given)
	d.Allow = r.grants(root)
	r.warnOfUnused(root)

	body, line := trimBody(doc.Body, doc.BodyLine)
	if body == "" {
		return Definition{}, nil, textfile.In(name, invalid.Field("", "has no prompt after its front matter"))
	}
	d.Template, d.Inputs = r.prompt(root, body, line)

	root.Merge(d.Validate())
	if err := doc.Err(); err != nil {
		return Definition{}, nil, err
	}
	return d, r.warnings, nil
}

// parseLoosely reads front matter as Claude Code does: there need be none, and a
// line such as "argument-hint: [a] [b]", which is no YAML, is text.
func parseLoosely(name, text string) (*yamldoc.Doc, error) {
	m := frontMatter.FindStringSubmatchIndex(text)
	if m == nil {
		doc, err := yamldoc.ParseFrontMatter(name, []byte("---\n---\n"+text))
		if err == nil {
			doc.BodyLine = 1
		}
		return doc, err
	}
	doc, err := yamldoc.ParseFrontMatter(name, []byte(text))
	if err == nil {
		return doc, nil
	}

	front := keyLine.ReplaceAllStringFunc(text[m[4]:m[5]], func(line string) string {
		if _, err := yamldoc.Parse("", []byte(line)); err == nil {
			return line
		}
		key, value, _ := strings.Cut(line, ":")
		quoted, _ := json.Marshal(strings.TrimSpace(value)) // A string always encodes.
		return key + ": " + string(quoted)
	})
	if mended, mendErr := yamldoc.ParseFrontMatter(name, []byte(text[:m[4]]+front+text[m[5]:])); mendErr == nil {
		return mended, nil
	}
	return nil, err
}

// looseText takes any value for text: to YAML, the hint "[file]" is a list.
func looseText(v yamldoc.Value) string {
	switch v.Kind() {
	case jsontree.Null, jsontree.String:
		return v.Text()
	case jsontree.Array:
		var items []string
		for _, item := range v.List() {
			items = append(items, looseText(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return string(v.JSON())
}

var oddInID = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// FileID returns the id that a file's name suggests: that of a SKILL.md's folder,
// and otherwise its own, after any folders within ".claude/commands". It is empty
// if there is none, as for standard input.
func FileID(name string) string {
	name = filepath.ToSlash(name)
	if isSkill(name) {
		return plainID(path.Base(path.Dir(name)))
	}
	_, within, found := strings.Cut(name, ".claude/commands/")
	if !found {
		within = path.Base(name)
	}
	return plainID(strings.TrimSuffix(within, path.Ext(within)))
}

func plainID(text string) string {
	text = strings.Trim(oddInID.ReplaceAllString(text, "-"), "-._")
	if id.Check(text) != nil {
		return ""
	}
	return text
}

func (r *foreignReader) grants(root yamldoc.Value) (allow []string) {
	v := root.Get("allowed-tools")
	if !v.Exists() {
		v = root.Get("allowed_tools")
	}
	var unknown []string
	for _, entry := range toolEntries(v) {
		grants, err := permission.ClaudeGrants(entry)
		if err != nil && !strings.Contains(entry, "(") {
			unknown = append(unknown, entry)
		} else if err != nil {
			r.warn(v, "%.200s grants nothing: %v", entry, err)
		}
		for _, grant := range grants {
			if !slices.Contains(allow, grant) {
				allow = append(allow, grant)
			}
		}
	}
	if unknown != nil {
		r.warn(v, "there is no counterpart of %.300s", strings.Join(unknown, ", "))
	}

	// A task has no denies of its own, so a tool with an exception cannot be granted at all.
	refused := root.Get("disallowed-tools")
	for _, entry := range toolEntries(refused) {
		name, _, _ := strings.Cut(entry, "(")
		tools, _ := permission.ClaudeGrants(name) // A tool with no counterpart was not granted.
		allow = slices.DeleteFunc(allow, func(grant string) bool {
			tool, _, _ := strings.Cut(grant, "(")
			clash := slices.ContainsFunc(tools, func(other string) bool { return sameTool(tool, other) })
			if clash {
				r.warn(refused, "%.200s is not granted, since %.200s is disallowed", grant, entry)
			}
			return clash
		})
	}
	return allow
}

// sameTool reports whether two names, each of which may end in a star, have a tool in common.
func sameTool(a, b string) bool {
	startOfA, aIsWild := strings.CutSuffix(a, "*")
	startOfB, bIsWild := strings.CutSuffix(b, "*")
	return a == b || aIsWild && strings.HasPrefix(b, startOfA) || bIsWild && strings.HasPrefix(a, startOfB)
}

// toolEntries splits at the commas and spaces that lie outside parentheses.
func toolEntries(v yamldoc.Value) []string {
	text := looseText(v)
	if v.Kind() == jsontree.Array {
		text = text[1 : len(text)-1] // YAML may have split "Bash(a, b)", which is whole again here.
	}

	depth := 0
	var entries []string
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth = max(depth-1, 0)
		}
		return depth == 0 && strings.ContainsRune(", \t\n[]", r)
	}) {
		entries = append(entries, strings.Trim(entry, `"'`))
	}
	return entries
}

// warnOfUnused names the keys that would change a run. The others, such as license, only describe.
func (r *foreignReader) warnOfUnused(root yamldoc.Value) {
	for _, key := range []string{"model", "effort", "hooks", "agent", "shell"} {
		if v := root.Get(key); v.Exists() {
			r.warn(v, "is for Claude Code, and is left out")
		}
	}
}
