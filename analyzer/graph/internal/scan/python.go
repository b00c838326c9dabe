package scan

import "strings"

// python reads logical lines, with strings and comments taken out.
func python(text string) (s Source) {
	var line []byte
	depth, start, counted, number := 0, 0, 0, 1
	flush := func(next int) {
		number += strings.Count(text[counted:start], "\n")
		s.statement(string(line), number)
		line, counted, start = line[:0], start, next
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '#':
			i = until(text, i, "\n") - 1
		case c == '"' || c == '\'':
			quote := text[i : i+1]
			if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[i:], triple) {
				quote = triple
			}
			i, line = closing(text, i+len(quote), quote)-1, append(line, '"')
		case c == '\\':
			i, line = i+1, append(line, ' ')
		case (c == '\n' || c == ';') && depth == 0:
			flush(i + 1)
		default:
			if c == '(' || c == '[' || c == '{' {
				depth++
			} else if (c == ')' || c == ']' || c == '}') && depth > 0 {
				depth--
			}
			line = append(line, c)
		}
	}
	flush(len(text))
	return s
}

func (s *Source) statement(line string, number int) {
	trimmed := strings.TrimSpace(line)
	first := word(trimmed)
	rest := strings.TrimSpace(trimmed[len(first):])
	switch top := first != "" && strings.HasPrefix(line, first); {
	case first == "import":
		for _, name := range imported(rest) {
			s.Imports = append(s.Imports, Import{Path: name})
		}
	case first == "from":
		if module, names, ok := strings.Cut(rest, " import"); ok {
			s.Imports = append(s.Imports, Import{strings.TrimSpace(module), imported(names)})
		}
	case first == "try" || first == "if" || first == "else" || first == "except":
		if _, body, ok := strings.Cut(rest, ": "); ok && (word(body) == "import" || word(body) == "from") {
			s.statement(body, number)
		}
	case !top:
	case first == "async" && word(rest) == "def":
		s.statement(rest, number)
	case first == "def":
		s.Symbols = append(s.Symbols, Symbol{word(rest), "function", number})
	case first == "class":
		s.Symbols = append(s.Symbols, Symbol{word(rest), "type", number})
	case strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, ":") && strings.Contains(rest, "="):
		s.Symbols = append(s.Symbols, Symbol{first, "value", number})
	}
}

// imported returns the names in "(a as b, c)".
func imported(list string) (names []string) {
	for item := range strings.SplitSeq(strings.Trim(list, " \t\n()"), ",") {
		if words := strings.Fields(item); len(words) > 0 {
			names = append(names, words[0])
		}
	}
	return names
}
