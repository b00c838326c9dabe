// Package otel gives Steward's work to OpenTelemetry, as spans and metrics by the
// GenAI conventions. It uses only the API: the host brings the SDK and its exporters.
package otel

import (
	"cmp"
	"context"
	"errors"
	"time"

	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	spans "go.opentelemetry.io/otel/trace"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/trace"
)

const (
	scope = "github.com/steward/steward"
	// maxContent bounds each text that a span holds, in characters.
	maxContent = 16 << 10
)

// Config configures a [Tracer]. The zero value uses the global providers.
type Config struct {
	TracerProvider spans.TracerProvider
	MeterProvider  metric.MeterProvider
	// Content adds users' text to spans: each model call's newest message and reply, tools'
	// inputs and results, and the text of errors. It may hold anything that a model saw.
	Content bool
}

// Tracer is a steward.Tracer. It is safe for concurrent use.
type Tracer struct {
	spans   spans.Tracer
	content bool
	instruments
}

// New returns a tracer. It starts nothing.
func New(cfg Config) (*Tracer, error) {
	if cfg.TracerProvider == nil {
		cfg.TracerProvider = global.GetTracerProvider()
	}
	if cfg.MeterProvider == nil {
		cfg.MeterProvider = global.GetMeterProvider()
	}
	made, err := newInstruments(cfg.MeterProvider.Meter(scope))
	if err != nil {
		return nil, err
	}
	return &Tracer{spans: cfg.TracerProvider.Tracer(scope), content: cfg.Content, instruments: made}, nil
}

// Pack keeps the W3C trace context. It leaves baggage out, which may say more than should be stored.
func (*Tracer) Pack(ctx context.Context) map[string]string {
	packed := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, packed)
	if len(packed) == 0 {
		return nil
	}
	return packed
}

// Unpack joins ctx to the trace that [Tracer.Pack] kept, unless it is in that one already.
func (*Tracer) Unpack(ctx context.Context, packed map[string]string) context.Context {
	joined := propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier(packed))
	if spans.SpanContextFromContext(joined).TraceID() == spans.SpanContextFromContext(ctx).TraceID() {
		return ctx
	}
	return joined
}

// Start implements [trace.Tracer].
func (t *Tracer) Start(ctx context.Context, s trace.Span) (context.Context, func(trace.End)) {
	name, common, own := describe(s)
	if t.content && s.Kind == trace.Tool {
		own = append(own, text("gen_ai.tool.call.arguments", string(s.Input)))
	}
	if s.Late > 0 {
		t.lateness.Record(ctx, s.Late.Seconds())
	}

	began := time.Now()
	ctx, span := t.spans.Start(ctx, name, spans.WithAttributes(common...), spans.WithAttributes(own...))
	return ctx, func(e trace.End) {
		outcome, failure := t.conclude(ctx, span, e.Err)
		if t.content && s.Kind == trace.Tool {
			span.SetAttributes(text("gen_ai.tool.call.result", e.Output))
		}
		span.End()

		t.outcomes.Add(ctx, 1, metric.WithAttributes(attribute.String("steward.kind", string(s.Kind)), outcome))
		if duration := t.durations[s.Kind]; duration != nil {
			duration.Record(ctx, time.Since(began).Seconds(), metric.WithAttributes(common...), metric.WithAttributes(failure...))
		}
	}
}

// describe returns a span's name, the attributes that its metrics have too, and those that are too various for that.
func describe(s trace.Span) (name string, common, own []attribute.KeyValue) {
	str := attribute.String
	switch s.Kind {
	case trace.Run:
		common = []attribute.KeyValue{str("gen_ai.operation.name", "invoke_agent"), str("gen_ai.agent.name", s.Name)}
		return join("invoke_agent", s.Name), common, []attribute.KeyValue{str("gen_ai.conversation.id", s.Thread), str("steward.run.id", s.ID)}
	case trace.Tool:
		common = []attribute.KeyValue{str("gen_ai.operation.name", "execute_tool"), str("gen_ai.tool.name", s.Name)}
		return join("execute_tool", s.Name), common, []attribute.KeyValue{str("gen_ai.tool.call.id", s.ID)}
	case trace.Workflow:
		common = []attribute.KeyValue{str("gen_ai.operation.name", "invoke_workflow"), str("gen_ai.workflow.name", s.Name)}
		return join("invoke_workflow", s.Name), common, []attribute.KeyValue{str("steward.run.id", s.ID)}
	default:
		return join(string(s.Kind), s.Name), nil, []attribute.KeyValue{str("steward."+string(s.Kind)+".id", s.ID)}
	}
}

func join(operation, name string) string {
	if name == "" {
		return operation
	}
	return operation + " " + name
}

func text(key, value string) attribute.KeyValue {
	return attribute.String(key, runes.Clip(value, maxContent))
}

// conclude marks a span with how it ended. Work that waits, or goes on elsewhere, has not failed.
func (t *Tracer) conclude(ctx context.Context, span spans.Span, err error) (outcome attribute.KeyValue, failure []attribute.KeyValue) {
	word := "suspended"
	switch durable.Classify(ctx, err).End {
	case durable.Finished:
		word = "completed"
	case durable.Failed:
		word = "failed"
		failure = []attribute.KeyValue{attribute.String("error.type", errorType(err))}
		description := ""
		if t.content {
			description = runes.Clip(err.Error(), maxContent)
		}
		span.SetStatus(codes.Error, description)
	default:
	}
	outcome = attribute.String("steward.outcome", word)
	span.SetAttributes(append(failure, outcome)...)
	return outcome, failure
}

// errorType returns one of a few words, and none of the error's text.
func errorType(err error) string {
	const other = "_OTHER" // As the conventions spell it.
	var classified interface{ FailureClass() string }
	switch {
	case errors.As(err, &classified):
		return cmp.Or(classified.FailureClass(), other)
	case errors.As(err, new(*permission.DeniedError)):
		return "denied"
	case errors.As(err, new(*llm.OverflowError)):
		return "overflow"
	case errors.Is(err, llm.ErrQuota), errors.Is(err, llm.ErrUnauthorized):
		return "account"
	case errors.Is(err, llm.ErrUnavailable):
		return "unavailable"
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	}
	return other
}
