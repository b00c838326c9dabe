package zone

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// notZones can be loaded, and mislead: an abbreviation looks as if it followed
// daylight saving and may not, and the others differ by machine.
var notZones = strings.Fields("est mst hst cet eet met wet local localtime posixrules factory")

// Load returns an IANA zone or link by its name, in any letter case. The empty name is UTC.
func Load(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if !slices.Contains(notZones, strings.ToLower(name)) {
		if loc := find(name); loc != nil {
			return loc, nil
		}
	}
	return nil, fmt.Errorf("%q is not the name of an IANA zone: write UTC, or a name such as America/New_York", name)
}

var (
	word = regexp.MustCompile(`[A-Za-z]+`)
	// innerCapitals are the words of zones' names that no rule spells.
	innerCapitals = strings.Fields("McMurdo DumontDUrville ComodRivadavia BajaNorte BajaSur DeNoronha EasterIsland")
)

// find tries a name's spellings, since Go cannot list the zones.
func find(name string) *time.Location {
	const maxWords = 5
	words := word.FindAllStringIndex(name, maxWords+1)
	if len(words) > maxWords {
		return nil
	}

	var try func(spelt string, rest [][]int) *time.Location
	try = func(spelt string, rest [][]int) *time.Location {
		if len(rest) == 0 {
			loc, _ := time.LoadLocation(spelt) // Nil stands for any error.
			return loc
		}
		start, end := rest[0][0], rest[0][1]
		for _, w := range spellings(spelt[start:end]) {
			if loc := try(spelt[:start]+w+spelt[end:], rest[1:]); loc != nil {
				return loc
			}
		}
		return nil
	}
	return try(name, words)
}

// spellings returns the ways in which zones write a word, the likeliest first.
func spellings(w string) []string {
	if i := slices.IndexFunc(innerCapitals, func(known string) bool { return strings.EqualFold(known, w) }); i >= 0 {
		return innerCapitals[i : i+1]
	}
	lower, upper := strings.ToLower(w), strings.ToUpper(w)
	title := upper[:1] + lower[1:]
	if len(w) > len("CHAT") { // Only short words are all of one case, as in US/Eastern and Isle_of_Man.
		return []string{title}
	}
	return []string{title, upper, lower}
}
