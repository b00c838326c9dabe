package storagetest

import "testing"

// health checks the optional port [storage.Stores.Health].
func health(t *testing.T, open Open) {
	cases(t, open, map[string]func(env){
		"a database that works is present, takes a probe and has a size": func(e env) {
			if e.Health == nil {
				return
			}
			e.NoError(e.Health.Present())
			e.NoError(e.Health.Probe(e.ctx))
			e.NoError(e.Health.Probe(e.ctx))
			size, err := e.Health.Size(e.ctx)
			e.NoError(err)
			e.Positive(size)
		},
	})
}
