package strict

import (
	"crypto/sha256"
	"fmt"
	"strconv"
)

const (
	minCached   = 1024 // Shorter prefixes are not cached.
	lookBack    = 20   // How many blocks before a mark the Messages API searches.
	imageTokens = 1500
)

// count stands in for a tokenizer, at the 3.5 bytes a token of source code.
func count(text string) int { return (2*len(text) + 6) / 7 }

// Tokens returns the size of the request.
func (req Request) Tokens() int {
	prefixes := req.prefixes("")
	return prefixes[len(prefixes)-1].tokens
}

// prefix is a request from its start up to the end of a tool, the instructions or a block.
type prefix struct {
	hash   string
	tokens int
	mark   bool
}

// prefixes returns them in order. The salt sets those that reach into the conversation apart.
func (req Request) prefixes(salt string) []prefix {
	var all []prefix
	last := prefix{hash: req.Model}
	add := func(tokens int, mark bool, content ...string) {
		last = prefix{hash: digest(last.hash, content...), tokens: last.tokens + tokens + 4, mark: mark}
		all = append(all, last)
	}

	for _, t := range req.Tools {
		add(count(t.Name+t.Description+t.Schema), t.mark, t.Name, t.Description, t.Schema)
	}
	add(count(req.System), req.systemMark, req.System)
	for _, b := range req.Blocks {
		add(count(b.Name+b.Text)+b.Images*imageTokens, b.mark, salt, string(b.Kind), b.ID, b.Name, b.Text, strconv.Itoa(b.Images))
	}
	return all
}

func digest(first string, rest ...string) string {
	h := sha256.New()
	fmt.Fprint(h, first)
	for _, s := range rest {
		fmt.Fprintf(h, "|%d:%s", len(s), s)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:16])
}

type usage struct{ input, cached, written, output, reasoning int }

// bill counts a request's tokens, and reads and writes the cache. OpenAI caches
// every prefix. Anthropic caches only where it is asked to, and a change of
// tool_choice makes it miss all of the conversation.
func (s *Server) bill(req Request, reply Reply) usage {
	automatic := req.API != Messages
	salt := ""
	if req.NoCalls && !automatic {
		salt = "no calls"
	}
	prefixes := req.prefixes(salt)
	u := usage{input: prefixes[len(prefixes)-1].tokens, reasoning: count(reply.Thinking)}

	written := 0
	for i, p := range prefixes {
		if p.tokens < minCached || !p.mark && !automatic {
			continue
		}
		for _, earlier := range prefixes[max(0, i-lookBack) : i+1] {
			if s.cache[earlier.hash] {
				u.cached = max(u.cached, earlier.tokens)
			}
		}
		written = p.tokens
	}
	for _, p := range prefixes {
		if p.tokens >= minCached && (p.mark || automatic) {
			s.cache[p.hash] = true
		}
	}
	u.written = written - u.cached

	u.output = u.reasoning + count(reply.Text)
	for _, call := range reply.Calls {
		u.output += count(call.Name + call.Text)
	}
	return u
}
