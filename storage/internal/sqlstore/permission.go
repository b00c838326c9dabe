package sqlstore

import (
	"cmp"
	"context"

	"github.com/steward/steward/permission"
	"github.com/steward/steward/port/event"
	"github.com/steward/steward/port/store"
)

func (db *DB) permissionStores() permission.Stores {
	return permission.Stores{Approvals: approvals{db}, Decisions: decisions{db}, Rules: savedRules{db}}
}

type approvals struct{ db *DB }

func (s approvals) Create(ctx context.Context, a permission.Approval, events ...event.Event) error {
	return about(s.db.update(ctx, func(c conn) error {
		body, err := encode(a)
		if err = cmp.Or(err, c.fenceIfLeased(a.Lease)); err != nil {
			return err
		}
		n, err := c.count(`INSERT INTO steward_approvals (id, call_key, run_id, scope, status, expires_at, body)
			VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`, a.ID, indexKey(a.Key), a.RunID, a.Scope, a.Status, a.ExpiresAt.UnixMilli(), body)
		if err != nil {
			return err
		} else if n == 0 {
			return store.ErrConflict
		}
		return c.appendEvents(events...)
	}), "approval", a.ID)
}

func (s approvals) Get(ctx context.Context, id string) (permission.Approval, error) {
	a, err := one[permission.Approval](s.db.reader(ctx), "SELECT body FROM steward_approvals WHERE id = ?", id)
	return a, about(err, "approval", id)
}

func (s approvals) List(ctx context.Context, q permission.ApprovalQuery) (store.Page[permission.Approval], error) {
	var w where
	w.equal("run_id", q.RunID)
	w.equal("call_key", indexKey(q.Key))
	w.equal("status", string(q.Status))
	if !q.ExpiresAfter.IsZero() {
		w.add("expires_at > ?", q.ExpiresAfter.UnixMilli())
	}
	return page[permission.Approval](s.db.reader(ctx), "steward_approvals", w, q.Paging)
}

func (s approvals) Change(ctx context.Context, change permission.ApprovalChange) error {
	return about(s.db.update(ctx, func(c conn) error {
		if err := c.fenceIfLeased(change.Lease); err != nil {
			return err
		}
		a, err := one[permission.Approval](c, "SELECT body FROM steward_approvals WHERE id = ? "+c.ForUpdate, change.ID)
		if err != nil {
			return err
		} else if a.Status != change.From {
			return store.ErrConflict
		}
		if a.Status = change.To; change.Answer != nil {
			a.Answer = change.Answer
			if err := c.wake(a.Unit); err != nil {
				return err
			}
		}
		body, err := encode(a)
		if err != nil {
			return err
		}
		if err := c.exec("UPDATE steward_approvals SET status = ?, body = ? WHERE id = ?", a.Status, body, a.ID); err != nil {
			return err
		}
		return c.appendEvents(change.Events...)
	}), "approval", change.ID)
}

func (s approvals) Forget(ctx context.Context, scope string) error {
	return s.db.update(ctx, func(c conn) error { return c.exec("DELETE FROM steward_approvals WHERE scope = ?", scope) })
}

type decisions struct{ db *DB }

func (s decisions) Append(ctx context.Context, r permission.Record) error {
	body, err := encode(r)
	if err != nil {
		return err
	}
	return s.db.update(ctx, func(c conn) error {
		if err := c.fenceIfLeased(r.Lease); err != nil {
			return err
		}
		return c.exec("INSERT INTO steward_decisions (run_id, scope, decided_at, body) VALUES (?, ?, ?, ?)", r.RunID, r.Scope, r.Time.UnixMilli(), body)
	})
}

func (s decisions) List(ctx context.Context, q permission.DecisionQuery) (store.Page[permission.Record], error) {
	var w where
	w.equal("run_id", q.RunID)
	return page[permission.Record](s.db.reader(ctx), "steward_decisions", w, q.Paging)
}

func (s decisions) Prune(ctx context.Context, keep store.Retention) (n int, err error) {
	err = s.db.update(ctx, func(c conn) error {
		n, err = c.count("DELETE FROM steward_decisions WHERE decided_at < ?", keep.Before.UnixMilli())
		return err
	})
	return n, err
}

func (s decisions) Forget(ctx context.Context, scope string) error {
	return s.db.update(ctx, func(c conn) error { return c.exec("DELETE FROM steward_decisions WHERE scope = ?", scope) })
}

type savedRules struct{ db *DB }

const reviseRules = "UPDATE steward_rules_revision SET revision = revision + 1"

func (s savedRules) Add(ctx context.Context, rules ...permission.SavedRule) error {
	values := make([]any, 0, 2*len(rules))
	for _, r := range rules {
		body, err := encode(r)
		if err != nil {
			return about(err, "rule", r.ID)
		}
		values = append(values, r.ID, body)
	}
	return s.db.update(ctx, func(c conn) error {
		if err := c.insert("INSERT INTO steward_rules (id, body)", 2, values, "ON CONFLICT DO NOTHING"); err != nil {
			return err
		}
		return c.exec(reviseRules)
	})
}

func (s savedRules) Delete(ctx context.Context, id string) error {
	return about(s.db.update(ctx, func(c conn) error {
		if n, err := c.count("DELETE FROM steward_rules WHERE id = ?", id); err != nil {
			return err
		} else if n == 0 {
			return store.ErrNotFound
		}
		return c.exec(reviseRules)
	}), "rule", id)
}

func (s savedRules) List(ctx context.Context) ([]permission.SavedRule, error) {
	return many[permission.SavedRule](s.db.reader(ctx), "SELECT body FROM steward_rules ORDER BY seq")
}

func (s savedRules) Revision(ctx context.Context) (revision int64, err error) {
	err = s.db.reader(ctx).get(&revision, "SELECT revision FROM steward_rules_revision")
	return revision, err
}
