// Package river delivers fires as jobs of River, the PostgreSQL job queue, so
// that River spreads them over a cluster and shows them beside a host's own jobs.
//
// The stored fire is the outbox. Each time it becomes ready it gets one unique
// job, whose worker claims the fire's lease and lasts as long as the attempt. A
// job that comes twice finds nothing to claim. The fires of a large backlog
// share jobs, up to eight in each. When a process dies its leases
// lapse, and River takes those fires to another process as new jobs. Catch-up,
// overlap and the count of attempts stay with the scheduler.
//
// [Open] runs River by itself. [Attach] adds the worker to a host's own client.
// Either gives the Courier of steward.Config or scheduler.Config.
package river

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/steward/steward/internal/durable"
	"github.com/steward/steward/port/invalid"
	"github.com/steward/steward/port/work"
)

// Config configures a [Courier] that runs River by itself.
type Config struct {
	Pool *pgxpool.Pool // Required. The DB of storage/postgres has one.
	// Schema holds River's tables, and is made if need be. No other River client
	// may use it. Empty means the first schema of the search path followed by
	// "_river", or steward_river if that is public.
	Schema string
	Logger *slog.Logger // Nil means silence.
}

// Courier is a [work.Courier]. Several schedulers in one process may share it,
// as long as no two handle the same job kind.
type Courier struct {
	worker *worker
	// serve works the queues until ctx ends, and waits for their jobs.
	serve func(ctx context.Context, queues map[string]river.QueueConfig) error
}

var _ work.Courier = (*Courier)(nil)

// fetchCooldown is short since a fetch follows a notice or the end of a job, never a timer alone.
const fetchCooldown = time.Millisecond

// Open brings River's tables up to date, and returns a courier that runs a River
// client for as long as each scheduler runs. Processes may call it together.
func Open(ctx context.Context, cfg Config) (*Courier, error) {
	if cfg.Pool == nil {
		return nil, invalid.Field("Pool", "is required")
	}
	driver, log := riverpgxv5.New(cfg.Pool), durable.OrSilent(cfg.Logger)
	schema, err := migrate(ctx, cfg.Pool, cfg.Schema, log)
	if err != nil {
		return nil, fmt.Errorf("prepare River's schema %s: %w", schema, err)
	}
	sender, err := river.NewClient(driver, &river.Config{Schema: schema, Logger: log, FetchCooldown: fetchCooldown})
	if err != nil {
		return nil, fmt.Errorf("configure River: %w", err)
	}
	c := &Courier{worker: &worker{inserter: sender}}
	c.serve = func(ctx context.Context, queues map[string]river.QueueConfig) error {
		workers := river.NewWorkers()
		river.AddWorker(workers, c.worker)
		client, err := river.NewClient(driver, &river.Config{
			Schema: schema, Logger: log, Workers: workers, Queues: queues, FetchCooldown: fetchCooldown,
			CompletedJobRetentionPeriod: time.Hour, // The fire is the record.
		})
		if err != nil {
			return err
		}
		// River takes the end of its context as the order to cancel its jobs, but draining them is the scheduler's part.
		if err := client.Start(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		<-ctx.Done()
		return client.Stop(context.WithoutCancel(ctx))
	}
	return c, nil
}

// migrate returns the name of the schema that it has brought up to date.
func migrate(ctx context.Context, pool *pgxpool.Pool, schema string, log *slog.Logger) (string, error) {
	// River's migrations commit one by one, so the lock that makes other processes
	// wait belongs to a connection, which is closed to release it.
	pooled, err := pool.Acquire(ctx)
	if err != nil {
		return schema, err
	}
	conn := pooled.Hijack()
	defer conn.Close(context.WithoutCancel(ctx))
	var current string
	if err := conn.QueryRow(ctx, "SELECT current_schema(), pg_advisory_lock(1400141668, hashtext('river'))").Scan(&current, nil); err != nil {
		return schema, err
	}
	if current == "public" {
		current = "steward"
	}
	schema = cmp.Or(schema, current+"_river")

	var exists bool // Asked first, since a user who may not create schemas fails even IF NOT EXISTS.
	if err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT 1 FROM pg_namespace WHERE nspname = $1)", schema).Scan(&exists); err != nil {
		return schema, err
	} else if !exists {
		if _, err := conn.Exec(ctx, "CREATE SCHEMA "+pgx.Identifier{schema}.Sanitize()); err != nil {
			return schema, fmt.Errorf("%w; have it created for this user", err)
		}
	}
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: schema, Logger: log})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return schema, err
}

// Attach adds Steward's worker to a host's own River client, before the host
// starts it. workers is the bundle in its Config, which must also have a queue.
// The host migrates, starts and stops River as before. Each scheduler adds its
// queues, named steward_*, for as long as it runs; stop it before the client.
func Attach[Tx any](client *river.Client[Tx], workers *river.Workers) (*Courier, error) {
	if client == nil || workers == nil {
		return nil, invalid.Field("", "a River client and its workers are required")
	}
	c := &Courier{worker: &worker{inserter: client}}
	if err := river.AddWorkerSafely(workers, c.worker); err != nil {
		return nil, fmt.Errorf("add the worker to River: %w", err)
	}
	c.serve = func(ctx context.Context, queues map[string]river.QueueConfig) (err error) {
		var added []string
		for name, queue := range queues {
			if err = client.Queues().Add(name, queue); err != nil {
				break
			}
			added = append(added, name)
		}
		if err == nil {
			<-ctx.Done()
		}
		for _, name := range added {
			err = errors.Join(err, client.Queues().Remove(context.WithoutCancel(ctx), name))
		}
		return err
	}
	return c, nil
}

// Receive implements [work.Courier].
func (c *Courier) Receive(ctx context.Context, r work.Receiver) error {
	queues := map[string]river.QueueConfig{}
	for _, kind := range r.Kinds {
		name := queueOf(kind)
		if _, taken := c.worker.receivers.LoadOrStore(name, r); taken {
			return fmt.Errorf("two schedulers that share this courier handle %q: give each its own", kind)
		}
		defer c.worker.receivers.Delete(name)
		queues[name] = river.QueueConfig{MaxWorkers: min(r.Concurrency, river.QueueNumWorkersMax)}
	}
	if err := c.serve(ctx, queues); err != nil {
		return fmt.Errorf("work River's queues: %w", err)
	}
	return nil
}
