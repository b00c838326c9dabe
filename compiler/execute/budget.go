package execute

import (
	"cmp"
	"context"
	"fmt"

	"github.com/steward/steward/compiler"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/task"
)

// hire counts one more attempt against the budget. It says why there can be none, or returns "".
func (r *run) hire() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if most := r.site.MaxAttempts; most > 0 && r.state.Attempts >= most {
		return fmt.Sprintf("the plan's budget of %d attempts is spent", most)
	}
	r.state.Attempts++
	return ""
}

// modelOf names the model for a node, or returns "" for the worker's own.
func modelOf(n compiler.Node, models map[string]string) string {
	return cmp.Or(models[string(n.Type)], n.Model)
}

// metered is a model whose use counts against a plan's budget.
type metered struct {
	llm.Model
	run *run
}

func (m metered) Generate(ctx context.Context, req llm.Request) (llm.Response, error) {
	return m.Stream(ctx, req, nil)
}

// Stream stops the plan rather than fail the node, so that no work is lost and a larger budget goes on with it.
func (m metered) Stream(ctx context.Context, req llm.Request, onDelta func(llm.Delta)) (llm.Response, error) {
	if most := m.run.site.MaxTokens; most > 0 && m.run.tokens.Load() >= int64(most) {
		m.run.halt(fmt.Errorf("its budget of %d tokens is spent", most))
		<-ctx.Done()
		return llm.Response{}, context.Cause(ctx)
	}
	resp, err := llm.Stream(ctx, m.Model, req, onDelta)
	m.run.tokens.Add(int64(resp.Usage.Total()))
	return resp, err
}

// Name lets a run record which model it asked.
func (m metered) Name() string { return llm.NameOf(m.Model) }

// meter passes nil on.
func (r *run) meter(model llm.Model) llm.Model {
	if model == nil {
		return nil
	}
	return metered{model, r}
}

// meterAll returns cfg with each of its models counted against the plan's budget.
func (r *run) meterAll(cfg task.Config) task.Config {
	cfg.Model, cfg.SummaryModel = r.meter(cfg.Model), r.meter(cfg.SummaryModel)
	if named := cfg.Models; named != nil {
		cfg.Models = func(names []string) (llm.Model, error) {
			model, err := named(names)
			return r.meter(model), err
		}
	}
	return cfg
}
