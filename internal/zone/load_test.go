package zone

import (
	"archive/zip"
	"go/build"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryZoneLoadsInAnyCase(t *testing.T) {
	zones, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	require.NoError(t, err)
	defer zones.Close()
	require.Greater(t, len(zones.File), 500)

	for _, f := range zones.File {
		for _, typed := range []string{f.Name, strings.ToLower(f.Name), strings.ToUpper(f.Name)} {
			loc, err := Load(typed)
			if slices.Contains(notZones, strings.ToLower(typed)) {
				assert.Error(t, err)
			} else if assert.NoError(t, err) {
				assert.True(t, strings.EqualFold(f.Name, loc.String()), typed)
			}
		}
	}
}

func TestWhatIsNoZone(t *testing.T) {
	for _, name := range []string{"EST", "CET", "pst", "+02:00", "Local", "Mars/Olympus", "../etc/passwd", "a/b/c/d/e/f/g/h/i"} {
		_, err := Load(name)
		assert.ErrorContains(t, err, "is not the name of an IANA zone")
	}
}
