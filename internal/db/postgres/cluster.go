package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
)

const (
	superuser    = "teppi"
	startTimeout = 2 * time.Minute // recovery after a crash can take a while
	startPoll    = 20 * time.Millisecond
)

// Cluster is a private, durable Postgres server that listens only on a Unix
// socket.
//
// Processes that use one folder share one server. The first to come starts it,
// and on leaving waits for the others to finish before it stops it.
type Cluster struct {
	dir    string
	socket string
	owner  *flock.Flock // held by the process that runs the server
	guests *flock.Flock // shared by the others
	server *server      // nil for a guest
}

// StartCluster starts the cluster in dir, creating it if need be, or joins it
// if another process runs it.
func StartCluster(ctx context.Context, dir string) (*Cluster, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	c := &Cluster{
		dir:    dir,
		owner:  flock.New(filepath.Join(dir, "owner.lock")),
		guests: flock.New(filepath.Join(dir, "guests.lock")),
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		ready, err := c.attach(ctx)
		if ready {
			return c, nil
		}
		if err == nil || errors.Is(err, errStillStopping) {
			select {
			case <-time.After(startPoll):
				continue
			case <-ctx.Done():
				err = fmt.Errorf("gave up waiting for Postgres in %s: %w", dir, cmp.Or(err, ctx.Err()))
			}
		}
		return nil, errors.Join(err, c.Stop())
	}
}

// attach takes one step towards a usable server, and reports whether it has one.
func (c *Cluster) attach(ctx context.Context) (bool, error) {
	if c.server != nil {
		return c.accepts(ctx), c.server.failure()
	}
	owned, err := c.owner.TryLock()
	if err != nil {
		return false, err
	}
	if owned {
		if c.server, err = startServer(ctx, c.dir); err == nil {
			c.socket = c.server.socket
		}
		return false, err
	}
	if joined, err := c.guests.TryRLock(); !joined {
		return false, err
	}
	// The fifth line of the server's own lock file is its socket's folder.
	pid, _ := os.ReadFile(filepath.Join(c.dir, dataFolder, "postmaster.pid"))
	if lines := strings.Split(string(pid), "\n"); len(lines) > 4 && lines[4] != "" {
		c.socket = lines[4]
		if c.accepts(ctx) {
			return true, nil
		}
	}
	return false, c.guests.Unlock()
}

func (c *Cluster) accepts(ctx context.Context) bool {
	conn, err := pgx.Connect(ctx, c.URL("postgres"))
	return err == nil && conn.Close(ctx) == nil
}

// URL is the connection string for one of the cluster's databases.
func (c *Cluster) URL(database string) string {
	query := url.Values{"host": {c.socket}, "port": {port}, "sslmode": {"disable"}}
	return "postgres://" + superuser + "@/" + database + "?" + query.Encode()
}

// Stop leaves the cluster, and shuts it down if this process started it.
func (c *Cluster) Stop() error {
	var err error
	if c.server != nil {
		err = errors.Join(c.guests.Lock(), c.server.stop())
	}
	return errors.Join(err, c.guests.Unlock(), c.owner.Unlock())
}
