package otel_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	metrics "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	traces "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/steward/steward"
	"github.com/steward/steward/adapter/otel"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
	"github.com/steward/steward/port/tool"
	"github.com/steward/steward/routine/workflow"
	"github.com/steward/steward/scheduler"
	"github.com/steward/steward/storage"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/task"
)

const private = "biopsy"

func model(ctx context.Context, req llm.Request) (llm.Response, error) {
	if len(req.Messages) == 1 {
		return porttest.CallTool("look", `{"for":"`+private+`"}`)(ctx, req)
	}
	return porttest.Say("No "+private+".")(ctx, req)
}

// observed is processes that share stores, and what they have told.
type observed struct {
	t        *testing.T
	stores   storage.Stores
	provider *traces.TracerProvider
	spans    *tracetest.SpanRecorder
	reader   *metrics.ManualReader
	tracer   *otel.Tracer
}

func observe(t *testing.T, content bool) *observed {
	o := &observed{t: t, stores: inmem.New(), spans: tracetest.NewSpanRecorder(), reader: metrics.NewManualReader()}
	o.provider = traces.NewTracerProvider(traces.WithSpanProcessor(o.spans))
	var err error
	o.tracer, err = otel.New(otel.Config{TracerProvider: o.provider, MeterProvider: metrics.NewMeterProvider(metrics.WithReader(o.reader)), Content: content})
	require.NoError(t, err)
	for _, d := range []task.Definition{
		{ID: "digest", Template: "Look for the " + private, Allow: []string{"look"}},
		{ID: "asks", Template: "Look.", RequiredTools: []string{"look"}, Unattended: permission.UnattendedWait},
	} {
		_, err = o.process().Tasks.Put(t.Context(), d)
		require.NoError(t, err)
	}
	return o
}

func (o *observed) process() *steward.Steward {
	look := tool.Func(tool.Spec{Name: "look"}, func(context.Context, map[string]string) (string, error) { return "", errors.New("no " + private) })
	s, err := steward.New(steward.Config{
		Stores: o.stores, Tracer: o.tracer, Tools: []tool.Tool{look}, DefaultModels: []string{"anthropic/claude-sonnet-5-6"},
		OpenModel: func(string) (llm.Model, error) { return llm.ModelFunc(model), nil },
	})
	require.NoError(o.t, err)
	return s
}

// paths returns each span with those that it lies in.
func (o *observed) paths() (paths []string) {
	byID := map[string]traces.ReadOnlySpan{}
	for _, s := range o.spans.Ended() {
		byID[s.SpanContext().SpanID().String()] = s
	}
	for _, s := range o.spans.Ended() {
		path := s.Name()
		for s.Parent().IsValid() {
			s = byID[s.Parent().SpanID().String()]
			path = s.Name() + " > " + path
		}
		paths = append(paths, path)
	}
	return paths
}

func TestSpansJoinTheCallersTraceAcrossTheQueue(t *testing.T) {
	o := observe(t, false)
	front := o.process()
	ctx, request := o.provider.Tracer("host").Start(t.Context(), "request")
	_, err := front.Tasks.Start(ctx, task.Request{TaskID: "digest"})
	require.NoError(t, err)
	job, err := front.Tasks.Job(t.Context(), task.Request{TaskID: "digest"})
	require.NoError(t, err)
	_, err = front.Scheduler.Put(t.Context(), scheduler.Definition{ID: "daily", Job: job, When: scheduler.When{OnDemand: true}})
	require.NoError(t, err)
	_, err = front.Scheduler.Trigger(ctx, scheduler.Trigger{ScheduleID: "daily"})
	require.NoError(t, err)
	_, err = front.Workflows.Run(ctx, workflow.Request{Source: workflow.Source{Path: "WORKFLOW.md", FS: fstest.MapFS{"WORKFLOW.md": {Data: []byte(
		"---\nname: Ask\nid: flow\ndescription: Ask.\nversion: 1.0.0\ninputs: {}\noutputs: {}\nsteps: [{id: ask, kind: agent, prompt: Look.}]\n---\n")}}}})
	require.ErrorContains(t, err, "refused")
	request.End()
	require.NoError(t, o.process().Tick(t.Context()))

	assert.Subset(t, o.paths(), []string{
		"request > invoke_agent digest > chat claude-sonnet-5-6",
		"request > invoke_agent digest > execute_tool look",
		"request > fire daily > invoke_agent digest > execute_tool look",
		"request > invoke_workflow flow > step ask > invoke_agent workflow:flow > chat claude-sonnet-5-6",
	})
	for _, s := range o.spans.Ended() {
		failed := slices.Contains([]string{"execute_tool look", "step ask", "invoke_workflow flow"}, s.Name())
		assert.Equal(t, failed, s.Status().Code == codes.Error, s.Name())
	}
}

