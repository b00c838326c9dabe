package main

import (
	"context"
	"database/sql"
	"errors"

	"github.com/steward/steward/port/tool"
)

const shopSchema = `CREATE TABLE IF NOT EXISTS refunds (call_id TEXT PRIMARY KEY, order_id INTEGER NOT NULL)`

type order struct {
	ID int `json:"order"`
}

// shopTools returns the host's own tools, which work on its own table.
func shopTools(db *sql.DB) []tool.Tool {
	refund := func(ctx context.Context, o order) (string, error) {
		call, _ := tool.CallFrom(ctx) // Its id is the same when a crash makes Steward repeat it.
		_, err := db.ExecContext(ctx, `INSERT OR IGNORE INTO refunds VALUES (?, ?)`, call.ID, o.ID)
		return "refunded", err
	}
	sendReceipt := func(context.Context, struct{}) (string, error) {
		return "", errors.New("the mail server is down")
	}
	return []tool.Tool{
		tool.Func(tool.Spec{Name: "refund", Description: "Refund an order.", Idempotent: true}, refund),
		tool.Func(tool.Spec{Name: "send_receipt", Description: "Mail the latest receipt."}, sendReceipt),
	}
}
