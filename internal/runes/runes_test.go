package runes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steward/steward/internal/runes"
)

func TestCutsFallBetweenCharacters(t *testing.T) {
	const s = "a配 🙂"
	for n, want := range []string{"", "a", "a", "a", "a配", "a配 ", "a配 ", "a配 ", "a配 "} {
		assert.Equal(t, want, runes.Head(s, n))
		assert.Equal(t, want+"…", runes.Clip(s, n))
	}
	assert.Equal(t, "a\x80\x80\x80\x80", runes.Head("a\x80\x80\x80\x80\x80", 5))
	assert.Equal(t, s, runes.Head(s, len(s)))
	assert.Equal(t, s, runes.Clip(s, len(s)))
	for i, want := range []string{"…", "a…", "a配…", s, s} {
		assert.Equal(t, want, runes.Shorten(s, i+1))
	}
	assert.Equal(t, "a b…", runes.Line(" a\r\n\tb  cd", 5))
}
