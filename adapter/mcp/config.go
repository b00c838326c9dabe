// Package mcp connects Steward to the Model Context Protocol, both ways.
//
// A [Client] turns the servers of a .mcp.json into tools, for a guard to judge
// like any others. A [Server] offers Steward's tasks, memory, ledger, analysis
// and planning to any MCP host.
package mcp

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/steward/steward/internal/yamldoc"
)

// Endpoint is one server: a Command that speaks on its standard input and
// output, or a URL that speaks streamable HTTP.
type Endpoint struct {
	Name    string // Its tools are called mcp__<Name>__<tool>.
	Command string
	Args    []string
	Env     map[string]string // For Command, which gets little else of the host's environment.
	URL     string
	Headers map[string]string // For URL.
}

const maxEndpoints = 100

var (
	namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,47}$`)
	variable    = regexp.MustCompile(`\$\{(\w+)(:-[^}]*)?\}`)
)

// validName keeps one server's prefix from starting another's, as mcp__a__ would mcp__a___.
func validName(name string) bool {
	return namePattern.MatchString(name) && !strings.Contains(name+"_", "__")
}

const nameAdvice = `must be 1 to 48 letters, digits and "_.-", with no "__" and no "_" at the end`

// ParseConfig reads a .mcp.json, and fills in its ${NAME} and ${NAME:-default}
// through lookup, such as [os.LookupEnv]. The file names programs to run, so
// read only one that the user trusts. Its error names each line and field.
func ParseConfig(name string, data []byte, lookup func(string) (string, bool)) ([]Endpoint, error) {
	doc, err := yamldoc.Parse(name, data)
	if err != nil {
		return nil, err
	}
	text := func(v yamldoc.Value) string {
		return variable.ReplaceAllStringFunc(v.Text(), func(written string) string {
			m := variable.FindStringSubmatch(written)
			value, set := lookup(m[1])
			if !set && m[2] == "" {
				v.Problem("the variable %s is not set", m[1])
			}
			return cmp.Or(value, strings.TrimPrefix(m[2], ":-"))
		})
	}
	texts := func(v yamldoc.Value) map[string]string {
		values := map[string]string{}
		for key, value := range v.Members() {
			values[key] = text(value)
		}
		return values
	}

	var endpoints []Endpoint
	for name, v := range doc.Root().Require("mcpServers").Members() {
		if v.Get("disabled").Bool() { // Its variables need not be set, nor its transport supported.
			continue
		}
		if !validName(name) {
			v.Problem("its name %s", nameAdvice)
		} else if len(endpoints) == maxEndpoints {
			v.Problem("lies past the limit of %d servers", maxEndpoints)
		}
		e := Endpoint{Name: name}
		kind := v.Get("type").OneOf("stdio", "http", "streamable-http")
		if kind == "stdio" || kind == "" && !v.Get("url").Exists() {
			v.Only("type", "command", "args", "env", "description", "disabled")
			e.Command, e.Env = text(v.Require("command")), texts(v.Get("env"))
			if v.Get("command").Exists() && e.Command == "" {
				v.Get("command").Problem("is empty")
			}
			for _, arg := range v.Get("args").List() {
				e.Args = append(e.Args, text(arg))
			}
		} else {
			v.Only("type", "url", "headers", "description", "disabled")
			e.URL, e.Headers = text(v.Require("url")), texts(v.Get("headers"))
			if v.Get("url").Exists() && !validURL(e.URL) {
				v.Get("url").Problem("must be an http or https URL") // It is not shown, since it may hold a key.
			}
		}
		endpoints = append(endpoints, e)
	}
	if err := doc.Err(); err != nil {
		return nil, err
	}
	return endpoints, nil
}

func validURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}
