package testfile

import "slices"

// File is a file before and after a change. A side is empty if it has no such file.
type File struct{ Path, Before, After string }

// Ref names a test in a file.
type Ref struct{ Path, Name string }

// Difference is what a change did to the tests in some files.
type Difference struct {
	Written  []Ref // New or edited, and not skipping more than before.
	Renamed  []Ref // By their old names. Their bodies are the same.
	Removed  []Ref
	Skipped  []Ref // Those with no name stand for many tests in their file.
	Weakened []Ref // They have fewer assertions or cases.
}

type placed struct {
	Test
	path string
}

func (p placed) ref() Ref { return Ref{p.path, p.Name} }

// Compare pairs the tests on both sides of a change, which may have moved between files.
func Compare(files []File) (d Difference) {
	var before, after []placed
	for _, f := range files {
		for _, t := range Parse(f.Before) {
			before = append(before, placed{t, f.Path})
		}
		for _, t := range Parse(f.After) {
			after = append(after, placed{t, f.Path})
		}
		existed := f.Before != ""
		if existed && len(skipsMany.FindAllString(f.After, -1)) > len(skipsMany.FindAllString(f.Before, -1)) {
			d.Skipped = append(d.Skipped, Ref{Path: f.Path})
		}
	}

	// The surest pairs are taken first, since names repeat.
	for _, same := range []func(a, b placed) bool{
		func(a, b placed) bool { return a.Name == b.Name && a.Body == b.Body },
		func(a, b placed) bool { return a.Name == b.Name && a.path == b.path },
		func(a, b placed) bool { return a.Name == b.Name },
		func(a, b placed) bool { return a.Body == b.Body },
	} {
		before = slices.DeleteFunc(before, func(old placed) bool {
			i := slices.IndexFunc(after, func(now placed) bool { return same(old, now) })
			if i >= 0 {
				d.pair(old, after[i])
				after = slices.Delete(after, i, i+1)
			}
			return i >= 0
		})
	}

	for _, old := range before {
		d.Removed = append(d.Removed, old.ref())
	}
	for _, now := range after {
		d.Written = append(d.Written, now.ref())
	}
	return d
}

func (d *Difference) pair(old, now placed) {
	switch {
	case old.Name != now.Name:
		d.Renamed = append(d.Renamed, old.ref())
	case old.Body == now.Body:
	case now.Skips > old.Skips:
		d.Skipped = append(d.Skipped, old.ref())
	case now.Strength < old.Strength:
		d.Weakened = append(d.Weakened, old.ref())
		d.Written = append(d.Written, now.ref())
	default:
		d.Written = append(d.Written, now.ref())
	}
}
