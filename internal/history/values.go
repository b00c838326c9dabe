package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxValueBytes is the limit of one line, or of one entry of a list.
const maxValueBytes = 64 << 20

var (
	errTooLong  = fmt.Errorf("is longer than the limit of %d MiB", maxValueBytes>>20)
	errEncoding = errors.New("is not text in a known encoding; save the file as UTF-8")
)

// value is a line of a file, an entry of its list, or an object that spans lines.
type value struct {
	line int
	raw  json.RawMessage
	err  error
}

func checked(line int, raw []byte) value {
	if !utf8.Valid(raw) || bytes.IndexByte(raw, 0) >= 0 {
		return value{line: line, err: errEncoding}
	}
	return value{line: line, raw: raw}
}

// space includes the byte order mark, which files that were joined have at each seam.
const space = " \t\r\n\ufeff"

func values(r io.Reader) iter.Seq[value] {
	const peek = 64 << 10
	text := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), peek)
	return func(yield func(value) bool) {
		start, err := text.Peek(peek)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			yield(value{err: fmt.Errorf("%w: %w", ErrRead, err)})
		case bytes.HasPrefix(start, []byte("PK\x03\x04")):
			yield(value{line: 1, err: errors.New("is a zip archive: unpack it, and give its conversations.json")})
		case isDocument(start):
			(&document{source: text, line: 1}).values(yield)
		case isDocument(afterPreamble(start)):
			yield(value{line: 1, err: errors.New("is not JSON: remove what stands before and after the list or object, such as a comment or a code fence")})
		case bytes.ContainsRune(start, '\r') && !bytes.ContainsRune(start, '\n'):
			lines(text, '\r', yield)
		default:
			lines(text, '\n', yield)
		}
	}
}

// isDocument reports whether a file that starts so is a list, or an object over several lines.
func isDocument(start []byte) bool {
	start = bytes.TrimLeft(start, space)
	if bytes.HasPrefix(start, []byte("[")) {
		return true
	}
	first, rest, _ := bytes.Cut(start, []byte("\n"))
	if !bytes.HasPrefix(first, []byte("{")) || json.Valid(first) {
		return false
	}
	// In JSON Lines, a broken first line is followed by a whole one.
	second, _, _ := bytes.Cut(bytes.TrimLeft(rest, "\r\n"), []byte("\n"))
	isLine := bytes.HasPrefix(second, []byte("{")) && json.Valid(second)
	return !isLine && !bytes.HasSuffix(bytes.TrimRight(first, space+","), []byte("}")) && len(rest) > 0
}

// afterPreamble returns what follows the lines at the start that open no JSON, or nil if there are none.
func afterPreamble(start []byte) (rest []byte) {
	for line := range bytes.Lines(start) {
		if text := bytes.TrimLeft(line, space); len(text) > 0 && (text[0] == '[' || text[0] == '{') {
			return rest
		}
		start = start[len(line):]
		rest = start
	}
	return nil
}

func lines(r *bufio.Reader, end byte, yield func(value) bool) {
	for number := 1; ; number++ {
		line, err := readLine(r, end)
		// People who cut lines out of a list leave its commas.
		line = bytes.TrimSuffix(bytes.Trim(line, space), []byte(","))
		var more bool
		switch {
		case errors.Is(err, errTooLong):
			more = yield(value{line: number, err: err})
		case err != nil && !errors.Is(err, io.EOF):
			yield(value{err: fmt.Errorf("%w: %w", ErrRead, err)})
		default:
			more = (len(line) == 0 || yield(checked(number, line))) && err == nil
		}
		if !more {
			return
		}
	}
}

// readLine passes over a line that is too long, without holding it.
func readLine(r *bufio.Reader, end byte) (line []byte, err error) {
	size := 0
	for {
		piece, err := r.ReadSlice(end)
		size += len(piece)
		if size <= maxValueBytes {
			line = append(line, piece...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case size > maxValueBytes:
			return nil, errTooLong
		default:
			return line, err
		}
	}
}

// document streams the entries of lists, and whole values outside lists. It is
// the decoder's reader, so that it can count lines and stop at the limit.
type document struct {
	source  io.Reader
	unread  []byte // What the decoder has been given from counted on.
	counted int64
	line    int // At counted.
}

func (d *document) Read(p []byte) (int, error) {
	room := maxValueBytes - len(d.unread)
	if room <= 0 {
		return 0, errTooLong
	}
	n, err := d.source.Read(p[:min(len(p), room)])
	d.unread = append(d.unread, p[:n]...)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %w", ErrRead, err)
	}
	return n, err
}

// advance counts the lines up to an offset, and returns what it has read from there.
func (d *document) advance(offset int64) []byte {
	passed := d.unread[:offset-d.counted]
	d.line += bytes.Count(passed, []byte("\n"))
	d.unread, d.counted = d.unread[len(passed):], offset
	return d.unread
}

func (d *document) values(yield func(value) bool) {
	dec := json.NewDecoder(d)
	inList := false
	for {
		more := dec.More()
		ahead := d.advance(dec.InputOffset())

		var raw json.RawMessage
		var err error
		if !more || !inList && bytes.HasPrefix(bytes.TrimLeft(ahead, space), []byte("[")) {
			_, err = dec.Token()
			if errors.Is(err, io.EOF) && !inList {
				return
			}
			inList = more
		} else {
			err = dec.Decode(&raw)
		}

		gap := d.unread[:len(d.unread)-len(bytes.TrimLeft(d.unread, space+","))]
		line := d.line + bytes.Count(gap, []byte("\n"))
		if err != nil {
			yield(value{line: line, err: d.explain(err)})
			return
		}
		if raw != nil && !yield(checked(line, raw)) {
			return
		}
	}
}

// explain words an error after which the decoder cannot go on.
func (d *document) explain(err error) error {
	switch {
	case errors.Is(err, ErrRead):
		return err
	case errors.Is(err, errTooLong):
		return fmt.Errorf("%w, and nothing after it was read", err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the file ends in the middle of its JSON: it may have been cut short")
	case bytes.IndexByte(d.unread, 0) >= 0:
		return errEncoding
	}
	return fmt.Errorf("is not valid JSON, and nothing after it was read: %w", err)
}
