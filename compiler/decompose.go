package compiler

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/steward/steward/compiler/requirement"
)

// complexities are the estimates, and capacities how many criteria or tasks each stands for.
var (
	complexities = [...]int{1, 2, 3, 5, 8}
	capacities   = [...]int{1, 3, 6, 12, 24}
)

func estimate(size int) int {
	i, _ := slices.BinarySearch(capacities[:len(capacities)-1], size)
	return complexities[i]
}

// item is a criterion or a task, with the files that it names.
type item struct {
	requirement.Criterion // A task has only its text.
	files                 []string
}

var (
	// routine matches what every node does anyway: to run the checks, and to look at the result.
	routine = regexp.MustCompile(`(?i)^(?:T\d+\W+|[\d.]+ )?(?:run|verify|confirm|checkpoint|final checkpoint|test manually|ensure (?:that )?all tests)\b` +
		`|^(?:all |existing |unit |the |and |tests?|type ?checks?|lint(?:er|ing)?|build|ci|[ /,])+ (?:still )?pass(?:es)?\.?$`)
	documents = regexp.MustCompile(`(?i)^(?:the |update (?:the )?)?(?:documentation|docs|readme|changelog)\b`)
	destroys  = regexp.MustCompile(`(?i)\b(?:drop|truncate)(?:s|ped|d)? (?:the |an? )?(?:\S+ ){0,2}(?:table|column|database|schema)s?\b(?:[^\w-]|$)` +
		`|\b(?:table|column|database)s? (?:is|are|must be|shall be) (?:dropped|truncated)|\b(?:run|apply)s? (?:the |a |all )?(?:\w+ )?migrations?\b`)
)

func (it item) incidental() bool { return len(it.files) == 0 && routine.MatchString(it.Text) }

func (it item) isDocumentation() bool {
	if len(it.files) == 0 {
		return it.ID != "" && documents.MatchString(it.Text)
	}
	return !slices.ContainsFunc(it.files, func(f string) bool { return !proseFile.MatchString(f) }) && (it.ID == "" || documents.MatchString(it.Text))
}

// work is what becomes one implementation node.
type work struct {
	key         string // Its story's or step's id, which the pieces of a split share.
	title       string
	description string
	priority    int
	criteria    []item
	tasks       []item
	related     []item // Criteria of the whole that are nearest to it. They name no files for it.
	files       []string
	commands    []string
	needs       []string // The keys that it depends on.
	after       []*work  // The pieces of the same split that it depends on.
	destructive bool
	unplaced    bool // Nothing says where its files are.
	id          string
}

// parts returns what the work consists of.
func (w *work) parts() []item {
	if len(w.tasks) > 0 {
		return w.tasks
	}
	return w.criteria
}

// breakdown is a requirement in pieces.
type breakdown struct {
	works  []*work
	docs   []item   // For the documentation node.
	checks []string // Tasks that only verify.
}

func (j *job) decompose() breakdown {
	var b breakdown
	items := make([]item, len(j.Requirement.Criteria))
	for i, c := range j.Requirement.Criteria {
		items[i] = item{c, j.mentions(c.Text)}
	}
	var loose []item
	if len(j.Requirement.Steps) > 0 {
		loose = j.fromSteps(&b, items)
	} else {
		loose = j.fromStories(&b, items)
	}
	var pieces []*work
	for _, w := range b.works {
		pieces = append(pieces, j.split(w, &b)...)
	}
	b.works = pieces
	j.distribute(loose, &b)
	return b
}

// fromStories makes a work of each story, or one of all. It returns the criteria that are left.
func (j *job) fromStories(b *breakdown, items []item) (loose []item) {
	r := j.Requirement
	byKey := map[string]*work{}
	for _, s := range r.Stories {
		w := &work{key: s.ID, title: cmp.Or(s.Title, s.ID), description: s.Description, priority: s.Priority, files: j.given(s.Files), needs: s.DependsOn}
		byKey[s.ID], b.works = w, append(b.works, w)
	}
	// Without stories, the first of these kinds that there is makes up the work.
	for _, kind := range []requirement.Kind{requirement.Scenario, requirement.Functional, requirement.EdgeCase, requirement.Outcome} {
		if len(b.works) == 0 && slices.ContainsFunc(items, func(it item) bool { return it.Kind == kind }) {
			w := &work{title: r.Title}
			b.works = append(b.works, w)
			w.criteria, loose = partition(items, func(it item) bool { return it.Kind == kind })
			return loose
		}
	}
	for _, it := range items {
		if w := byKey[it.Story]; w != nil {
			w.criteria = append(w.criteria, it)
		} else {
			loose = append(loose, it)
		}
	}
	return loose
}

// fromSteps makes a work of each step that changes something. It returns the criteria that none cites.
func (j *job) fromSteps(b *breakdown, items []item) (loose []item) {
	cited := map[string]bool{}
	dropped := map[string][]string{} // What each step that is left out depended on.
	for _, s := range j.Requirement.Steps {
		w := &work{key: s.ID, title: s.Title, description: s.Objective, priority: s.Priority, files: j.given(s.Files), commands: s.Commands}
		for _, need := range s.DependsOn {
			if through, ok := dropped[need]; ok {
				w.needs = appendNew(w.needs, through...)
			} else {
				w.needs = appendNew(w.needs, need)
			}
		}
		for _, it := range items {
			if slices.Contains(s.Criteria, it.ID) || slices.Contains(s.Criteria, it.Story) {
				w.criteria, cited[it.ID] = append(w.criteria, it), true
			}
		}
		w.tasks = j.openTasks(s)
		changes := len(s.Commands) > 0 || len(s.Tasks) == 0 || slices.ContainsFunc(w.tasks, func(it item) bool { return !it.incidental() })
		if !changes && !j.omits(StageReview) || len(w.tasks) == 0 && len(s.Tasks) > 0 {
			dropped[s.ID] = w.needs
			for _, it := range w.tasks {
				b.checks = append(b.checks, it.Text)
			}
			continue
		}
		b.works = append(b.works, w)
	}
	_, loose = partition(items, func(it item) bool { return cited[it.ID] })
	return loose
}

func (j *job) openTasks(s requirement.Step) (tasks []item) {
	for _, t := range s.Tasks {
		if t.Done && j.Policy.SkipDone {
			continue
		} else if t.Done {
			j.warn("Some tasks are ticked already, and are planned all the same. Skip the done tasks to leave them out.")
		}
		it := item{Criterion: requirement.Criterion{Text: t.Text}}
		if it.files = j.mentions(t.Text); routine.MatchString(t.Text) && !slices.ContainsFunc(it.files, isCode) {
			it.files = nil
		}
		tasks = append(tasks, it)
	}
	return tasks
}
