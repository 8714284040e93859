package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// postgresPatience is how long either side waits for the other. The server then ends a silent
// replica's transaction, which frees its locks, and this process gives up on a silent server.
var postgresPatience = time.Minute

const (
	connectTimeout = 10 * time.Second
	pingTimeout    = 5 * time.Second
)

// sessionSettings overrides what a server's defaults could break: the locks rely on each statement seeing
// what was committed before it, and an acknowledged trial must survive a crash. Compiling takes longer than any query here.
const sessionSettings = `SET default_transaction_isolation = 'read committed'; SET client_encoding = 'UTF8'; SET jit = off; SET extra_float_digits = 3;
	SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 6;
	SET statement_timeout = %d; SET idle_in_transaction_session_timeout = %d;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

type postgresConnector struct {
	url postgresURL
	// patient waits for as long as the other side's machine answers.
	patient bool
}

func (postgresConnector) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

// Connect reads the password file and the certificates each time, since a Secret's files change under a running pod.
func (c postgresConnector) Connect(ctx context.Context) (driver.Conn, error) {
	config, err := pgx.ParseConfig(string(c.url))
	if unparsed, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		unparsed.ConnString = Describe(string(c.url))
	}
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "evalatch")
	var patience time.Duration
	if !c.patient {
		patience = postgresPatience
	}
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Interval: 5 * time.Second, Count: 6}}).DialContext(ctx, network, address)
		if err != nil || c.patient {
			return conn, err
		}
		return watchedConn{conn, patience}, nil
	}
	conn, err := stdlib.GetConnector(*config,
		stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
			if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" {
				return fmt.Errorf("the database's encoding is %s, which cannot hold every agent's text; create one with ENCODING 'UTF8'", encoding)
			}
			// A statement that waits for a silent replica's lock outlasts that lock, and fails before this process stops listening.
			_, err := conn.Exec(ctx, fmt.Sprintf(sessionSettings, (patience*9/10).Milliseconds(), (patience/2).Milliseconds()))
			return err
		}),
		// One more round trip, and no statement fails on a connection from before a restart.
		stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return true }),
	).Connect(ctx)
	if err != nil {
		return nil, err
	}
	return postgresConn{conn.(*stdlib.Conn)}, nil
}

// watchedConn closes when a read or a write makes no progress. Deadlines are no use for that, since pgx sets its own.
type watchedConn struct {
	net.Conn
	patience time.Duration
}

func (c watchedConn) Read(p []byte) (int, error)  { return c.watch(c.Conn.Read, p) }
func (c watchedConn) Write(p []byte) (int, error) { return c.watch(c.Conn.Write, p) }

func (c watchedConn) watch(transfer func([]byte) (int, error), p []byte) (int, error) {
	timer := time.AfterFunc(c.patience, func() { _ = c.Close() })
	n, err := transfer(p)
	if !timer.Stop() {
		err = fmt.Errorf("PostgreSQL has not answered for %s", c.patience)
	}
	return n, err
}

// postgresConn carries any Go string to a text column and back.
type postgresConn struct{ *stdlib.Conn }

func (c postgresConn) ResetSession(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, min(pingTimeout, postgresPatience))
	defer cancel()
	return c.Conn.ResetSession(ctx)
}

func (postgresConn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	arg.Value, err = driver.DefaultParameterConverter.ConvertValue(arg.Value)
	if text, ok := arg.Value.(string); ok {
		arg.Value = escapeText(text)
	}
	return err
}

func (c postgresConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := c.Conn.QueryContext(ctx, query, args)
	if err != nil {
		return nil, err
	}
	return postgresRows{rows.(*stdlib.Rows)}, nil
}

type postgresRows struct{ *stdlib.Rows }

func (r postgresRows) Next(values []driver.Value) error {
	err := r.Rows.Next(values)
	for i := 0; err == nil && i < len(values); i++ {
		if text, ok := values[i].(string); ok {
			values[i] = unescapeText(text)
		}
	}
	return err
}
