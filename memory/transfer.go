package memory

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
)

const (
	importItems  = 2048    // In one transaction,
	importBytes  = 4 << 20 // unless they reach this size first.
	maxLineBytes = 8 << 20
	maxProblems  = 20
)

// ImportOptions are the settings of an import.
type ImportOptions struct {
	Name     string         // The file's name, for errors.
	Progress func(Imported) // If set, called after each transaction.
}

// Imported counts the lines of an import.
type Imported struct {
	Added   int `json:"added"`
	Known   int `json:"known"`   // Stored already.
	Clashed int `json:"clashed"` // Not stored, because another item has their id.
	Empty   int `json:"empty"`   // With no text but injected memory.
	Bad     int `json:"bad"`
	// FirstClash is the number of the first line that clashed.
	FirstClash int `json:"first_clash,omitempty"`
}

// Import reads JSON lines, each an [Item] or a [Note], into a scope. It stores
// every good line, and returns an [*invalid.Error] with the numbers of the bad
// ones. Lines whose ids are taken add nothing, so it can be repeated.
//
// Imported turns cost no model calls by themselves: they wait for
// [Service.Reduce], or for their conversation to go on.
func (s *Service) Import(ctx context.Context, scope string, r io.Reader, opts ImportOptions) (Imported, error) {
	if err := checkScope(scope); err != nil {
		return Imported{}, err
	} else if !s.on() {
		return Imported{}, ErrOff
	}
	notes, err := s.cfg.Stores.Notes.List(ctx, NoteQuery{Scope: scope})
	if err != nil {
		return Imported{}, err
	}
	im := importer{Service: s, scope: scope, opts: opts, notes: map[string]bool{}}
	for _, n := range notes {
		im.notes[n.ID] = true
	}

	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	number := 1
	for ; lines.Scan(); number++ {
		// Files that were joined have a byte order mark at each seam.
		if line := bytes.Trim(lines.Bytes(), " \t\r\ufeff"); len(line) > 0 {
			im.refuse(number, im.add(number, line))
		}
		if len(im.batch.Items)+len(im.batch.Notes) == importItems || im.size >= importBytes {
			if err := im.flush(ctx); err != nil {
				return im.total, err
			}
		}
	}
	readErr := lines.Err()
	if errors.Is(readErr, bufio.ErrTooLong) {
		im.refuse(number, fmt.Errorf("is longer than the limit of %d MiB, and nothing after it was read", maxLineBytes>>20))
		readErr = nil
	}
	err = im.flush(ctx)
	if more := im.total.Bad - maxProblems; more > 0 {
		im.bad.Problems = append(im.bad.Problems, invalid.Problem{File: opts.Name, Message: fmt.Sprintf("%d more lines are bad", more)})
	}
	return im.total, errors.Join(readErr, err, im.bad.Err())
}

type importer struct {
	*Service
	scope string
	opts  ImportOptions
	notes map[string]bool // The ids that are taken.

	batch   Batch
	numbers []int // The line of each item in the batch.
	size    int

	total Imported
	bad   invalid.Error
}

func (im *importer) add(number int, line []byte) error {
	item, note, err := parseLine(line)
	if err != nil {
		return err
	}
	if note != nil {
		n, err := note.prepare(im.scope, im.now())
		if err != nil {
			return err
		} else if im.notes[n.ID] {
			im.total.Known++
			return nil
		}
		im.notes[n.ID], im.batch.Notes = true, append(im.batch.Notes, NoteChange{Note: n, Create: true})
		return nil
	}
	if item, err = item.prepare(im.scope, im.now()); err != nil {
		return err
	} else if item.Content == "" {
		im.total.Empty++
		return nil
	}
	im.batch.Items, im.numbers, im.size = append(im.batch.Items, item), append(im.numbers, number), im.size+len(line)
	return nil
}

func (im *importer) refuse(number int, err error) {
	if err == nil {
		return
	}
	if im.total.Bad++; im.total.Bad > maxProblems {
		return
	}
	from := len(im.bad.Problems)
	im.bad.Merge("", err)
	for i := from; i < len(im.bad.Problems); i++ {
		im.bad.Problems[i].File, im.bad.Problems[i].Line = im.opts.Name, number
	}
}

func (im *importer) flush(ctx context.Context) error {
	if len(im.batch.Items)+len(im.batch.Notes) == 0 {
		return nil
	}
	outcomes, err := im.cfg.Stores.Archive.Write(ctx, im.batch)
	if err != nil {
		return fmt.Errorf("import: %w", err)
	}
	im.total.Added += len(im.batch.Notes)
	for i, o := range outcomes {
		switch o {
		case Stored:
			im.total.Added++
		case Known:
			im.total.Known++
		case Clashed:
			if im.total.Clashed++; im.total.Clashed == 1 {
				im.total.FirstClash = im.numbers[i]
			}
		}
	}
	im.batch, im.numbers, im.size = Batch{}, nil, 0
	if im.opts.Progress != nil {
		im.opts.Progress(im.total)
	}
	return nil
}

// Export writes all of a scope as lines that [Service.Import] reads: the items
// in the order in which they were added, then the notes.
func (s *Service) Export(ctx context.Context, scope string, w io.Writer) error {
	out := bufio.NewWriter(w)
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	for item, err := range store.All(ctx, func(ctx context.Context, p store.Paging) (store.Page[Item], error) {
		return s.List(ctx, Query{Selection{Scope: scope}, p})
	}) {
		if err != nil {
			return err
		}
		if err := enc.Encode(item); err != nil {
			return err
		}
	}
	notes, err := s.cfg.Stores.Notes.List(ctx, NoteQuery{Scope: scope})
	if err != nil {
		return err
	}
	for _, n := range notes {
		if err := enc.Encode(n); err != nil {
			return err
		}
	}
	return out.Flush()
}
