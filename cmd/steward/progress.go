package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/task"
)

// progress shows what runs are doing, and a model's words as they come.
type progress struct {
	out io.Writer

	mu       sync.Mutex
	speaker  string // The run whose words fill the unfinished line, if there is one.
	thinking bool   // Whether the last thing shown says that the model is.
}

func (p *progress) Emit(_ context.Context, e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()

	var call task.CallEvent
	switch e.Type {
	case task.NoticeDelta:
		var delta task.DeltaEvent
		if json.Unmarshal(e.Data, &delta) == nil {
			p.delta(delta)
		}
	case task.EventRunStarted:
		p.line("Started %s", e.Subject)
	case task.EventRunResumed:
		p.line("Resumed %s", e.Subject)
	case task.NoticeCompacted:
		p.line("  … the earlier turns have been summarized")
	case task.NoticeCall:
		if json.Unmarshal(e.Data, &call) == nil {
			p.line("  → %s %s", call.Tool, brief(string(call.Input), 100))
		}
	case task.NoticeResult:
		if json.Unmarshal(e.Data, &call) == nil && call.Error != "" {
			p.line("  ✗ %s: %s", call.Tool, brief(call.Error, 140))
		}
	default:
		p.endLine()
	}
}

func (p *progress) delta(d task.DeltaEvent) {
	switch d.Kind {
	case llm.DeltaText:
		p.words(d.RunID, d.Text)
	case llm.DeltaReasoning:
		if !p.thinking {
			p.line("  … thinking")
			p.thinking = true
		}
	case llm.DeltaRestart:
		p.line("  … the reply broke off")
	case llm.DeltaCall:
		p.endLine() // A question about the call may follow.
	}
}

// words marks each of a model's lines, so that none can pass for Steward's own.
func (p *progress) words(runID, text string) {
	for piece := range strings.Lines(text) {
		if p.speaker != runID {
			p.endLine()
			fmt.Fprint(p.out, "  │ ")
			p.speaker = runID
		}
		fmt.Fprint(p.out, escape(strings.TrimRight(piece, "\r\n"), "\t"))
		if strings.HasSuffix(piece, "\n") {
			p.endLine()
		}
	}
}

func (p *progress) line(format string, args ...any) {
	p.endLine()
	fmt.Fprintln(p.out, escape(fmt.Sprintf(format, args...), ""))
}

func (p *progress) endLine() {
	if p.speaker != "" {
		fmt.Fprintln(p.out)
	}
	p.speaker = ""
	p.thinking = false
}
