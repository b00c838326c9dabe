package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/runes"
	"github.com/steward/steward/permission"
	"github.com/steward/steward/task/internal/skill"
)

const maxSkillDescription = 1024

// findSkill looks in the workspace, nearest the run's directory first, and then in
// the host's folders. It returns the skill's folder too, if that is in the workspace.
func (s *Session) findSkill(ctx context.Context, name string) (found skill.Skill, dir string, err error) {
	cfg := s.svc.cfg
	for _, parent := range s.workspaceDirs() {
		for _, folder := range []string{".agents/skills", ".claude/skills"} {
			dir := path.Join(parent, folder, name)
			found, err := skill.Open(cfg.Workspace, dir)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err != nil {
				return found, "", err
			}
			return found, dir, s.checkNotWithheld(ctx, path.Join(dir, skill.File))
		}
	}

	for _, folder := range cfg.Skills {
		found, err := skill.Open(folder, name)
		if !errors.Is(err, fs.ErrNotExist) {
			return found, "", err
		}
	}
	return found, "", fmt.Errorf("there is no %s/%s in .agents/skills, .claude/skills or the host's folders", name, skill.File)
}

// checkNotWithheld returns an error if a rule keeps a file from the run. Naming a
// skill grants its folder, and like any grant that yields to deny and ask rules.
func (s *Session) checkNotWithheld(ctx context.Context, name string) error {
	caller := s.caller()
	caller.Grants = &permission.Grants{Allow: []string{"read_file"}}
	guard, err := s.svc.cfg.Guard.Open(caller)
	if err != nil {
		return err
	}
	defer guard.Close()

	decision, err := s.checkRead(ctx, guard, name)
	if err == nil && decision.Verdict != permission.Allow {
		return fmt.Errorf("%s may not be read: %s", name, decision.Reason)
	}
	return err
}

// listSkills describes the task's skills for its instructions.
func (s *Session) listSkills(ctx context.Context) (string, error) {
	if len(s.task.Skills) == 0 {
		return "", nil
	}
	lines := []string{"You have these skills. Before you do what one describes, call " + loadSkillTool + " and follow its instructions."}
	for _, name := range s.task.Skills {
		description, err := s.describeSkill(ctx, name)
		if err != nil {
			// Not wrapped: a caller must not take a skill's fault for bad input of its own.
			return "", errors.New("skill " + name + ": " + err.Error())
		}
		lines = append(lines, "- "+name+": "+description)
	}
	return strings.Join(lines, "\n"), nil
}

func (s *Session) describeSkill(ctx context.Context, name string) (string, error) {
	found, _, err := s.findSkill(ctx, name)
	if err != nil {
		return "", err
	}
	description, _, err := parseSkill(found)
	return description, err
}

// parseSkill is as lenient as the hosts for which people write skills. With no
// description, the first paragraph serves.
func parseSkill(found skill.Skill) (description, body string, err error) {
	doc, err := parseLoosely(found.Path, found.Text)
	if err != nil {
		return "", "", err
	}
	body = strings.TrimSpace(doc.Body)
	if body == "" {
		return "", "", errors.New(found.Path + " has no instructions")
	}

	opening, _, _ := strings.Cut(body, "\n\n")
	description = cmp.Or(strings.TrimSpace(looseText(doc.Root().Get("description"))), opening)
	return runes.Line(description, maxSkillDescription), body, nil
}

type skillInput struct {
	Name string `json:"name"`
	File string `json:"file"`
}

func (s *Session) loadSkill(ctx context.Context, in skillInput) (string, error) {
	if !slices.Contains(s.task.Skills, in.Name) {
		return "", fmt.Errorf("there is no skill %.80q: use %s", in.Name, strings.Join(s.task.Skills, " or "))
	}
	found, dir, err := s.findSkill(ctx, in.Name)
	if err != nil {
		return "", err
	}

	if in.File != "" {
		text, err := found.Read(in.File)
		if err == nil && dir != "" {
			err = s.checkNotWithheld(ctx, path.Join(dir, in.File))
		}
		if err != nil {
			return "", err
		}
		return text, nil
	}

	_, text, err := parseSkill(found)
	if err != nil {
		return "", err
	}
	if others := found.Others(); len(others) > 0 {
		text += "\n\n[The skill's other files, which this tool also loads: " + strings.Join(others, ", ") + ".]"
	}
	if dir != "" {
		text += fmt.Sprintf("\n[The skill's folder is %q.]", filepath.Join(s.svc.cfg.Guard.Dir(), filepath.FromSlash(dir)))
	}
	return text, nil
}
