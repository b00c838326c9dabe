package main

import (
	"bufio"
	"context"
	"io"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/port/llm"
	"github.com/steward/steward/port/porttest"
)

// scripted stands in for the model, under its name and so at its price.
type scripted struct{}

func (scripted) Name() string { return "anthropic/claude-sonnet-5-6" }

func (scripted) Generate(ctx context.Context, req llm.Request) (llm.Response, error) {
	if results := req.Messages[len(req.Messages)-1].Results(); len(results) > 0 {
		return porttest.Say("You have "+results[0].Content)(ctx, req)
	}
	return porttest.CallTool("list_orders", "{}")(ctx, req)
}

func TestTheCustomerHearsOfTheirOrders(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	heard, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := run(ctx, filepath.Join(t.TempDir(), "steward.db"), scripted{}, out)
		ended <- err
		out.CloseWithError(err)
	}()

	line, err := bufio.NewReader(heard).ReadString('\n')
	stop()
	require.NoError(t, err)
	assert.Equal(t, `To user:ann: You have ["A kettle, which ships today"]`+"\n", line)
	assert.NoError(t, <-ended)
}
