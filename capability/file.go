package capability

import (
	"cmp"
	"context"
	"slices"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/yamldoc"
)

// Load reads a host's own YAML or JSON file: providers, each with its models,
// each a list of profiles or an object with the keys of a [Model]. What the file
// says overrides what is known, and the rest stays.
//
// The error is an [*invalid.Error] with every problem's line; nothing then changes.
func (r *Registry) Load(ctx context.Context, name string, data []byte) error {
	doc, err := yamldoc.Parse(name, data)
	if err != nil {
		return err
	}
	var models []Model
	for provider, members := range doc.Root().Members() {
		for id, v := range members.Members() {
			m := readModel(v)
			m.ProviderID, m.ModelID = provider, id
			v.Merge(m.validate())
			models = append(models, m)
		}
	}
	if err := doc.Err(); err != nil {
		return err
	}
	r.update(ctx, models, overlay)
	return nil
}

func readModel(v yamldoc.Value) (m Model) {
	profiles := v
	if v.Kind() != jsontree.Array {
		v.Only("capabilities", "lacks", "contextWindow", "maxOutputTokens", "price")
		profiles = v.Get("capabilities")
		m.ContextWindow, m.MaxOutputTokens = v.Get("contextWindow").Int(), v.Get("maxOutputTokens").Int()
		for _, c := range v.Get("lacks").Strings() {
			m.Lacks = append(m.Lacks, Capability(c))
		}
		if price := v.Get("price").Only("input", "output"); price.Exists() {
			m.Price = &Price{price.Require("input").Float(), price.Require("output").Float()}
		}
	}
	for _, p := range profiles.List() {
		m.Capabilities = append(m.Capabilities, readProfile(p))
	}
	return m
}

func readProfile(v yamldoc.Value) Profile {
	if v.Kind() == jsontree.String {
		return Profile{Capability: Capability(v.Text())}
	}
	v.Only("capability", "score", "latency", "contextWindow", "maxOutputTokens")
	p := Profile{
		Capability:      Capability(v.Get("capability").Text()),
		Latency:         Latency(v.Get("latency").Text()),
		ContextWindow:   v.Get("contextWindow").Int(),
		MaxOutputTokens: v.Get("maxOutputTokens").Int(),
	}
	if score := v.Get("score"); score.Exists() {
		p.Score = new(score.Float())
	}
	return p
}

// overlay returns m, with what only old knows.
func overlay(old, m Model) Model {
	m.ContextWindow = cmp.Or(m.ContextWindow, old.ContextWindow)
	m.MaxOutputTokens = cmp.Or(m.MaxOutputTokens, old.MaxOutputTokens)
	m.Price = cmp.Or(m.Price, old.Price)
	for _, was := range old.Capabilities {
		if i := slices.IndexFunc(m.Capabilities, func(p Profile) bool { return p.Capability == was.Capability }); i >= 0 {
			p := &m.Capabilities[i]
			p.Score, p.Latency = cmp.Or(p.Score, was.Score), cmp.Or(p.Latency, was.Latency)
			p.ContextWindow, p.MaxOutputTokens = cmp.Or(p.ContextWindow, was.ContextWindow), cmp.Or(p.MaxOutputTokens, was.MaxOutputTokens)
		} else if !slices.Contains(m.Lacks, was.Capability) {
			m.Capabilities = append(m.Capabilities, was)
		}
	}
	for _, c := range old.Lacks {
		if _, known := m.Supports(c); !known {
			m.Lacks = append(m.Lacks, c)
		}
	}
	return m
}
