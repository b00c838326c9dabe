package git

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/id"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/task/ledger"
)

// ScanOptions says where to look for the commits that name ledger entries.
type ScanOptions struct {
	Key      string // The trailer's key, in any letter case; empty means "Steward-Task".
	Revision string // A revision or range, such as "v1.2..main"; empty means all history of HEAD.
}

// Link is a commit that names an entry.
type Link struct {
	Commit  string `json:"commit"`
	EntryID string `json:"entry_id"`
}

// Scanned is what [Repo.LinkCommits] found, oldest commit first.
type Scanned struct {
	Linked  []Link `json:"linked"`  // Those that were not linked before.
	Unknown []Link `json:"unknown"` // Those that name no entry of this ledger.
}

var trailerKey = regexp.MustCompile(`^[A-Za-z0-9-]{1,100}$`)

// LinkCommits links each commit whose message has the line "Steward-Task: <id>"
// to that entry. The line may stand anywhere, as it does after a squash merge.
// It ships nothing, and a repeat changes nothing. An entry that cannot be
// changed gives an error, and holds no other up.
func (r *Repo) LinkCommits(ctx context.Context, l *ledger.Ledger, opts ScanOptions) (Scanned, error) {
	links, err := r.trailers(ctx, cmp.Or(opts.Key, "Steward-Task"), opts.Revision)
	if err != nil {
		return Scanned{}, err
	}
	found := Scanned{Linked: []Link{}, Unknown: []Link{}}
	var errs []error
	for _, link := range links {
		e, err := l.Get(ctx, link.EntryID)
		switch {
		case id.Check(link.EntryID) != nil || errors.Is(err, store.ErrNotFound):
			found.Unknown = append(found.Unknown, link)
		case err != nil:
			errs = append(errs, err)
		case !slices.Contains(e.Commits, link.Commit):
			if _, err := l.LinkCommit(ctx, link.EntryID, link.Commit); err != nil {
				errs = append(errs, err)
			} else {
				found.Linked = append(found.Linked, link)
			}
		}
	}
	return found, cmp.Or(context.Cause(ctx), errors.Join(errs...))
}

func (r *Repo) trailers(ctx context.Context, key, revision string) (links []Link, _ error) {
	if !trailerKey.MatchString(key) {
		return nil, invalid.Field("key", `%q is not a trailer's key: use letters, digits and "-"`, key)
	}
	if revision == "" {
		if born, err := holds(ctx, r.dir, "rev-parse", "--quiet", "--verify", "HEAD"); !born {
			return nil, err
		}
	}
	out, err := run(ctx, r.dir, "log", "-z", "--reverse", "--format=%H%n%B", "--encoding=UTF-8", "--regexp-ignore-case", "--fixed-strings",
		"--grep="+key+":", "--end-of-options", cmp.Or(revision, "HEAD"), "--")
	for commit := range strings.SplitSeq(out, "\x00") {
		hash, message, _ := strings.Cut(commit, "\n")
		for line := range strings.Lines(message) {
			if name, ids, _ := strings.Cut(strings.TrimSpace(line), ":"); strings.EqualFold(name, key) {
				for entryID := range strings.FieldsSeq(strings.ReplaceAll(ids, ",", " ")) {
					links = append(links, Link{hash, entryID})
				}
			}
		}
	}
	return links, err
}
