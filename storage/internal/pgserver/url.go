package pgserver

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// parse reads a URL. Its errors quote no part of it, since in one that is
// malformed any part may be the password.
func parse(url string) (*pgxpool.Config, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("the URL must have the form postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	// Otherwise the rest of the password would be taken for a host or a database, and shown as one.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, errors.New(`the URL has "@", "/", "?" or "#" before its last "@": in a password, write them as %40, %2F, %3F and %23`)
	}
	cfg, err := pgxpool.ParseConfig(url)
	if err != nil {
		reason := "it is malformed"
		if cause, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			cause.ConnString = ""
			reason = quoted.ReplaceAllString(strings.TrimPrefix(cause.Error(), "cannot parse ``: "), `"…"`)
		}
		return nil, fmt.Errorf("the URL cannot be read: %s", reason)
	}
	if !strings.Contains(rest, "pool_max_conns=") {
		cfg.MaxConns = 10
	} else if cfg.MaxConns < 2 {
		return nil, errors.New("pool_max_conns must be 2 or more, since one connection is kept to listen")
	}
	conn := cfg.ConnConfig
	// Errors show these, and the server's own quote them.
	if strings.Contains(strings.ToLower(conn.Host+"/"+conn.Database+"/"+conn.User), "password=") {
		return nil, errors.New(`the URL has "password=" before its parameters: start them with "?"`)
	}
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, 10*time.Second)
	conn.DialFunc = dialer(conn.ConnectTimeout).DialContext
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "steward")
	return cfg, nil
}
