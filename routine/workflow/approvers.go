package workflow

import (
	"slices"
	"strings"

	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/internal/yamldoc"
)

// approver is a role or a person that may answer an approval step.
type approver struct{ role, user string }

func readApprovers(v yamldoc.Value) (approvers []approver) {
	for _, item := range v.List() {
		if !isObject(item) {
			continue
		}
		item.Only("role", "userId")
		a := approver{role: sized(item.Get("role"), 200), user: sized(item.Get("userId"), 200)}
		if item.Get("role").Exists() == item.Get("userId").Exists() {
			item.Problem("must have either role or userId")
		}
		approvers = append(approvers, a)
	}
	return approvers
}

// refuseStrayApprovers keeps a limit on who may answer from passing as an unknown key, which only warns.
func refuseStrayApprovers(step yamldoc.Value, kind string) {
	for key, member := range step.Members() {
		if key == "approvers" && kind != "approval" {
			member.Problem("cannot be enforced here: only an approval step has approvers")
		} else if hint := suggest.Hint(key, []string{"approval", "approvers"}); key != "approval" && strings.Contains(hint, "approvers") {
			member.Problem("is not a known key%s", hint)
		}
	}
}

// whoMayAnswer returns the names behind a step's approvers, or else a role that nobody here has.
func (e *Engine) whoMayAnswer(s *step) (names []string, vacant string) {
	for _, a := range s.approvers {
		switch members := e.cfg.Roles[a.role]; {
		case a.user != "":
			names = append(names, a.user)
		case len(members) == 0:
			return nil, a.role
		default:
			names = append(names, members...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), ""
}

// checkApprovers refuses an entry that drops or changes the approvers that its manifest shows.
func checkApprovers(manifest, entry *Workflow) error {
	for _, shown := range manifest.all {
		kept := func(s *step) bool { return s.id == shown.id && slices.Equal(s.approvers, shown.approvers) }
		if len(shown.approvers) > 0 && !slices.ContainsFunc(entry.all, kept) {
			return manifest.entryProblem("lacks the approvers that the manifest gives step %q", shown.id)
		}
	}
	return nil
}
