// Package file keeps Steward's records in plain files.
package file
