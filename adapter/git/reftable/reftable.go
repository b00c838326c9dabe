// Package reftable reads refs that git keeps in its binary format, without
// running git. It is an analyzer.RefTables, which adapter/local supplies by itself.
package reftable

import (
	"io/fs"
	"slices"
	"strings"
)

const maxTables = 100 // Git keeps their number logarithmic.

// Reader reads a git folder's stack of tables. Its zero value works.
type Reader struct{}

// Ref asks the newest table first. One that cannot be read ends the search,
// since an older one would give an older commit.
func (Reader) Ref(read func(file string) ([]byte, error), name string) (value string, found bool, err error) {
	list, err := read("reftable/tables.list")
	if err != nil {
		return "", false, err
	}
	files := strings.Fields(string(list))
	files = files[max(0, len(files)-maxTables):]

	for _, file := range slices.Backward(files) {
		file = "reftable/" + file
		if !fs.ValidPath(file) {
			return "", false, fs.ErrInvalid
		}
		table, err := read(file)
		if err != nil {
			return "", false, err
		}
		value, found, err := find(table, name)
		if err != nil || found {
			return value, found, err
		}
	}
	return "", false, nil
}
