package river_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steward/steward/adapter/river"
	"github.com/steward/steward/internal/fixture/pgtest"
	"github.com/steward/steward/scheduler"
)

func TestStewardsSchemaMayHaveAnyName(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	admin, unique := openDB(t, url).Pool(), strings.ToLower(rand.Text())
	server, _, _ := strings.Cut(url, "search_path=")
	for _, name := range []string{"my-" + unique, "long_" + unique + unique} {
		_, err := admin.Exec(t.Context(), `CREATE SCHEMA "`+name+`"`)
		require.NoError(t, err)
		s := join(t, server+"search_path="+name).scheduler(t, "job", func(scheduler.Attempt) error { return nil })
		stop := background(t, s.Run)
		assert.Equal(t, scheduler.Completed, await(t, s, fire(t, s, "job", 1)[0]).Status)
		stop()
	}
}

func TestOpenRefuses(t *testing.T) {
	t.Parallel()
	pool, schema := openDB(t, pgtest.URL(t)).Pool(), "river_"+strings.ToLower(rand.Text())
	_, err := river.Open(t.Context(), river.Config{Pool: pool, Schema: schema + "-"})
	require.ErrorContains(t, err, "letters, numbers, and underscores")
	var made bool
	require.NoError(t, pool.QueryRow(t.Context(), "SELECT EXISTS (SELECT 1 FROM pg_namespace WHERE nspname = $1)", schema+"-").Scan(&made))
	assert.False(t, made)

	_, err = river.Open(t.Context(), river.Config{Pool: pool, Schema: schema})
	require.NoError(t, err)
	_, err = pool.Exec(t.Context(), "INSERT INTO "+schema+".river_migration (line, version) VALUES ('main', 999)")
	require.NoError(t, err)
	_, err = river.Open(t.Context(), river.Config{Pool: pool, Schema: schema})
	assert.ErrorContains(t, err, "its version is 999")
}