func TestSpansHoldUsersTextOnlyIfAsked(t *testing.T) {
	for _, content := range []bool{false, true} {
		o := observe(t, content)
		_, err := o.process().Tasks.Run(t.Context(), task.Request{TaskID: "digest", Owner: private})
		require.NoError(t, err)
		var told strings.Builder
		for _, s := range o.spans.Ended() {
			fmt.Fprintln(&told, s.Name(), s.Status(), s.Events())
			for _, a := range s.Attributes() {
				fmt.Fprintln(&told, a.Key, a.Value.AsInterface())
			}
		}
		assert.Equal(t, content, strings.Contains(told.String(), private))
		assert.Contains(t, told.String(), "gen_ai.usage.input_tokens 10")
	}
}

func TestMetricsCountWhatWasDoneAndWhatWaits(t *testing.T) {
	o := observe(t, false)
	s := o.process()
	stop, err := o.tracer.Observe(s)
	require.NoError(t, err)
	_, err = s.Tasks.Run(t.Context(), task.Request{TaskID: "asks"})
	require.ErrorAs(t, err, new(*permission.WaitError))
	_, err = s.Tasks.Start(t.Context(), task.Request{TaskID: "digest"})
	require.NoError(t, err)

	var collected metricdata.ResourceMetrics
	require.NoError(t, o.reader.Collect(t.Context(), &collected))
	require.NoError(t, stop())
	values := map[string]float64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		var points []metricdata.DataPoint[int64]
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			points = data.DataPoints
		case metricdata.Gauge[int64]:
			points = data.DataPoints
		case metricdata.Sum[float64]:
			values[m.Name] = data.DataPoints[0].Value
		}
		for _, p := range points {
			outcome, _ := p.Attributes.Value("steward.outcome")
			values[strings.TrimSpace(m.Name+" "+outcome.AsString())] += float64(p.Value)
		}
	}
	assert.Equal(t, map[string]float64{
		"steward.queue.depth": 1, "steward.approvals.waiting": 1, "steward.outcomes suspended": 1, "steward.cost": 0.00007,
		"gen_ai.client.inference.usage.input_tokens": 10, "gen_ai.client.inference.usage.output_tokens": 5,
	}, values)
}

func Example() {
	spans := tracetest.NewSpanRecorder() // A host has an exporter here.
	tracer, err := otel.New(otel.Config{TracerProvider: traces.NewTracerProvider(traces.WithSpanProcessor(spans))})
	if err != nil {
		log.Fatal(err)
	}
	s, err := steward.New(steward.Config{Stores: inmem.New(), Model: porttest.NewModel(porttest.Say("Hello.")), Tracer: tracer})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := s.Tasks.Run(context.Background(), task.Request{Definition: &task.Definition{Template: "Greet."}}); err != nil {
		log.Fatal(err)
	}
	for _, span := range spans.Ended() {
		fmt.Println(span.Name())
	}
	// Output:
	// chat
	// invoke_agent
}
