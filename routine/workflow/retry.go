package workflow

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/internal/durable/call"
	"github.com/steward/steward/internal/jsonx"
)

// earlierRun returns the run of the latest earlier attempt, if c asks for the same work.
func (e *Engine) earlierRun(ctx context.Context, keys []string, c Change) (id string, _ error) {
	for _, key := range keys {
		page, err := e.cfg.Stores.Runs.List(ctx, RunQuery{Key: key})
		if err != nil {
			return "", err
		}
		if len(page.Items) == 0 {
			continue
		}
		earlier := page.Items[0]
		definition, err := e.cfg.Stores.Journal.Definition(ctx, earlier.ID)
		if err != nil || !jsonx.Equal(definition, c.Definition) || !jsonx.Equal(earlier.Inputs, c.Run.Inputs) {
			return "", err
		}
		return earlier.ID, nil
	}
	return "", nil
}

// carryOver puts in the journal what an earlier attempt's run has done, so that
// this one goes on from there. A repeat after a crash adds only what is missing.
func (x *execution) carryOver(ctx context.Context) error {
	if x.run.Checkpoint.Earlier == "" {
		return nil
	}
	steps, err := x.storedSteps(context.WithoutCancel(ctx), x.run.Checkpoint.Earlier)
	if err != nil {
		return durable.StoreFailed(err)
	}

	// Whatever followed the last effect only read or computed, and is worth doing afresh.
	done := standing(steps)
	for len(done) > 0 {
		last := done[len(done)-1]
		spec, err := call.Spec(ctx, x.session, last.Tool)
		if err != nil {
			return err
		}
		if last.Kind == "agent" || last.Tool != "" && !spec.ReadOnly {
			break
		}
		done = done[:len(done)-1]
	}

	for _, s := range done {
		if _, has := x.journal.get(s.Key); has {
			continue
		}
		if err := x.record(ctx, &s); err != nil {
			return err
		}
	}
	return nil
}

var attemptMark = regexp.MustCompile(`~\d+`)

// standing returns the completed steps of a run, as first attempts, up to the first
// that was compensated. What came after that one may rest on what was undone.
func standing(steps []Step) (done []Step) {
	undone := map[string]bool{}
	for _, s := range steps {
		if key, _, is := strings.Cut(s.Key, "!"); is {
			undone[attemptMark.ReplaceAllString(key, "")] = true
		}
	}
	slices.SortFunc(steps, func(a, b Step) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, s := range steps {
		if s.Status != Completed || strings.Contains(s.Key, "!") || strings.Contains(s.Key, "finally:") {
			continue
		}
		s.Key, s.Signal = attemptMark.ReplaceAllString(s.Key, ""), 0
		if undone[s.Key] {
			// The steps inside it were undone with it.
			inside := func(d Step) bool { return strings.HasPrefix(d.Key, s.Key+"/") || strings.HasPrefix(d.Key, s.Key+"[") }
			return slices.DeleteFunc(done, inside)
		}
		done = append(done, s)
	}
	return done
}
