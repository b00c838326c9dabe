package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/jsontree"
	"github.com/steward/steward/internal/suggest"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/store"
)

const (
	keyHeader = "Idempotency-Key"
	maxKey    = 200
	maxLimit  = 1000
)

// operation is one method on one path of the API. A test holds openapi.json to these.
type operation struct {
	pattern, summary string
	query            []string // Any other parameter is refused.
	keyed            bool     // Whether it honours an idempotency key.
	status           int
	in, out          reflect.Type
	serve            func(w http.ResponseWriter, r *http.Request) (any, error) // A nil result has been written already.
}

// none stands for the absence of a body.
type none struct{}

// op makes an operation of a function from a request's body to a response's.
func op[In, Out any](pattern, summary string, status int, f func(*http.Request, In) (Out, error), query ...string) operation {
	o := operation{pattern: pattern, summary: summary, query: query, status: status, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out]()}
	o.serve = func(_ http.ResponseWriter, r *http.Request) (any, error) {
		var in In
		if err := decode(r.Body, &in); err != nil {
			return nil, err
		}
		return f(r, in)
	}
	return o
}

func (o operation) withKey() operation {
	o.keyed = true
	return o
}

func (h *Handler) serveOperation(o operation) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := o.check(r); err != nil {
			h.fail(w, r, err)
			return
		}
		switch out, err := o.serve(w, r); {
		case err != nil:
			h.fail(w, r, err)
		case o.status == http.StatusNoContent:
			w.WriteHeader(o.status)
		case out != nil:
			h.writeJSON(w, r, o.status, out)
		}
	}
}

func (o operation) check(r *http.Request) error {
	var problems invalid.Error
	query, err := url.ParseQuery(r.URL.RawQuery)
	problems.Merge("query", err)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(o.query, name) {
			problems.Add(name, "is not a parameter of this operation%s", suggest.Hint(name, o.query))
		} else if len(query[name]) > 1 {
			problems.Add(name, "is given twice")
		}
	}
	if len(r.Header.Get(keyHeader)) > maxKey {
		problems.Add(keyHeader, "is longer than the limit of %d bytes", maxKey)
	}
	return problems.Err()
}

// decode reads a body strictly. An empty one counts as an empty object.
func decode[T any](body io.Reader, into *T) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return badBody(err)
	}
	data = jsontree.OrEmpty(bytes.TrimPrefix(data, []byte("\ufeff"))) // Some editors start a file with that mark.
	if root, err := jsontree.Parse(data); err != nil {
		return invalid.Field("body", "%v", err)
	} else if root.Kind != jsontree.Object {
		return invalid.Field("body", "must be a JSON object")
	}
	if err := checkMembers(reflect.TypeFor[T](), data); err != nil {
		return err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if err = dec.Decode(into); err == nil {
		return nil
	} else if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid.Field(keyPath(e.Field), "%v", plainly(e))
	} else if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return invalid.Field(strings.Trim(name, `"`), "is not a known field")
	}
	return badBody(err)
}

// plainly keeps the names of Go types out of a decoder's error.
func plainly(err error) error {
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("cannot be a JSON %s", e.Value)
	}
	return err
}

// keyPath drops the embedded structs from a decoder's path. Only their names have capitals.
func keyPath(path string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(path, "."), func(s string) bool { return s != strings.ToLower(s) }), ".")
}

// checkMembers covers what the decoder lets pass: a key in another case, which
// would override the right one, and the unknown keys of a field that decodes
// itself, such as a schedule's "when". It also names such a field's faults.
func checkMembers(t reflect.Type, data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return badBody(err)
	}
	var problems invalid.Error
	names := jsonNames(t)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if !slices.Contains(names, key) {
			problems.Add(key, "is not a known field%s", suggest.Hint(key, names))
		}
	}
	for _, f := range reflect.VisibleFields(t) {
		name := jsonName(f)
		value, decodesItself := reflect.TypeAssert[json.Unmarshaler](reflect.New(f.Type))
		if !decodesItself || f.Type.Kind() != reflect.Struct || members[name] == nil {
			continue
		}
		var inner map[string]json.RawMessage
		if json.Unmarshal(members[name], &inner) != nil {
			problems.Merge(name, plainly(value.UnmarshalJSON(members[name])))
		}
		known := jsonNames(f.Type)
		for _, key := range slices.Sorted(maps.Keys(inner)) {
			if !slices.Contains(known, key) {
				problems.Add(name+"."+key, "is not a known field%s", suggest.Hint(key, known))
			} else {
				problems.Merge(name+"."+key, plainly(value.UnmarshalJSON(fmt.Appendf(nil, "{%q:%s}", key, inner[key]))))
			}
		}
	}
	return problems.Err()
}

func jsonNames(t reflect.Type) (names []string) {
	for _, f := range reflect.VisibleFields(t) {
		if f.IsExported() && !f.Anonymous {
			names = append(names, jsonName(f))
		}
	}
	return names
}

// jsonName is a field's key. A duration that its struct writes by hand has its name in lower case.
func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return cmp.Or(strings.TrimPrefix(name, "-"), strings.ToLower(f.Name))
}

func (h *Handler) writeJSON(w http.ResponseWriter, r *http.Request, status int, v any) {
	data, err := json.Marshal(v)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	write(w, status, "application/json", append(data, '\n'))
}

func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	extendWrite(w)
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // The client has gone, and there is nobody else to tell.
}

// params reads a query, and collects what is wrong with it.
type params struct {
	url.Values
	problems invalid.Error
}

func paramsOf(r *http.Request) *params { return &params{Values: r.URL.Query()} }

func (p *params) paging() store.Paging {
	paging := store.Paging{Cursor: p.Get("cursor")}
	if text := p.Get("limit"); text != "" {
		var err error
		if paging.Limit, err = strconv.Atoi(text); err != nil || paging.Limit < 1 || paging.Limit > maxLimit {
			p.problems.Add("limit", "must be a whole number from 1 to %d", maxLimit)
		}
	}
	return paging
}

// status returns the parameter of that name, which is empty or one of the choices.
func status[S ~string](p *params, choices ...S) S {
	s := S(p.Get("status"))
	if s != "" && !slices.Contains(choices, s) {
		p.problems.Add("status", "is %q, and must be one of %q", s, choices)
	}
	return s
}

// list runs a query that was built from p, unless p has problems.
func list[Q, T any](r *http.Request, p *params, f func(context.Context, Q) (store.Page[T], error), q Q) (store.Page[T], error) {
	if err := p.problems.Err(); err != nil {
		return store.Page[T]{}, err
	}
	page, err := f(r.Context(), q)
	page.Items = orEmpty(page.Items)
	return page, err
}

// whole is a listing that has one page.
func whole[T any](items []T, err error) (store.Page[T], error) {
	return store.Page[T]{Items: orEmpty(items)}, err
}

func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
