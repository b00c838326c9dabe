package capability

// defaults are the models that a registry starts with. Their scores are
// opinions to start from, not measurements. Their prices are the providers' standard
// ones of December 2026. Where that of a cache read was not published, it is a tenth of input.
func defaults() []Model {
	type scores map[Capability]float64
	model := func(provider, name string, latency Latency, window int, rated scores) Model {
		m := Model{ProviderID: provider, ModelID: name, ContextWindow: window, MaxOutputTokens: 128_000, Price: defaultPrice(name)}
		for _, c := range Standard() {
			if score, ok := rated[c]; ok {
				m.Capabilities = append(m.Capabilities, Profile{Capability: c, Score: &score, Latency: latency})
			}
		}
		return m
	}
	return []Model{
		model("openai", "gpt-6.2-sol", Medium, 922_000, scores{CodeGeneration: 95, CodeReview: 90, Vision: 95, FunctionCalling: 95}),
		model("anthropic", "claude-sonnet-5-6", Fast, 1_000_000, scores{CodeGeneration: 95, CodeReview: 95, Planning: 90, Vision: 90}),
		model("anthropic", "claude-opus-5-6", Slow, 1_000_000, scores{CodeGeneration: 98, Planning: 95, Analysis: 95}),
		model("anthropic", "claude-haiku-5-5", Fast, 0, nil),
		model("minimax", "MiniMax-M3", Fast, 1_000_000, scores{CodeGeneration: 85, FunctionCalling: 80}),
	}
}

func defaultPrice(name string) *Price {
	price := func(input, output, cacheRead float64, tiers ...Tier) *Price {
		return &Price{Input: input, Output: output, CacheRead: &cacheRead, CacheWrite: new(1.25 * input), Tiers: tiers}
	}
	return map[string]*Price{
		"gpt-6.2-sol":       price(2, 10, 0.1, Tier{Above: 272_000, Input: 4, Output: 15}),
		"claude-sonnet-5-6": price(2, 10, 0.2),
		"claude-opus-5-6":   price(4, 20, 0.2),
		"claude-haiku-5-5":  price(0.1, 0.5, 0.01, Tier{Above: 100_000, Input: 0.5, Output: 2.5}),
	}[name]
}
