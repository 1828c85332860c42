package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

const (
	dataFolder = "data"
	port       = "5432" // only names the socket
)

var errStillStopping = errors.New("an earlier server there has not yet stopped")

// server is a running postgres child process.
type server struct {
	cmd    *exec.Cmd
	socket string
	log    string
	exited chan struct{}
}

func startServer(ctx context.Context, dir string) (*server, error) {
	data := filepath.Join(dir, dataFolder)
	version, err := os.ReadFile(filepath.Join(data, "PG_VERSION"))
	fresh := errors.Is(err, os.ErrNotExist)
	if err != nil && !fresh {
		return nil, err
	}
	bin, err := findPrograms(strings.TrimSpace(string(version)))
	if err != nil {
		return nil, err
	}
	account, err := serverAccount()
	if err != nil {
		return nil, err
	}
	if fresh {
		if err := initialise(ctx, bin, account, data); err != nil {
			return nil, err
		}
	}

	// A socket's path has about 100 bytes at most, so it can't be under dir.
	s := &server{log: filepath.Join(dir, "server.log"), exited: make(chan struct{})}
	if s.socket, err = os.MkdirTemp("/tmp", "teppi-pg-"); err != nil {
		return nil, err
	}
	if err := s.run(bin, account, data); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.socket))
	}
	return s, nil
}

// initialise builds the cluster beside its place and then moves it in, so that
// an interrupted first start leaves nothing half made.
func initialise(ctx context.Context, bin string, account account, data string) error {
	draft := data + ".new"
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700)); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(bin, "initdb"),
		"--username", superuser, "--auth", "trust", "--encoding", "UTF8", "--locale", "C")
	release, err := account.prepare(cmd, draft)
	if err != nil {
		return err
	}
	defer release()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb in %s: %w\n%s", draft, err, out)
	}
	return os.Rename(draft, data)
}

func (s *server) run(bin string, account account, data string) error {
	log, err := os.Create(s.log)
	if err != nil {
		return err
	}
	defer log.Close()
	s.cmd = exec.Command(filepath.Join(bin, "postgres"), "-k", s.socket, "-p", port,
		"-c", "listen_addresses=", "-c", "fsync=on", "-c", "jit=off")
	s.cmd.Stdout, s.cmd.Stderr = log, log
	release, err := account.prepare(s.cmd, data)
	if err != nil {
		return err
	}
	defer release()
	if err := account.own(s.socket); err != nil {
		return err
	}

	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that forked, so that
		// thread has to live as long as the server.
		runtime.LockOSThread()
		err := s.cmd.Start()
		started <- err
		if err == nil {
			_ = s.cmd.Wait() // failure() reports the log instead
			close(s.exited)
		}
	}()
	return <-started
}

// failure returns the end of the server's log if it has exited.
func (s *server) failure() error {
	select {
	case <-s.exited:
		log, _ := os.ReadFile(s.log)
		return fmt.Errorf("the private Postgres stopped:\n%s", log[max(0, len(log)-2000):])
	default:
		return nil
	}
}

func (s *server) stop() error {
	if err := s.cmd.Process.Signal(syscall.SIGINT); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-s.exited
	return os.RemoveAll(s.socket)
}

// findPrograms returns the folder that holds initdb and postgres. A cluster
// that exists already needs its own major version.
func findPrograms(version string) (string, error) {
	if version == "" {
		version = "*"
	}
	var found []string
	for _, pattern := range []string{
		"/usr/lib/postgresql/%s/bin", "/usr/pgsql-%s/bin",
		"/opt/homebrew/opt/postgresql@%s/bin", "/usr/local/opt/postgresql@%s/bin",
	} {
		matches, _ := filepath.Glob(filepath.Join(fmt.Sprintf(pattern, version), "initdb"))
		slices.Reverse(matches) // newest first
		found = append(found, matches...)
	}
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		return "", errors.New("no Postgres server is installed: set DATABASE_URL, or install one with\n  " + installLine)
	}
	initdb, err := filepath.EvalSymlinks(found[0])
	return filepath.Dir(initdb), err
}
