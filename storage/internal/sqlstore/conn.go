package sqlstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/steward/steward/internal/jsonx"
	"github.com/steward/steward/port/store"
	"github.com/steward/steward/storage/internal/cursor"
)

type runner interface {
	sqlx.QueryerContext
	sqlx.ExecerContext
}

// conn runs the statements of one store method.
type conn struct {
	*Dialect
	ctx     context.Context
	runner  runner
	retries bool // Whether it is in no transaction, and tries a query again that lost its connection.
}

// query calls run with a statement and its arguments as the driver takes them.
func (c conn) query(query string, args []any, run func(query string, args []any) error) error {
	query, args = sqlx.Rebind(c.Bind, query), c.bind(args)
	if c.retries {
		return Retry(c.ctx, c.Dialect, func() error { return run(query, args) })
	}
	return run(query, args)
}

func (c conn) exec(query string, args ...any) error {
	_, err := c.runner.ExecContext(c.ctx, sqlx.Rebind(c.Bind, query), c.bind(args)...)
	return err
}

// count is exec that returns how many rows it affected.
func (c conn) count(query string, args ...any) (int, error) {
	res, err := c.runner.ExecContext(c.ctx, sqlx.Rebind(c.Bind, query), c.bind(args)...)
	if err != nil {
		return 0, err
	}
	n, err := res.RowsAffected()
	return int(n), err
}

// get scans one row into a value or a struct with db tags, or returns [store.ErrNotFound].
func (c conn) get(dest any, query string, args ...any) error {
	err := c.query(query, args, func(query string, args []any) error { return sqlx.GetContext(c.ctx, c.runner, dest, query, args...) })
	if restore(dest); errors.Is(err, sql.ErrNoRows) {
		return store.ErrNotFound
	}
	return err
}

// list scans every row into a slice.
func (c conn) list(dest any, query string, args ...any) error {
	defer restore(dest)
	return c.query(query, args, func(query string, args []any) error { return sqlx.SelectContext(c.ctx, c.runner, dest, query, args...) })
}

// each calls scan for every row, for paths where reflection costs too much.
// Outside a transaction it starts over if its connection is lost, so a scan that
// would mind a row coming twice needs [conn.gather].
func (c conn) each(scan func(row) error, query string, args ...any) error {
	return c.gather(func() {}, scan, query, args...)
}

