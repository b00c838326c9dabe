package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/steward/steward/port/invalid"
)

const (
	maxEditedBytes = 16 << 20
	byteOrderMark  = "\uFEFF"
)

type editInput struct {
	Path string `json:"path" jsonschema:"The file, relative to the working directory."`
	Old  string `json:"old" jsonschema:"The text to replace, exactly as it stands, with enough round it to occur only once."`
	New  string `json:"new" jsonschema:"What takes its place."`
	All  bool   `json:"all,omitempty" jsonschema:"Replace every occurrence."`
}

func (w *Workspace) editFile(ctx context.Context, in editInput) (string, error) {
	// A model that has read the top of a file may repeat its mark, or may not.
	in.Old = plainLines(strings.TrimPrefix(in.Old, byteOrderMark))
	in.New = plainLines(strings.TrimPrefix(in.New, byteOrderMark))
	if in.Old == "" {
		return "", invalid.Field("old", "is empty: write_file creates a file")
	}
	if in.Old == in.New {
		return "", invalid.Field("new", `is the same as "old"`)
	}
	rel, err := w.locate(ctx, in.Path)
	if err != nil {
		return "", err
	}

	// Two edits of one file at once would otherwise lose one.
	w.writing.Lock()
	defer w.writing.Unlock()

	count, err := w.edit(rel, in)
	if err != nil {
		return "", pathError(in.Path, err)
	}
	if count == 1 {
		return fmt.Sprintf("Replaced 1 occurrence in %s.", in.Path), nil
	}
	return fmt.Sprintf("Replaced %d occurrences in %s.", count, in.Path), nil
}

func (w *Workspace) edit(rel string, in editInput) (count int, err error) {
	text, enc, err := w.readEditable(rel)
	if err != nil {
		return 0, err
	}

	plain := plainLines(text)
	starts, err := occurrences(plain, in)
	if err != nil {
		return 0, err
	}
	if len(text)+len(starts)*(len(in.New)-len(in.Old)) > maxEditedBytes {
		return 0, fmt.Errorf("would grow past the limit of %d MiB for an edit", maxEditedBytes>>20)
	}

	encoded, err := enc.NewEncoder().String(splice(text, starts, len(in.Old), in.New))
	if err != nil {
		return 0, err
	}
	return len(starts), w.replace(rel, encoded)
}

// readEditable returns a file's text, with any byte order mark, and the encoding
// that gives the same bytes back. Bytes that are not UTF-8 are left as they are.
func (w *Workspace) readEditable(rel string) (string, encoding.Encoding, error) {
	f, _, err := w.openRegular(rel)
	if err != nil {
		return "", nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxEditedBytes+1))
	if err != nil {
		return "", nil, err
	}
	if len(data) > maxEditedBytes {
		return "", nil, fmt.Errorf("is larger than the limit of %d MiB for an edit", maxEditedBytes>>20)
	}

	enc := encoding.Nop
	if order, wide := byteOrder(string(data[:min(2, len(data))])); wide {
		enc = unicode.UTF16(order, unicode.IgnoreBOM)
	}
	text, err := enc.NewDecoder().String(string(data))
	if err != nil {
		return "", nil, err
	}
	again, err := enc.NewEncoder().String(text)
	if err != nil || again != string(data) || strings.ContainsRune(text, 0) {
		return "", nil, errBinary(int64(len(data)))
	}
	return text, enc, nil
}

func plainLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// occurrences returns where the text to be replaced starts.
func occurrences(text string, in editInput) ([]int, error) {
	first := strings.Index(text, in.Old)
	if first < 0 {
		return nil, notFound(text, in.Old)
	}

	if !in.All {
		// One that overlaps the first is just as ambiguous.
		gap := strings.Index(text[first+1:], in.Old)
		if gap >= 0 {
			return nil, fmt.Errorf(`"old" occurs %d times, first at lines %d and %d: give more of the text round it, or set "all"`,
				max(2, strings.Count(text, in.Old)), lineAt(text, first), lineAt(text, first+1+gap))
		}
		return []int{first}, nil
	}

	var starts []int
	for at := first; ; {
		gap := strings.Index(text[at:], in.Old)
		if gap < 0 {
			return starts, nil
		}
		starts = append(starts, at+gap)
		at += gap + len(in.Old)
	}
}

func notFound(text, old string) error {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	if strings.Contains(squeeze(text), squeeze(old)) {
		return errors.New(`"old" does not occur, except with other spaces, tabs or line breaks: copy it exactly from read_file`)
	}
	return errors.New(`"old" does not occur: read the file again, and copy the text exactly`)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// splice puts replacement at each start. The starts and the size count a CRLF as
// one byte. New lines end as the line does in which they are put.
func splice(text string, starts []int, size int, replacement string) string {
	var (
		crlfs  []int // Where each stands once they are all plain.
		breaks []int // Where every "\n" stands in text.
	)
	for i := range len(text) {
		if text[i] != '\n' {
			continue
		}
		breaks = append(breaks, i)
		if i > 0 && text[i-1] == '\r' {
			crlfs = append(crlfs, i-1-len(crlfs))
		}
	}
	inText := func(plain int) int {
		before, _ := slices.BinarySearch(crlfs, plain)
		return plain + before
	}
	endsInCRLF := func(offset int) bool {
		if len(breaks) == 0 {
			return false
		}
		next, _ := slices.BinarySearch(breaks, offset)
		end := breaks[min(next, len(breaks)-1)]
		return end > 0 && text[end-1] == '\r'
	}

	withCRLF := strings.ReplaceAll(replacement, "\n", "\r\n")
	var out strings.Builder
	done := 0
	for _, start := range starts {
		from := inText(start)
		out.WriteString(text[done:from])
		if endsInCRLF(from) {
			out.WriteString(withCRLF)
		} else {
			out.WriteString(replacement)
		}
		done = inText(start + size)
	}
	out.WriteString(text[done:])
	return out.String()
}
