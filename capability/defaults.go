package capability

// defaults are the models that a registry starts with. Their scores are
// opinions to start from, not measurements.
func defaults() []Model {
	type scores map[Capability]float64
	model := func(provider, name string, latency Latency, window int, rated scores) Model {
		m := Model{ProviderID: provider, ModelID: name, ContextWindow: window, MaxOutputTokens: 128_000}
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
		model("minimax", "MiniMax-M3", Fast, 1_000_000, scores{CodeGeneration: 85, FunctionCalling: 80}),
	}
}