// gather is each that calls reset whenever it starts.
func (c conn) gather(reset func(), scan func(row) error, query string, args ...any) error {
	return c.query(query, args, func(query string, args []any) error {
		reset()
		rows, err := c.runner.QueryContext(c.ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := scan(row{rows}); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// insert adds rows, given as one list of values, in few statements. into is the
// statement up to VALUES, and tail what follows the rows. Batches come in
// powers of two, so that the statements stay few enough to be cached.
func (c conn) insert(into string, columns int, values []any, tail string) error {
	tuple := "(" + strings.Repeat(",?", columns)[1:] + ")"
	for n := 64; len(values) > 0; {
		if n*columns > len(values) {
			n /= 2
			continue
		}
		if err := c.exec(into+" VALUES "+strings.Repeat(","+tuple, n)[1:]+" "+tail, values[:n*columns]...); err != nil {
			return err
		}
		values = values[n*columns:]
	}
	return nil
}

// insertRuns adds a row for each item, in order: its name, then its other
// columns. Items that are alike, and next to each other, share one encoding. A
// long run of them is one statement, and short runs share statements.
func insertRuns[T any](c conn, table string, items []T, name func(T) string, alike func(a, b T) bool, columns func(T) ([]any, error)) error {
	const longRun, mostHeld = 8, 4096
	var held []any // The values of the short runs that are yet to be sent.
	for len(items) > 0 {
		n := 1
		for n < len(items) && alike(items[0], items[n]) {
			n++
		}
		run := items[:n]
		items = items[n:]
		args, err := columns(run[0])
		if err != nil {
			return err
		}
		if n < longRun {
			for _, item := range run {
				held = append(append(held, name(item)), args...)
			}
		}
		if n >= longRun || len(items) == 0 || len(held) >= mostHeld {
			if err := c.insert("INSERT INTO "+table, 1+len(args), held, ""); err != nil {
				return err
			}
			held = held[:0]
		}
		if n < longRun {
			continue
		}
		names := make([]string, n)
		for i, item := range run {
			names[i] = name(item)
		}
		err = c.exec("INSERT INTO "+table+" SELECT value"+strings.Repeat(", ?", len(args))+" FROM ("+c.Strings+") AS names", append(args, stringList(names))...)
		if err != nil {
			return err
		}
	}
	return nil
}

// in returns a condition that column is among a list: [numbers], or what [stringList] gives.
func (c conn) in(column string) string { return column + " " + c.In }

// where collects the conditions of a query.
type where struct {
	conditions []string
	args       []any
}

func (w *where) add(condition string, args ...any) {
	w.conditions, w.args = append(w.conditions, condition), append(w.args, args...)
}

// equal adds a condition unless value is empty.
func (w *where) equal(column, value string) {
	if value != "" {
		w.add(column+" = ?", value)
	}
}

func (w *where) String() string {
	if len(w.conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.conditions, " AND ")
}

func encode[T any](v T) (string, error) {
	body, err := jsonx.Marshal(v)
	return string(body), err
}

func decode[T any](body []byte) (T, error) {
	var v T
	if err := json.Unmarshal(body, &v); err != nil {
		return v, fmt.Errorf("stored record is damaged: %w", err)
	}
	return v, nil
}

// one decodes the body that a query selects, or returns [store.ErrNotFound].
func one[T any](c conn, query string, args ...any) (T, error) {
	var body []byte
	if err := c.get(&body, query, args...); err != nil {
		var zero T
		return zero, err
	}
	return decode[T](body)
}

// many decodes every body that a query selects.
func many[T any](c conn, query string, args ...any) ([]T, error) {
	var items []T
	err := c.gather(func() { items = []T{} }, func(rows row) error {
		var body sql.RawBytes
		if err := rows.Scan(&body); err != nil {
			return err
		}
		item, err := decode[T](body)
		items = append(items, item)
		return err
	}, query, args...)
	return items, err
}

// page lists the bodies of a table that has the columns seq and body, newest first.
func page[T any](c conn, table string, w where, p store.Paging) (store.Page[T], error) {
	return pageOf(c, "SELECT seq, body FROM "+table, w, p, func(rows row) (item T, seq int64, err error) {
		var body sql.RawBytes
		if err = rows.Scan(&seq, &body); err == nil {
			item, err = decode[T](body)
		}
		return item, seq, err
	})
}

// scanner reads a record from a row, with its seq.
type scanner[T any] func(row) (item T, seq int64, err error)

// pageOf is page for records that need more columns. query has no WHERE.
func pageOf[T any](c conn, query string, w where, p store.Paging, scan scanner[T]) (store.Page[T], error) {
	before, err := cursor.Before(p)
	if err != nil {
		return store.Page[T]{}, err
	}
	w.add("seq < ?", before)
	var out store.Page[T]
	var seq int64
	err = c.gather(func() { out = store.Page[T]{Items: []T{}} }, func(rows row) error {
		if len(out.Items) == p.Size() {
			out.Next = cursor.After(seq)
			return nil
		}
		item, at, err := scan(rows)
		out.Items, seq = append(out.Items, item), at
		return err
	}, query+w.String()+" ORDER BY seq DESC LIMIT ?", append(w.args, p.Size()+1)...)
	return out, err
}

// about says which record an error concerns, and passes nil on.
func about(err error, kind, id string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", kind, id, err)
}

// notBefore rounds t up to a millisecond, so that nothing becomes due early.
func notBefore(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }
