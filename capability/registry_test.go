package capability_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/capability"
	"github.com/steward/steward/internal/fixture"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/store"
)

const (
	code                   = capability.CodeGeneration
	opus, sonnet, gpt, mmx = "claude-opus-5-6", "claude-sonnet-5-6", "gpt-6.2-sol", "MiniMax-M3"
)

func found(t *testing.T, r *capability.Registry, q capability.Query) (ids []string) {
	t.Helper()
	matches, err := r.Query(t.Context(), q)
	require.NoError(t, err)
	for _, m := range matches {
		ids = append(ids, m.ModelID)
	}
	return ids
}

func TestQuery(t *testing.T) {
	r := newRegistry(t, capability.Config{})
	require.NoError(t, r.Load(t.Context(), "m.yaml", []byte("a:\n  unrated: [code_generation, sql]\nopenai:\n  gpt-6.2-sol: {maxOutputTokens: 200000, price: {input: 2, output: 8}}")))
	for _, c := range []struct {
		q    capability.Query
		want []string
	}{
		{capability.Query{}, []string{opus, sonnet, gpt, mmx, "unrated"}},
		{capability.Query{MinScore: 95}, []string{opus, sonnet, gpt}},
		{capability.Query{MaxLatency: capability.Medium}, []string{sonnet, gpt, mmx}},
		{capability.Query{MinContextWindow: 922_001}, []string{opus, sonnet, mmx}},
		{capability.Query{MinOutputTokens: 128_001}, []string{gpt}},
		{capability.Query{Providers: []string{"anthropic"}, Limit: 1}, []string{opus}},
		{capability.Query{Also: []capability.Capability{capability.Vision}, MinScore: 91}, []string{gpt}},
		{capability.Query{Also: []capability.Capability{"sql"}}, []string{"unrated"}},
		{capability.Query{ByPrice: true, Limit: 2}, []string{gpt, sonnet}},
	} {
		c.q.Capability = code
		assert.Equal(t, c.want, found(t, r, c.q), "%+v", c.q)
	}
	_, err := r.Cheapest(t.Context(), capability.Query{Capability: "sql"})
	assert.ErrorIs(t, err, capability.ErrNoMatch)
	_, err = r.Query(t.Context(), capability.Query{Capability: code, MaxLatency: "soon"})
	assert.ErrorContains(t, err, "maxLatency")
}

func TestLifecycleEventsAndCopies(t *testing.T) {
	var sink porttest.Sink
	r := newRegistry(t, capability.Config{NoDefaults: true, Sink: &sink})
	m := capability.Model{ProviderID: "p", ModelID: "m", Capabilities: []capability.Profile{{Capability: code, Score: new(50.0)}}}
	require.NoError(t, r.Register(t.Context(), m))
	*m.Capabilities[0].Score = 1
	matches, err := r.Query(t.Context(), capability.Query{Capability: code})
	require.NoError(t, err)
	*matches[0].Profile.Score = 2
	got, err := r.Get("p", "m")
	require.NoError(t, err)
	assert.InDelta(t, 50, *got.Capabilities[0].Score, 0)
	assert.Equal(t, []string{"m"}, r.Models("p"))

	assert.True(t, r.Unregister(t.Context(), "p", "m"))
	assert.False(t, r.Unregister(t.Context(), "p", "m"))
	assert.Equal(t, []string{capability.NoticeRegistered, capability.NoticeQueried, capability.NoticeUnregistered}, sink.Types())
	assert.JSONEq(t, `{"providerId":"p","modelId":"m","count":1}`, string(sink.Events()[0].Data))
	assert.Empty(t, r.Providers())
	assert.Empty(t, found(t, r, capability.Query{Capability: code}))
	_, err = r.Get("p", "m")
	assert.ErrorIs(t, err, store.ErrNotFound)
}

func TestBadInputChangesNothing(t *testing.T) {
	r := newRegistry(t, capability.Config{NoDefaults: true})
	for _, p := range []capability.Profile{{Score: new(101.0)}, {Score: new(-1.0)}, {Score: new(math.NaN())}, {Latency: "instant"}} {
		p.Capability = code
		assert.Error(t, r.Register(t.Context(), capability.Model{ProviderID: "p", ModelID: "m", Capabilities: []capability.Profile{p}}))
	}
	err := r.Load(t.Context(), "m.yaml", []byte("p:\n  good: [vision]\n  bad:\n    - {capability: vision, scor: 1}"))
	assert.ErrorContains(t, err, `m.yaml:4: p.bad[0].scor: is not a known key; did you mean "score"?`)
	_, err = r.Import(t.Context(), "package.json", []byte(`{"name": "x", "scripts": {}}`))
	assert.ErrorContains(t, err, "has no entry")
	assert.Empty(t, r.Providers())
}

