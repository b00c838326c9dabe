package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/jsontree"
)

const (
	maxConditionBytes = 4096
	maxNesting        = 32
)

// token matches a quoted string, an operator, a word, or else one stray character.
var token = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[=!]==?|[<>]=?|&&|\|\||[^\s"'=!<>&|()]+|\S`)

var comparisons = []string{"==", "!=", "===", "!==", "<", "<=", ">", ">="}

// ParseCondition reads a test. "!" binds tightest, then comparison, "&&" and "||".
func ParseCondition(s string) (*Condition, error) {
	if len(s) > maxConditionBytes {
		return nil, fmt.Errorf("is longer than the limit of %d bytes", maxConditionBytes)
	}
	p := parser{tokens: token.FindAllString(s, -1)}
	root := p.or()
	if len(p.tokens) > 0 {
		p.fail(fmt.Errorf("has %q where a comparison, && or || should be", p.tokens[0]))
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Condition{root, p.refs, s}, nil
}

type parser struct {
	tokens []string
	refs   []Ref
	depth  int
	err    error
}

// fail keeps the first error, and ends the parse.
func (p *parser) fail(err error) *term {
	if p.err == nil {
		p.err = err
	}
	p.tokens = nil
	return nil
}

// take consumes and returns the next token if it is one of those given.
func (p *parser) take(choices ...string) (tok string) {
	if len(p.tokens) > 0 && slices.Contains(choices, p.tokens[0]) {
		tok, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return tok
}

func (p *parser) or() *term  { return p.chain("||", p.and) }
func (p *parser) and() *term { return p.chain("&&", p.comparison) }

func (p *parser) chain(op string, operand func() *term) *term {
	t := operand()
	for p.take(op) != "" {
		t = &term{op: op, left: t, right: operand()}
	}
	return t
}

func (p *parser) comparison() *term {
	t := p.operand()
	if op := p.take(comparisons...); op != "" {
		t = &term{op: op[:min(2, len(op))], left: t, right: p.operand()}
		if p.take(comparisons...) != "" {
			return p.fail(errors.New("chains two comparisons: join them with &&"))
		}
	}
	return t
}

func (p *parser) operand() *term {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxNesting:
		return p.fail(fmt.Errorf("is nested deeper than the limit of %d", maxNesting))
	case len(p.tokens) == 0:
		return p.fail(errors.New("ends where a value should be"))
	case p.take("!") != "":
		return &term{op: "!", left: p.operand()}
	case p.take("(") != "":
		t := p.or()
		if p.take(")") == "" {
			return p.fail(errors.New(`lacks a closing ")"`))
		}
		return t
	}
	return p.atom(p.take(p.tokens[0]))
}

func (p *parser) atom(tok string) *term {
	switch {
	case tok == "true" || tok == "false":
		return &term{literal: Bool(tok == "true")}
	case tok == "null":
		return &term{literal: OrNull(nil)}
	case number(tok) != "":
		return &term{literal: &jsontree.Node{Kind: jsontree.Number, Text: number(tok)}}
	case tok[0] == '"' || tok[0] == '\'':
		var s string
		if len(tok) < 2 || json.Unmarshal([]byte(`"`+requote.Replace(tok[1:len(tok)-1])+`"`), &s) != nil {
			return p.fail(errors.New("has a string that is not closed, or has a bad escape"))
		}
		return &term{literal: String(s)}
	case tok[0] == '$':
		ref, err := ParseRef(tok)
		if err != nil {
			return p.fail(err)
		}
		p.refs = append(p.refs, ref)
		return &term{ref: ref}
	case strings.ContainsAny(tok, "=!<>&|()"):
		return p.fail(fmt.Errorf("has %q where a value should be", tok))
	}
	return p.fail(fmt.Errorf("%.80q is neither a reference nor a literal: start a path with $, as in $steps.<id>.field, and quote a string", tok))
}

// requote turns what stands between quotes of either kind into the inside of a JSON string.
var requote = strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, `"`, `\"`)
