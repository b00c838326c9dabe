// Package analyzer profiles a repository: its languages, frameworks, package
// managers, applications, commands and rules.
//
// It reads an [io/fs.FS] and executes nothing. It follows no link out of the
// root, skips what .gitignore files exclude, and never opens a sensitive file.
// Every path that it takes or gives is relative to the root and has forward
// slashes, with "." for the root itself.
package analyzer
