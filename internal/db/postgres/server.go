package postgres

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	dataFolder = "data"
	logFile    = "server.log"
	// socketFile holds the path of the socket's folder, so that a restarted server listens where its users expect it.
	socketFile = "socket"
	port       = "5432" // only names the socket

	cleanStopWithin = 10 * time.Second
)

var errStillStopping = errors.New("an earlier server there has not yet stopped")

// server is a running postgres child process.
type server struct {
	cmd    *exec.Cmd
	dir    string
	socket string
	exited chan struct{}
}

func startServer(dir string) (*server, error) {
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
		if err := initialise(bin, account, data); err != nil {
			return nil, err
		}
	}

	s := &server{dir: dir, exited: make(chan struct{})}
	if s.socket, err = socketFolder(dir, account); err != nil {
		return nil, err
	}
	return s, s.run(bin, account, data)
}

// socketFolder returns the folder that the last server left behind, or else a new one.
// A socket's path has about 100 bytes at most, so it can't be under dir.
func socketFolder(dir string, account account) (string, error) {
	noted, _ := os.ReadFile(filepath.Join(dir, socketFile))
	if path := string(noted); strings.HasPrefix(path, "/tmp/teppi-pg-") && (os.Mkdir(path, 0o700) == nil || account.aloneOwns(path)) {
		return path, account.own(path)
	}
	path, err := os.MkdirTemp("/tmp", "teppi-pg-")
	if err != nil {
		return "", err
	}
	if err := errors.Join(account.own(path), os.WriteFile(filepath.Join(dir, socketFile), []byte(path), 0o600)); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}

// initialise builds the cluster beside its place and then moves it in, so that
// an interrupted first start leaves nothing half made.
func initialise(bin string, account account, data string) error {
	draft := data + ".new"
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700)); err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(bin, "initdb"),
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
	log, err := os.OpenFile(filepath.Join(s.dir, logFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// The log says why the last server died, so it is emptied only when it has grown large.
	if old, err := log.Stat(); err == nil && old.Size() > 1<<20 {
		_ = log.Truncate(0)
	}
	s.cmd = exec.Command(filepath.Join(bin, "postgres"), "-k", s.socket, "-p", port,
		"-c", "listen_addresses=", "-c", "fsync=on", "-c", "jit=off")
	s.cmd.Stdout, s.cmd.Stderr = log, log
	release, err := account.prepare(s.cmd, data)
	if err != nil {
		return err
	}
	defer release()
	if err := s.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = s.cmd.Wait() // failure reports the log instead
		close(s.exited)
	}()
	return nil
}

// failure describes a server that has exited, with the end of its log.
func (s *server) failure() error {
	log, _ := os.ReadFile(filepath.Join(s.dir, logFile))
	return fmt.Errorf("the private Postgres stopped:\n%s", log[max(0, len(log)-2000):])
}

func (s *server) stop() error {
	if err := s.cmd.Process.Signal(syscall.SIGINT); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	// A server that does not finish is made to quit. It loses nothing, and replays its log at the next start.
	defer time.AfterFunc(cleanStopWithin, func() { _ = s.cmd.Process.Signal(syscall.SIGQUIT) }).Stop()
	<-s.exited
	return errors.Join(os.RemoveAll(s.socket), os.Remove(filepath.Join(s.dir, socketFile)))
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
