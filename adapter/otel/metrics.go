package otel

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/steward/steward"
	"github.com/steward/steward/port/trace"
)

type instruments struct {
	meter                               metric.Meter
	durations                           map[trace.Kind]metric.Float64Histogram
	inference, lateness                 metric.Float64Histogram
	outcomes, inputTokens, outputTokens metric.Int64Counter
	cost                                metric.Float64Counter
}

func newInstruments(meter metric.Meter) (instruments, error) {
	var errs []error
	seconds := func(name, about string) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(about),
			metric.WithExplicitBucketBoundaries(0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600))
		errs = append(errs, err)
		return h
	}
	count := func(name, unit, about string) metric.Int64Counter {
		c, err := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(about))
		errs = append(errs, err)
		return c
	}

	cost, err := meter.Float64Counter("steward.cost", metric.WithUnit("{USD}"), metric.WithDescription("What calls to models cost, as far as prices are known."))
	made := instruments{
		meter: meter,
		durations: map[trace.Kind]metric.Float64Histogram{
			trace.Run:  seconds("gen_ai.invoke_agent.duration", "A stretch of a run's work."),
			trace.Tool: seconds("gen_ai.execute_tool.duration", "A call to a tool."),
		},
		inference:    seconds("gen_ai.client.inference.duration", "A call to a model."),
		lateness:     seconds("steward.fire.lateness", "How long after it was due a fire started."),
		outcomes:     count("steward.outcomes", "{span}", "How stretches of work ended."),
		inputTokens:  count("gen_ai.client.inference.usage.input_tokens", "{token}", "Input, cached or not."),
		outputTokens: count("gen_ai.client.inference.usage.output_tokens", "{token}", "Output, reasoning included."),
		cost:         cost,
	}
	return made, errors.Join(append(errs, err)...)
}

// Observe reports the queue's depth and the waiting approvals of s whenever metrics are
// collected. They are those of the whole database. Call stop before that is closed.
func (t *Tracer) Observe(s *steward.Steward) (stop func() error, err error) {
	depth, depthErr := t.meter.Int64ObservableGauge("steward.queue.depth", metric.WithUnit("{unit}"), metric.WithDescription("Work that is ready, and that no worker has."))
	waiting, waitingErr := t.meter.Int64ObservableGauge("steward.approvals.waiting", metric.WithUnit("{approval}"), metric.WithDescription("Approvals that nobody has answered."))
	if err := errors.Join(depthErr, waitingErr); err != nil {
		return nil, err
	}

	registered, err := t.meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		backlog, err := s.Backlog(ctx)
		if err != nil {
			return err
		}
		for kind, n := range backlog.Ready {
			o.ObserveInt64(depth, int64(n), metric.WithAttributes(attribute.String("steward.kind", kind)))
		}
		o.ObserveInt64(waiting, int64(backlog.Approvals))
		return nil
	}, depth, waiting)
	if err != nil {
		return nil, err
	}
	return registered.Unregister, nil
}
