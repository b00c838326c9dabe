// Package capability knows which model can do what.
//
// A [Registry] holds models with a [Profile] for each thing that they can do. It
// starts with a few rated models, and learns more from a host's own file and
// from public catalogues. A [Query] finds the best or the cheapest, and a
// [Router] turns one into a model that survives a provider's outage.
package capability

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/steward/steward/port/invalid"
)

const (
	maxName         = 256
	maxCapabilities = 256
)

// Capability is something that a model can do. A host may use names of its own.
type Capability string

// The standard capabilities.
const (
	CodeGeneration  Capability = "code_generation"
	CodeReview      Capability = "code_review"
	Planning        Capability = "planning"
	TestGeneration  Capability = "test_generation"
	E2ETesting      Capability = "e2e_testing"
	Refactoring     Capability = "refactoring"
	Analysis        Capability = "analysis"
	Debugging       Capability = "debugging"
	Documentation   Capability = "documentation"
	Vision          Capability = "vision"
	FunctionCalling Capability = "function_calling"
	JSONMode        Capability = "json_mode"
	Streaming       Capability = "streaming"
)

// Standard returns the capabilities that this package names.
func Standard() []Capability {
	return []Capability{
		CodeGeneration, CodeReview, Planning, TestGeneration, E2ETesting, Refactoring, Analysis,
		Debugging, Documentation, Vision, FunctionCalling, JSONMode, Streaming,
	}
}

// Latency is how soon a model answers. Empty means that it is not known.
type Latency string

// The latencies.
const (
	Fast   Latency = "fast"
	Medium Latency = "medium"
	Slow   Latency = "slow"
)

// rank counts from 1 for the fastest, and is zero for anything else.
func (l Latency) rank() int { return slices.Index([]Latency{Fast, Medium, Slow}, l) + 1 }

// Profile says how well a model does one thing.
type Profile struct {
	Capability      Capability `json:"capability"`
	Score           *float64   `json:"score,omitempty"` // From 0 to 100; nil means unrated.
	Latency         Latency    `json:"latency,omitempty"`
	ContextWindow   int        `json:"contextWindow,omitempty"`   // In tokens; zero means the model's.
	MaxOutputTokens int        `json:"maxOutputTokens,omitempty"` // Zero means the model's.
}

// Model is what is known of one model. A capability that is in neither
// Capabilities nor Lacks is unknown.
type Model struct {
	ProviderID      string       `json:"providerId"`
	ModelID         string       `json:"modelId"`
	Capabilities    []Profile    `json:"capabilities"`
	Lacks           []Capability `json:"lacks,omitempty"`
	ContextWindow   int          `json:"contextWindow,omitempty"`   // Zero means unknown.
	MaxInputTokens  int          `json:"maxInputTokens,omitempty"`  // Zero means the whole window.
	MaxOutputTokens int          `json:"maxOutputTokens,omitempty"` // Zero means unknown.
	Price           *Price       `json:"price,omitempty"`           // Nil means unknown.
	Deprecated      bool         `json:"deprecated,omitempty"`      // Its provider means to retire it, or has.
	Retires         time.Time    `json:"retires,omitzero"`          // From when no query finds it; zero means unknown.
}

func (m Model) retired(now time.Time) bool { return !m.Retires.IsZero() && !now.Before(m.Retires) }

// Supports reports whether the model has a capability, and whether that is known.
func (m Model) Supports(c Capability) (has, known bool) {
	_, has = m.profile(c)
	return has, has || slices.Contains(m.Lacks, c)
}

// profile fills in the limits that a profile leaves to its model.
func (m Model) profile(c Capability) (Profile, bool) {
	for _, p := range m.Capabilities {
		if p.Capability == c {
			p.ContextWindow = cmp.Or(p.ContextWindow, m.ContextWindow)
			p.MaxOutputTokens = cmp.Or(p.MaxOutputTokens, m.MaxOutputTokens)
			return p, true
		}
	}
	return Profile{}, false
}

func (m Model) clone() Model {
	m.Capabilities = append([]Profile{}, m.Capabilities...)
	for i := range m.Capabilities {
		m.Capabilities[i].Score = clonePointer(m.Capabilities[i].Score)
	}
	m.Lacks, m.Price = slices.Clone(m.Lacks), m.Price.clone()
	return m
}

func clonePointer[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

func (m Model) validate() error {
	if len(m.Capabilities)+len(m.Lacks) > maxCapabilities {
		return invalid.Field("capabilities", "there are more than the limit of %d", maxCapabilities)
	}
	var bad problems
	bad.name("providerId", m.ProviderID)
	bad.name("modelId", m.ModelID)
	bad.count("contextWindow", m.ContextWindow)
	bad.count("maxOutputTokens", m.MaxOutputTokens)
	bad.count("maxInputTokens", m.MaxInputTokens)
	bad.Merge("price", m.Price.validate())
	for i, c := range m.Lacks {
		bad.name(fmt.Sprintf("lacks[%d]", i), string(c))
	}
	seen := slices.Clone(m.Lacks)
	for i, p := range m.Capabilities {
		at := fmt.Sprintf("capabilities[%d].", i)
		bad.name(at+"capability", string(p.Capability))
		if slices.Contains(seen, p.Capability) {
			bad.Add(at+"capability", "%q is listed twice", p.Capability)
		}
		seen = append(seen, p.Capability)
		if p.Score != nil {
			bad.score(at+"score", *p.Score)
		}
		bad.latency(at+"latency", p.Latency)
		bad.count(at+"contextWindow", p.ContextWindow)
		bad.count(at+"maxOutputTokens", p.MaxOutputTokens)
	}
	return bad.Err()
}

// within is false for NaN.
func within(x, limit float64) bool { return x >= 0 && x <= limit }

// problems has the checks that models and queries share.
type problems struct{ invalid.Error }

func (p *problems) name(field, s string) {
	switch {
	case s == "":
		p.Add(field, "is required")
	case len(s) > maxName:
		p.Add(field, "is longer than the limit of %d bytes", maxName)
	case strings.TrimSpace(s) != s || strings.ContainsFunc(s, unicode.IsControl):
		p.Add(field, "%q has a control character, or space around it", s)
	}
}

func (p *problems) score(field string, score float64) {
	if !within(score, 100) {
		p.Add(field, "is %v, and must be from 0 to 100", score)
	}
}

func (p *problems) latency(field string, l Latency) {
	if l != "" && l.rank() == 0 {
		p.Add(field, `is %q: write "fast", "medium" or "slow"`, l)
	}
}

func (p *problems) count(field string, n int) {
	if n < 0 {
		p.Add(field, "is %d, and must not be negative", n)
	}
}
