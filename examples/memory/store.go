package main

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/steward/steward/memory"
	"github.com/steward/steward/storage/inmem"
	"github.com/steward/steward/storage/sqlite"
)

// openSQLite commits every change, and needs cgo.
func openSQLite(ctx context.Context, path string, cfg memory.Config) (_ *memory.Service, done func() error, _ error) {
	db, err := sqlite.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	cfg.Stores = db.Stores().Memory
	mem, err := memory.New(cfg)
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	return mem, db.Close, nil
}

// openLines needs no cgo. It reads the file now and writes it when done, so a
// process that is killed loses what it has learned since its start.
func openLines(ctx context.Context, path string, cfg memory.Config) (_ *memory.Service, done func() error, _ error) {
	cfg.Stores = inmem.New().Memory
	mem, err := memory.New(cfg)
	if err != nil {
		return nil, nil, err
	}
	saved, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	if _, err := mem.Import(ctx, scope, bytes.NewReader(saved), memory.ImportOptions{Name: path}); err != nil {
		return nil, nil, err
	}
	return mem, func() error {
		f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(mem.Export(context.WithoutCancel(ctx), scope, f), f.Sync(), f.Close()); err != nil {
			return err
		}
		return os.Rename(f.Name(), path)
	}, nil
}
