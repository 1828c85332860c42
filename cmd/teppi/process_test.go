package main

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox"
)

// patience is for what a real process does in real time.
const patience = 2 * time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// liveSandbox follows the machine's clock, as a real process does.
func liveSandbox(t *testing.T) *sandbox.Sandbox {
	now := clock.NewManual(time.Now().Add(-time.Minute))
	world := must(sandbox.Start(sandbox.Options{Dir: t.TempDir(), Clock: now}))
	now.Release()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for err := world.Tick(); err == nil && now.Wait(t.Context(), time.Second) == nil; {
			err = world.Tick()
		}
	}()
	t.Cleanup(func() {
		select {
		case <-done:
		case <-time.After(patience):
			t.Error("the sandbox did not stop making blocks")
		}
		world.Close()
	})
	return world
}

// terminal is an empty folder, from which this test binary is run as teppi.
type terminal struct {
	t   *testing.T
	dir string
	env []string
}

func newTerminal(t *testing.T, env ...string) terminal {
	bin := t.TempDir()
	if err := os.Symlink(must(os.Executable()), filepath.Join(bin, "teppi")); err != nil {
		t.Fatal(err)
	}
	return terminal{t, t.TempDir(), append(env, "PATH="+bin+":"+os.Getenv("PATH"), "TEPPI_PROBE_ALLOW_ADDRESSES=127.0.0.1/32")}
}

func (s terminal) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// run returns the standard output of a script that must succeed.
func (s terminal) run(script string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := s.command(script)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s\n%v\n%s%s", script, err, stdout, &stderr)
	}
	return string(stdout)
}

func (s terminal) write(name, text string) {
	path := filepath.Join(s.dir, name)
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		s.t.Fatal("could not write", path)
	}
}

func (s terminal) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(s.dir, name))))
}

// running is a daemon in a process of its own.
type running struct {
	t       *testing.T
	process *exec.Cmd
	log     string
}

func (s terminal) start(command string) running {
	s.t.Helper()
	log := must(os.Create(filepath.Join(s.t.TempDir(), "log")))
	defer log.Close()
	r := running{s.t, s.command("exec " + command), log.Name()}
	r.process.Stderr = log
	if err := r.process.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(r.stop)
	r.logs("serving")
	return r
}

func (r running) logs(words string) {
	r.t.Helper()
	r.until("the log says "+words, func() bool { return strings.Contains(string(must(os.ReadFile(r.log))), words) })
}

func (r running) until(what string, done func() bool) {
	r.t.Helper()
	for deadline, tick := time.Now().Add(patience), time.Tick(50*time.Millisecond); !done(); <-tick {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s:\n%s", what, must(os.ReadFile(r.log)))
		}
	}
}

// stop expects SIGTERM to end the process with exit code 0.
func (r running) stop() {
	if r.process.ProcessState != nil {
		return
	}
	_ = r.process.Process.Signal(syscall.SIGTERM)
	overdue := time.AfterFunc(patience, func() { _ = r.process.Process.Kill() })
	defer overdue.Stop()
	if err := r.process.Wait(); err != nil {
		r.t.Errorf("%v\n%s", err, must(os.ReadFile(r.log)))
	}
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func decoded[T any](t *testing.T, text string) (document T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return document
}
