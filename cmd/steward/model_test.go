package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

const testKey = "sk-test-0123456789abcdef"

// serveModel starts a loopback server that speaks a provider's API. Each line
// of the file is the reply to one turn of a conversation: "say TEXT", "call TOOL
// JSON", "status CODE", or "hang". The last request is kept in request.json.
func serveModel(ts *testscript.TestScript, _ bool, args []string) {
	provider, script := args[0], strings.Split(strings.TrimSpace(ts.ReadFile(args[1])), "\n")
	requestFile := ts.MkAbs("request.json")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = os.WriteFile(requestFile, body, 0o600)
		var req struct{ Messages []struct{ Role string } }
		_ = json.Unmarshal(body, &req)
		turn := 0
		for _, m := range req.Messages {
			if m.Role == "assistant" {
				turn++
			}
		}
		verb, rest, _ := strings.Cut(script[min(turn, len(script)-1)], " ")
		switch verb {
		case "hang":
			<-r.Context().Done()
		case "status":
			var code int
			_, _ = fmt.Sscan(rest, &code)
			w.WriteHeader(code)
			fmt.Fprintf(w, `{"error":{"message":"Incorrect API key provided: %s"}}`, testKey)
		default:
			_, _ = io.WriteString(w, reply(provider, verb, rest, turn))
		}
	}))
	ts.Defer(server.Close)
	ts.Setenv("STEWARD_MODEL", provider+"/test")
	ts.Setenv(strings.ToUpper(provider)+"_BASE_URL", server.URL)
	ts.Setenv(strings.ToUpper(provider)+"_API_KEY", testKey)
}

func reply(provider, verb, rest string, turn int) string {
	const (
		openai    = `{"model":"test","usage":{"prompt_tokens":10,"completion_tokens":5},"choices":[{"finish_reason":%q,"message":{"role":"assistant",%s}}]}`
		anthropic = `{"model":"test","type":"message","role":"assistant","usage":{"input_tokens":10,"output_tokens":5},"stop_reason":%q,"content":[%s]}`
	)
	name, input, _ := strings.Cut(rest, " ")
	switch provider + " " + verb {
	case "openai say":
		return fmt.Sprintf(openai, "stop", `"content":"`+rest+`"`)
	case "openai call":
		return fmt.Sprintf(openai, "tool_calls", fmt.Sprintf(`"tool_calls":[{"id":"c%d","type":"function","function":{"name":%q,"arguments":%q}}]`, turn, name, input))
	case "anthropic say":
		return fmt.Sprintf(anthropic, "end_turn", `{"type":"text","text":"`+rest+`"}`)
	default:
		return fmt.Sprintf(anthropic, "tool_use", fmt.Sprintf(`{"type":"tool_use","id":"c%d","name":%q,"input":%s}`, turn, name, input))
	}
}
