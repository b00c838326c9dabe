package tool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"strings"

	"github.com/steward/steward/port/tool"
)

func Example() {
	type input struct {
		Text string `json:"text" jsonschema:"The text to count"`
	}
	count := tool.Func(
		tool.Spec{Name: "count_words", Description: "Count the words in a text.", Risk: tool.Low, ReadOnly: true},
		func(_ context.Context, in input) (int, error) { return len(strings.Fields(in.Text)), nil },
	)
	tools, err := tool.NewRegistry(count)
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	result, _ := tools.Dispatch(ctx, tool.Call{Name: "count_words", Input: json.RawMessage(`{"text": "one two"}`)})
	fmt.Println(result.Content)
	_, err = tools.Dispatch(ctx, tool.Call{Name: "count_words", Input: json.RawMessage(`{"txet": "one two"}`)})
	fmt.Println(err)
	// Output:
	// 2
	// text: is required
	// txet: is not a known field; did you mean "text"?
}

func ExampleCallFrom() {
	whoami := tool.Func(tool.Spec{Name: "whoami"}, func(ctx context.Context, _ struct{}) (string, error) {
		call, _ := tool.CallFrom(ctx)
		return call.Principal, nil
	})
	result, _ := whoami.Handler(context.Background(), tool.Call{Principal: "task:digest"})
	fmt.Println(result.Content)
	// Output: task:digest
}
