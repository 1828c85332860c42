package faulttest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/testkit/faulty"
)

// process is one life of a daemon, with proxies of its own.
type process struct {
	slot int
	// kill sends SIGKILL, and returns once the process has gone.
	kill                func()
	ready, dead, paused atomic.Bool
	os                  atomic.Pointer[os.Process]
	// asked holds when it last asked each seller for its terms.
	asked sync.Map
}

// supervise keeps one daemon running, as systemd would.
func (w *world) supervise(ctx context.Context, slot int) {
	for ctx.Err() == nil {
		if err := w.live(ctx, slot); err != nil {
			w.t.Errorf("daemon %d: %v", slot, err)
			return
		}
	}
}

func (w *world) live(ctx context.Context, slot int) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	gone := make(chan struct{})
	defer close(gone)
	p := &process{slot: slot}
	p.kill = func() { p.dead.Store(true); cancel(); <-gone }
	n := w.lives.Add(1)
	l := launch{ClockFile: w.clockFile, Sellers: len(w.sellers), Source: fmt.Sprintf("127.1.%d.%d", n/250, n%250+1)}
	l.DataDir = filepath.Join(filepath.Dir(w.clockFile), fmt.Sprint("daemon-", slot))
	w.processes.Store(l.Source, p)
	w.current[slot].Store(p)

	address := faulty.NewPostgres(w.t, w.postgres.dial, func(tx faulty.Transaction) *faulty.Cut { return w.atCommit(p, tx) })
	l.Database = "postgres://teppi@" + address + "/postgres?sslmode=disable&pool_max_conns=8"
	l.RPC = config.RPC{
		"base_sepolia":  {w.provider(p, evmNetwork, w.Chain.URL())},
		"solana_devnet": {w.provider(p, solanaNetwork, w.solana.URL)},
	}
	// Only one daemon has endpoints to fall back on.
	if slot == 0 {
		for key, urls := range w.soundRPC() {
			l.RPC[key] = append(l.RPC[key], urls...)
		}
	}

	text, _ := json.Marshal(l)
	cmd := exec.CommandContext(ctx, os.Args[0])
	// A daemon's life is short, so these settings save much of its processor time.
	cmd.Env, cmd.Stderr = []string{launchVariable + "=" + string(text), "GOMAXPROCS=1", "GOGC=400"}, w.log
	_, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	// One that starts while Postgres is down exits, so wait for it.
	var restarts int64
	w.postgres.use(func(*pgxpool.Pool) { restarts = w.postgres.restarts.Load() })
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	p.os.Store(cmd.Process)
	p.ready.Store(bufio.NewScanner(out).Scan())
	err := cmd.Wait()
	p.dead.Store(true)
	if ctx.Err() != nil || !p.ready.Load() && w.postgres.restarts.Load() != restarts {
		return nil
	}
	return fmt.Errorf("it ended by itself: %w", err)
}

// database is a Postgres server of the test's own, which can be restarted.
type database struct {
	dir      string
	socket   atomic.Value
	restarts atomic.Int64
	// full is above zero while the proxies refuse new rows.
	full atomic.Int64

	mu      sync.RWMutex
	cluster *postgres.Cluster
	pool    *pgxpool.Pool
}

func (d *database) start() (err error) {
	if d.cluster, err = postgres.StartCluster(context.Background(), d.dir); err != nil {
		return err
	}
	u, _ := url.Parse(d.cluster.URL("postgres"))
	d.socket.Store(filepath.Join(u.Query().Get("host"), ".s.PGSQL."+u.Query().Get("port")))
	d.pool, err = postgres.Connect(context.Background(), u.String())
	return err
}

func (d *database) stop() error {
	d.pool.Close()
	return d.cluster.Stop()
}

// restart with a crash writes no checkpoint, so the server must recover from its log.
func (d *database) restart(crash bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.restarts.Add(1)
	defer d.restarts.Add(1)
	if crash {
		if _, err := d.signal(syscall.SIGQUIT); err != nil {
			return err
		}
	}
	if err := d.stop(); err != nil {
		return err
	}
	return d.start()
}

// signal sends a signal to the server, and returns its process id.
func (d *database) signal(s syscall.Signal) (int, error) {
	lock, err := os.ReadFile(filepath.Join(d.dir, "data", "postmaster.pid"))
	first, _, _ := strings.Cut(string(lock), "\n")
	pid, pidErr := strconv.Atoi(first)
	if err = errors.Join(err, pidErr); err != nil {
		return 0, err
	}
	return pid, syscall.Kill(pid, s)
}

func (d *database) dial() (net.Conn, error) { return net.Dial("unix", d.socket.Load().(string)) }

// use gives the test's own queries a server that stays up under them.
func (d *database) use(f func(*pgxpool.Pool)) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	f(d.pool)
}
