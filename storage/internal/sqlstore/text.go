package sqlstore

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// PostgreSQL's text holds no NUL and no invalid UTF-8. So that every database
// keeps any string, and keeps it alike, such a byte is stored as escapeByte and
// two hexadecimal digits, as is escapeByte itself. JSON never holds that byte
// raw, so a body is stored as it is and may be scanned as bytes.
const escapeByte = '\x01'

func escape(s string) string {
	if strings.IndexByte(s, 0) < 0 && strings.IndexByte(s, escapeByte) < 0 && utf8.ValidString(s) {
		return s
	}
	var out []byte
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == 0 || r == escapeByte || r == utf8.RuneError && size == 1 {
			out = fmt.Appendf(out, "%c%02x", escapeByte, s[0])
		} else {
			out = append(out, s[:size]...)
		}
		s = s[size:]
	}
	return string(out)
}

func unescape(s string) string {
	var out []byte
	for {
		i := strings.IndexByte(s, escapeByte)
		if i < 0 || i+3 > len(s) {
			break
		}
		out, _ = hex.AppendDecode(append(out, s[:i]...), []byte(s[i+1:i+3])) // Only escape wrote it.
		s = s[i+3:]
	}
	if out == nil {
		return s
	}
	return string(out) + s
}

// IndexKey returns a key that has no limit of its own, and is never read back,
// short enough for an index: PostgreSQL's entries hold about 2,700 bytes.
func IndexKey(key string) string {
	const longest = 512
	if len(key) <= longest {
		return key
	}
	return fmt.Sprintf("%s%x", key[:longest], sha256.Sum256([]byte(key)))
}

// Texts is a list of strings as they are stored, for [Conn.In] or [Dialect.Strings].
type Texts []string

// Numbers is a list for [Conn.In].
type Numbers []uint32

// StringList makes an argument for [Conn.In] or [Dialect.Strings].
func StringList[S ~string](values []S) Texts {
	list := make(Texts, len(values))
	for i, v := range values {
		list[i] = escape(string(v))
	}
	return list
}

// bind returns arguments as the driver is to get them. It leaves args unchanged.
func (c Conn) bind(args []any) []any {
	bound := args
	set := func(i int, v any) {
		if &bound[0] == &args[0] {
			bound = slices.Clone(args)
		}
		bound[i] = v
	}
	for i, arg := range args {
		switch v := arg.(type) {
		case string:
			if text := escape(v); len(text) != len(v) {
				set(i, text)
			}
		case sql.NullString:
			if text := escape(v.String); len(text) != len(v.String) {
				set(i, text)
			}
		case Texts:
			set(i, listArg(c, []string(v)))
		case Numbers:
			set(i, listArg(c, append([]uint32{}, v...)))
		}
	}
	return bound
}

func listArg[T string | uint32](c Conn, list []T) any {
	if c.Remote() {
		return list
	}
	if names, ok := any(list).([]string); ok && len(names) > 0 && !slices.ContainsFunc(names, needsQuoting) {
		return `["` + strings.Join(names, `","`) + `"]`
	}
	text, _ := json.Marshal(list) // Strings and numbers always encode.
	return string(text)
}

// needsQuoting reports whether valid UTF-8 has a byte that a JSON string cannot hold as it is.
func needsQuoting(s string) bool {
	for i := range len(s) {
		if b := s[i]; b < ' ' || b == '"' || b == '\\' {
			return true
		}
	}
	return false
}

// restore undoes [escape] in what was scanned.
func restore(dest any) {
	switch v := dest.(type) {
	case *string:
		*v = unescape(*v)
	case *sql.NullString:
		v.String = unescape(v.String)
	case *[]string:
		for i, s := range *v {
			(*v)[i] = unescape(s)
		}
	}
}

// Row is the current row of a query.
type Row struct{ rows *sql.Rows }

// Scan is [sql.Rows.Scan] that gives text back as it was before it was stored.
func (r Row) Scan(dest ...any) error {
	err := r.rows.Scan(dest...)
	for _, d := range dest {
		restore(d)
	}
	return err
}
