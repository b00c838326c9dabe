package schema

import "sync"

// The most that a [Cache] holds, in schemas and in bytes of their source.
const (
	maxCached      = 512
	maxCachedBytes = 4 * maxSchemaBytes
)

// Cache remembers compiled schemas. Its zero value is ready to use, and it is
// safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	schemas map[string]*Schema
	bytes   int
}

// Compile is like [Compile], but reuses the result for equal bytes.
func (c *Cache) Compile(raw []byte) (*Schema, error) { return c.compile(raw, Compile) }

// CompileLoosely is the same for [CompileLoosely]. A cache serves one of the two.
func (c *Cache) CompileLoosely(raw []byte) *Schema {
	s, _ := c.compile(raw, func(raw []byte) (*Schema, error) { return CompileLoosely(raw), nil })
	return s
}

func (c *Cache) compile(raw []byte, compile func([]byte) (*Schema, error)) (*Schema, error) {
	c.mu.Lock()
	s := c.schemas[string(raw)]
	c.mu.Unlock()
	if s != nil {
		return s, nil
	}
	s, err := compile(raw)
	if err != nil {
		return nil, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if first := c.schemas[string(raw)]; first != nil {
		return first, nil
	}
	// Evicting at random, unlike by age, still gives hits when callers cycle
	// through a few more schemas than fit.
	for key := range c.schemas {
		if len(c.schemas) < maxCached && c.bytes+len(raw) <= maxCachedBytes {
			break
		}
		delete(c.schemas, key)
		c.bytes -= len(key)
	}
	if c.schemas == nil {
		c.schemas = map[string]*Schema{}
	}
	c.schemas[string(raw)] = s
	c.bytes += len(raw)
	return s, nil
}
