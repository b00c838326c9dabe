package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// asText reads a file as UTF-8 with no byte order mark.
func asText(f io.Reader) io.Reader {
	return transform.NewReader(f, unicode.BOMOverride(transform.Nop))
}

// readLines returns count lines from the given one, or with no count all that fit.
func (w *Workspace) readLines(ctx context.Context, rel string, first, count int) (string, error) {
	f, info, err := w.openRegular(rel)
	if err != nil {
		return "", err
	}
	defer f.Close()

	r := bufio.NewReaderSize(asText(f), 64<<10)
	skipped, err := skipLines(ctx, r, first-1)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(w.maxOutput)+1))
	if err != nil {
		return "", err
	}
	if len(data) == 0 && first > 1 {
		return "", fmt.Errorf("has only %d lines, so line %d is past its end", skipped, first)
	}

	text, note := takeLines(string(data), w.maxOutput, first, count)
	if strings.ContainsRune(text, 0) {
		return "", errBinary(info.Size())
	}
	return validText(text) + note, nil
}

// skipLines reads past n lines, and returns how many there were.
func skipLines(ctx context.Context, r *bufio.Reader, n int) (skipped int, _ error) {
	begun := false // Whether part of a line has been read.
	for skipped < n {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		part, err := r.ReadSlice('\n')
		begun = begun || len(part) > 0
		switch {
		case err == nil:
			skipped++
			begun = false
		case errors.Is(err, io.EOF) && begun:
			return skipped + 1, nil
		case errors.Is(err, io.EOF):
			return skipped, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return 0, err
		}
	}
	return skipped, nil
}

// takeLines returns the whole lines that are wanted and fit the limit, and a note if some did not fit.
func takeLines(text string, limit, first, count int) (taken, note string) {
	end, n := 0, 0
	for line := range strings.Lines(text) {
		if count > 0 && n == count {
			break
		}
		if end+len(line) <= limit {
			end += len(line)
			n++
			continue
		}
		if n == 0 {
			return string(wholeRunes([]byte(text[:limit]))),
				fmt.Sprintf("\n[Cut off: line %d is longer than %d bytes. Read it by offset, or go on with line %d.]", first, limit, first+1)
		}
		return text[:end], fmt.Sprintf("[Cut off. Go on with line %d.]", first+n)
	}
	return text[:end], ""
}
