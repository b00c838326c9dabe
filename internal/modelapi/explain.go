package modelapi

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/steward/steward/port/llm"
)

// Refusal is a server's objection to something in a request.
type Refusal struct {
	text  string
	signs string
}

func (r *Refusal) Error() string { return r.text }

// Says reports whether re matches the server's words, codes or the parameter
// that it names, all in lower case.
func (r *Refusal) Says(re *regexp.Regexp) bool { return re.MatchString(r.signs) }

// Anthropic answers for a retired model as for one that never was.
var retiredClaude = regexp.MustCompile(`^claude-(instant|[123]\b|sonnet-4-5|(sonnet|opus)-4($|-[01]\b|-20\d{6}))`)

// explain returns the error for a failure that no retry would mend, with the
// remedy where the server's own words give none.
func (c *Client) explain(f *failure) error {
	e := f.said
	unknown := e.has("model_not_found") || f.status == http.StatusNotFound && strings.Contains(strings.ToLower(e.Message), "model")
	retired := e.has("model_decommissioned") || unknown && e.has("deprecated", "retired", "no longer", "end-of-life")
	switch {
	case unknown && retiredClaude.MatchString(c.model):
		return fmt.Errorf("%w: it is retired, so name a current one, such as claude-sonnet-5-6: %s", llm.ErrUnavailable, f.text)
	case retired:
		return fmt.Errorf("%w: it is retired, so name a current one: %s", llm.ErrUnavailable, f.text)
	case e.has("array_above_max_length") && e.Param == "tools":
		return fmt.Errorf("the server takes fewer tools than were offered, so name only those that the task needs, "+
			"and no whole MCP server: %s", f.text)
	case f.status == http.StatusUnauthorized:
		return fmt.Errorf("%w: %s", llm.ErrUnauthorized, f.text)
	case f.status == 0:
		return errors.New(f.text)
	}

	refusal := &Refusal{text: f.text, signs: c.redact(e.signs() + " " + strings.ToLower(e.Param))}
	if unknown {
		refusal.text += " (the model may be misspelt, retired, or not open to this key)"
	}
	return refusal
}
