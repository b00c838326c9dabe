// Package skill reads Agent Skills: folders whose SKILL.md tells a model how to do one kind of job.
package skill

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/textfile"
)

// File is the name of the file that makes a folder a skill.
const File = "SKILL.md"

const (
	maxFileBytes = 1 << 20
	maxListed    = 100
)

var validName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

// CheckName returns an error if no skill can have the name.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%.80q is not the name of a skill's folder: use up to 64 letters, digits and hyphens", name)
	}
	return nil
}

// Skill is a skill that has been found.
type Skill struct {
	Path string // Of its SKILL.md,
	Text string // and what that holds.

	files fs.FS
	dir   string
}

// Open reads the skill in a folder. The error is [fs.ErrNotExist] if there is none.
func Open(files fs.FS, dir string) (Skill, error) {
	name := path.Join(dir, File)
	text, err := ReadText(files, name)
	if err != nil {
		return Skill{}, err
	}
	return Skill{Path: name, Text: text, files: files, dir: dir}, nil
}

// Others lists the skill's other files, as [Skill.Read] takes them.
func (s Skill) Others() (names []string) {
	_ = fs.WalkDir(s.files, s.dir, func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == s.dir:
			return nil //nolint:nilerr // What cannot be listed cannot be read either.
		case len(names) == maxListed:
			return fs.SkipAll
		case hidden(d.Name()) && d.IsDir():
			return fs.SkipDir
		}

		rel := strings.TrimPrefix(name, s.dir+"/")
		if d.Type().IsRegular() && !hidden(d.Name()) && rel != File {
			names = append(names, rel)
		}
		return nil
	})
	return names
}

func hidden(name string) bool { return strings.HasPrefix(name, ".") }

// Read returns one of the skill's files. Naming a skill grants no more than its
// folder, so a link, which could lead anywhere, is refused, as is a hidden file.
func (s Skill) Read(file string) (string, error) {
	parts := strings.Split(path.Clean(file), "/")
	if !fs.ValidPath(path.Clean(file)) || strings.Contains(file, `\`) || slices.ContainsFunc(parts, hidden) {
		return "", fmt.Errorf("%.200q is not one of the skill's files", file)
	}

	name := s.dir
	for _, part := range parts {
		name = path.Join(name, part)
		info, err := fs.Lstat(s.files, name)
		if err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return "", fmt.Errorf("%.200q is not one of the skill's files", file)
		}
	}
	return ReadText(s.files, name)
}

// ReadText reads a file of instructions, however it was saved.
func ReadText(files fs.FS, name string) (string, error) {
	info, err := fs.Stat(files, name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() { // Opening a pipe would block.
		return "", fmt.Errorf("%s is not a file", name)
	}
	f, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()

	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileBytes {
		return "", errors.New(name + " is larger than the limit of 1 MiB")
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", textfile.In(name, err)
	}
	return text, nil
}
