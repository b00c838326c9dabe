package memory

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
)

// Export writes all of a scope as lines from which [Service.Import] makes it
// again: the items in the order in which they were added, then the notes.
func (s *Service) Export(ctx context.Context, scope string, w io.Writer) error {
	out := bufio.NewWriter(w)
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	for item, err := range s.all(ctx, Selection{Scope: scope}) {
		if err != nil {
			return err
		}
		if err := enc.Encode(item); err != nil {
			return err
		}
	}

	notes, err := s.allNotes(ctx, scope)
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