func TestConcurrentUse(t *testing.T) {
	r := newRegistry(t, capability.Config{NoDefaults: true})
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			id := fmt.Sprint(i)
			assert.NoError(t, r.Register(t.Context(), capability.Model{ProviderID: "p", ModelID: id, Capabilities: []capability.Profile{{Capability: code}}}))
			assert.Contains(t, found(t, r, capability.Query{Capability: code}), id)
		})
	}
	wg.Wait()
}

func TestImport(t *testing.T) {
	r := newRegistry(t, capability.Config{})
	result, err := r.Import(t.Context(), "c.json", []byte(`{
		"openai/gpt-6.2-sol": {"litellm_provider": "openai", "max_input_tokens": 2e6, "supports_vision": false,
			"supports_response_schema": true, "supports_native_streaming": false, "input_cost_per_token": 1e-7, "output_cost_per_token": 3e-7},
		"vectors": {"litellm_provider": "x", "mode": "embedding"},
		"wordy": {"litellm_provider": "x", "max_tokens": "many"},
		"lab": {"models": {"eye": {"modalities": {"input": ["image"]}}, "owing": {"cost": {"input": -1, "output": 1}}}}}`))
	require.NoError(t, err)
	assert.Equal(t, []int{2, 1, 2}, []int{result.Models, result.Ignored, len(result.Skipped)})

	best, err := r.Cheapest(t.Context(), capability.Query{Capability: capability.Vision, Also: []capability.Capability{capability.JSONMode}, MinScore: 95, MinContextWindow: 2e6})
	require.NoError(t, err)
	assert.Equal(t, &capability.Price{Input: 0.1, Output: 0.3}, best.Price)
	eye, err := r.Get("lab", "eye")
	require.NoError(t, err)
	assert.Equal(t, []capability.Profile{{Capability: capability.Vision}}, eye.Capabilities)
	_, known := eye.Supports(capability.FunctionCalling)
	assert.False(t, known)
}

func TestACataloguesZeroIsNoPrice(t *testing.T) {
	r := newRegistry(t, capability.Config{NoDefaults: true})
	_, err := r.Import(t.Context(), "c.json", []byte(`{
		"unknown": {"litellm_provider": "a", "supports_vision": true, "input_cost_per_token": 0, "output_cost_per_token": 0},
		"paid": {"litellm_provider": "b", "supports_vision": true, "input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6},
		"c": {"models": {"subscribed": {"modalities": {"input": ["image"]}, "cost": {"input": 0, "output": 0}}}}}`))
	require.NoError(t, err)

	best, err := r.Cheapest(t.Context(), capability.Query{Capability: capability.Vision})
	require.NoError(t, err)
	assert.Equal(t, "b/paid", best.Name())
}

func TestPublicCatalogues(t *testing.T) {
	for _, name := range []string{"litellm-model_prices_and_context_window.json", "models.dev-api.rebuilt.json"} {
		data, err := os.ReadFile(fixture.Shared(t, "data/catalogs/"+name))
		require.NoError(t, err)
		r := newRegistry(t, capability.Config{NoDefaults: true})
		result, err := r.Import(t.Context(), name, data)
		require.NoError(t, err)
		assert.Greater(t, result.Models, 2000)
		assert.Empty(t, result.Skipped)
		m, err := r.Get("openai", "gpt-4o")
		require.NoError(t, err)
		assert.Equal(t, &capability.Price{Input: 2.5, Output: 10, CacheRead: new(1.25)}, m.Price)
		assert.Equal(t, 128_000, m.ContextWindow)
		assert.Empty(t, found(t, r, capability.Query{Capability: capability.Vision, MinScore: 1}))
	}
}

func TestRouter(t *testing.T) {
	clock := porttest.NewClock(time.Now())
	var tried []string
	failures := map[string]error{opus: llm.ErrQuota, sonnet: llm.ErrUnavailable}
	router, err := capability.NewRouter(capability.RouterConfig{
		Registry: newRegistry(t, capability.Config{Clock: clock}),
		Query:    capability.Query{Capability: code},
		Open: func(m capability.Match) (llm.Model, error) {
			if m.ModelID == gpt {
				return nil, nil
			}
			return llm.ModelFunc(func(context.Context, llm.Request) (llm.Response, error) {
				tried = append(tried, m.ModelID)
				return llm.Response{}, failures[m.ModelID]
			}), nil
		},
	})
	require.NoError(t, err)
	call := func(want ...string) error {
		tried = nil
		_, err := router.Generate(t.Context(), llm.Request{})
		assert.Equal(t, want, tried)
		return err
	}
	assert.NoError(t, call(opus, sonnet, mmx))
	assert.NoError(t, call(mmx))
	failures[mmx] = llm.ErrUnavailable
	assert.ErrorIs(t, call(mmx, opus, sonnet), llm.ErrQuota)
	clock.Advance(time.Minute)
	failures[opus] = errors.New("bad request")
	assert.ErrorContains(t, call(opus), "anthropic/claude-opus-5-6: bad request")
}

func newRegistry(t *testing.T, cfg capability.Config) *capability.Registry {
	r, err := capability.New(cfg)
	require.NoError(t, err)
	return r
}
