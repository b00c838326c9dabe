package modelapi

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/steward/steward/port/llm"
)

// Each has one alternative for a kind of server, and matches lower case.
var (
	overflowSigns = anyOf(
		`prompt (?:is )?too long`, `exceed context limit`, // Anthropic
		`context_length_exceeded`, `exceeds the context window`, `input tokens exceed the configured limit`, // OpenAI
		`maximum context length is`, `longer than the maximum model length`, // OpenRouter, vLLM
		`input token count.* exceeds the maximum`,                         // Gemini
		`exceed_context_size_error`, `exceeds the available context size`, // llama.cpp
		`(?:exceeds|greater than) the context length`, // Ollama, LM Studio
		`maximum prompt length is`,                    // xAI
		`reduce the length of the messages`,           // Groq
	)
	windowSigns = anyOf(
		`> (\d+) maximum`, `context limit: \d+ \+ \d+ > (\d+)`, `configured limit of (\d+)`, `(?:context|prompt) length is (\d+)`,
		`model length of (\d+)`, `tokens allowed \(?(\d+)`, `context size \((\d+)`,
	)
	tokenSigns = anyOf(
		`too long: (\d+)`, `context limit: (\d+)`, `resulted in (\d+)`, `(\d+) in the messages`, `has (\d+) input tokens`,
		`input token count \((\d+)`, `request contains (\d+)`,
	)
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

// number returns what the first matching alternative of re captures, or zero.
func number(re *regexp.Regexp, text string) int {
	for _, group := range re.FindStringSubmatch(text) {
		if n, err := strconv.Atoi(group); err == nil {
			return n
		}
	}
	return 0
}

// overflow returns the error for a request that was too large, or nil.
func (e apiError) overflow(status int) *llm.OverflowError {
	text := e.signs()
	// A request may also be too large in bytes, which a shorter one mends as well.
	if status != http.StatusRequestEntityTooLarge && !overflowSigns.MatchString(text) {
		return nil
	}
	return &llm.OverflowError{
		Window: cmp.Or(e.Window, number(windowSigns, text)),
		Tokens: cmp.Or(e.PromptTokens, number(tokenSigns, text)),
	}
}

// smallestCut is half of the smallest window in use. A server that counts fewer
// tokens than that for a long request is not counting.
const smallestCut = 1024

// checkWhole returns an error if the server cannot have read all of req. Ollama
// drops what does not fit, and only its count of tokens gives that away.
func checkWhole(req llm.Request, read llm.Usage) error {
	if read.InputTokens < smallestCut {
		return nil
	}
	least := leastTokens(req)
	if read.InputTokens+read.CachedTokens >= least { // Some gateways count the two apart.
		return nil
	}
	return &llm.OverflowError{Tokens: least, Cut: true, Detail: fmt.Sprintf(
		"the server read only %d tokens of %d or more, and silently dropped the rest. "+
			"Give the model a larger window (for Ollama, set OLLAMA_CONTEXT_LENGTH=65536 and restart it), "+
			"and set that size as the context window", read.InputTokens, least)}
}

// leastTokens returns a count that no tokenizer goes below. Schemas and reasoning
// are left out, since servers shorten or drop them.
func leastTokens(req llm.Request) int {
	total := 0
	for _, t := range req.Tools {
		total += leastIn(t.Description)
	}
	for _, m := range req.Messages {
		for _, p := range m.Parts {
			total += leastIn(p.Text)
			if p.Call != nil {
				total += leastIn(string(p.Call.Input))
			}
			if p.Result != nil {
				total += leastIn(p.Result.Content)
			}
		}
	}
	return total
}

// leastIn takes the lesser of two floors, since each fails for some text: a token
// seldom spans two words, and seldom has more than six bytes.
func leastIn(text string) int {
	words := 0
	for range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) }) {
		words++
	}
	return min(words, len(text)/6)
}
