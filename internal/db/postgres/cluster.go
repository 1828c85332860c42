package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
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
	watchEvery   = 2 * time.Second
)

// Cluster is a private, durable Postgres server that listens only on a Unix socket.
//
// Processes that use one folder share one server, which belongs to none of them. Any of
// them starts it when it is missing, and it stops when the last has left, however that one ends.
type Cluster struct {
	dir    string
	socket string
	// users is a lock that every user shares. The keeper waits to hold it alone.
	users *flock.Flock
	// stopWatching returns once this process can no longer start a server.
	stopWatching func()
}

func usersLock(dir string) *flock.Flock  { return flock.New(filepath.Join(dir, "guests.lock")) }
func keeperLock(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "owner.lock")) }

// StartCluster joins the cluster in dir, creating and starting it if need be.
// Until Stop, a server that dies is started again at the same URL.
func StartCluster(ctx context.Context, dir string) (*Cluster, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	watching, cancel := context.WithCancel(context.Background())
	c := &Cluster{dir: dir, users: usersLock(dir), stopWatching: cancel}
	ctx, giveUp := context.WithTimeout(ctx, startTimeout)
	defer giveUp()
	// This waits while the last user's server is shutting down.
	if _, err = c.users.TryRLockContext(ctx, startPoll); err == nil {
		c.socket, err = c.bringUp(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	done := make(chan struct{})
	c.stopWatching = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		c.watch(watching)
	}()
	return c, nil
}

// bringUp returns the socket's folder once a server accepts connections there.
func (c *Cluster) bringUp(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	keepReserve(c.dir)
	var keeperEnded <-chan error
	for {
		// The fifth line of the server's own lock file is its socket's folder.
		pid, _ := os.ReadFile(filepath.Join(c.dir, dataFolder, "postmaster.pid"))
		if lines := strings.Split(string(pid), "\n"); len(lines) > 4 && lines[4] != "" && c.hasKeeper() {
			if conn, err := pgx.Connect(ctx, socketURL(lines[4], "postgres")); err == nil {
				return lines[4], conn.Close(ctx)
			}
		}
		if keeperEnded == nil && !c.hasKeeper() {
			keeperEnded = startKeeper(c.dir)
		}
		select {
		case err := <-keeperEnded:
			if err != nil {
				return "", err
			}
			keeperEnded = nil
		case <-time.After(startPoll):
		case <-ctx.Done():
			return "", fmt.Errorf("gave up waiting for Postgres in %s: %w", c.dir, ctx.Err())
		}
	}
}

func (c *Cluster) hasKeeper() bool { return !isFree(keeperLock(c.dir), (*flock.Flock).TryRLock) }

func isFree(lock *flock.Flock, try func(*flock.Flock) (bool, error)) bool {
	defer lock.Close()
	free, err := try(lock)
	return free || err != nil
}

// watch starts the server again whenever it has stopped.
func (c *Cluster) watch(ctx context.Context) {
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchEvery):
		}
		keepReserve(c.dir)
		if c.hasKeeper() {
			continue
		}
		_, err := c.bringUp(ctx)
		if err == nil {
			slog.Warn("the private Postgres had stopped, and is running again", "log", filepath.Join(c.dir, logFile))
		} else if !failing && ctx.Err() == nil {
			slog.Error("the private Postgres has stopped and does not start; Teppi keeps trying", "error", err)
		}
		failing = err != nil
	}
}

// URL is the connection string for one of the cluster's databases.
func (c *Cluster) URL(database string) string { return socketURL(c.socket, database) }

func socketURL(socket, database string) string {
	query := url.Values{"host": {socket}, "port": {port}, "sslmode": {"disable"}}
	return "postgres://" + superuser + "@/" + database + "?" + query.Encode()
}

// Stop leaves the cluster. The last user waits until the server has shut down, and the others wait for nothing.
func (c *Cluster) Stop() error {
	c.stopWatching()
	if err := c.users.Unlock(); err != nil {
		return err
	}
	for deadline := time.Now().Add(startTimeout); c.isStopping(); time.Sleep(startPoll) {
		if time.Now().After(deadline) {
			return fmt.Errorf("the private Postgres in %s is still shutting down after %s", c.dir, startTimeout)
		}
	}
	return nil
}

// isStopping reports whether a keeper runs a server that nobody uses.
func (c *Cluster) isStopping() bool {
	// A released version runs the server as its own child, and does not write this file.
	socket, _ := os.ReadFile(filepath.Join(c.dir, socketFile))
	if len(bytes.TrimSpace(socket)) == 0 || !c.hasKeeper() {
		return false
	}
	nobody := isFree(usersLock(c.dir), (*flock.Flock).TryLock)
	keeperAlone := !isFree(usersLock(c.dir), (*flock.Flock).TryRLock)
	return nobody || keeperAlone
}
