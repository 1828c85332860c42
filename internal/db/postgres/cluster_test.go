package postgres_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/db/postgres"
)

// With a folder named, this binary is a process that adds a row there, says how
// many there are, and waits to be killed.
func TestMain(m *testing.M) {
	dir := os.Getenv("CLUSTER_TO_HOLD")
	if dir == "" {
		os.Exit(m.Run())
	}
	db, err := postgres.Open(context.Background(), "", dir)
	if err != nil {
		panic(err)
	}
	fmt.Println(addRow(db))
	_, _ = os.Stdin.Read(make([]byte, 1))
	if err := db.Close(); err != nil {
		panic(err)
	}
}

func addRow(db *postgres.DB) string {
	var answer string
	_, err := db.Exec(context.Background(), `CREATE TABLE IF NOT EXISTS starts (); INSERT INTO starts DEFAULT VALUES`)
	if err == nil {
		err = db.QueryRow(context.Background(), `SELECT count(*) || ' rows, fsync ' || current_setting('fsync') FROM starts`).Scan(&answer)
	}
	if err != nil {
		return err.Error()
	}
	return answer
}

func hold(t *testing.T, program, dir string, as *syscall.Credential) (said string, end func(kill bool)) {
	cmd := exec.Command(program)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CLUSTER_TO_HOLD="+dir), t.Output()
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: as}
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	line, _, _ := bufio.NewReader(stdout).ReadLine()
	return string(line), func(kill bool) {
		if kill {
			_ = cmd.Process.Kill()
		}
		stdin.Close()
		if err := cmd.Wait(); err != nil && !kill {
			t.Error(err)
		}
	}
}

// stallShutdown freezes one of the server's processes, so that the server
// outlives its last user until its keeper loses patience.
func stallShutdown(t *testing.T, dir string) {
	db := open(t, dir)
	var pid int
	err := db.QueryRow(t.Context(), `SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'`).Scan(&pid)
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
}

func TestThePrivateClusterIsSharedAndSurvivesAKill(t *testing.T) {
	t.Parallel()
	// No other user can enter this folder, as with root's home.
	dir := filepath.Join(t.TempDir(), "a folder with spaces")
	said, end := hold(t, os.Args[0], dir, nil)
	guestSaid, endGuest := hold(t, os.Args[0], dir, nil)
	endGuest(false)
	stallShutdown(t, dir)
	end(true)
	afterKill, end := hold(t, os.Args[0], dir, nil)
	end(false)
	if got := said + "; " + guestSaid + "; " + afterKill; got != "1 rows, fsync on; 2 rows, fsync on; 3 rows, fsync on" {
		t.Error(got)
	}
	if _, err := os.Stat(filepath.Join(dir, "data", "postmaster.pid")); err == nil {
		t.Error("the server outlived a clean stop")
	}
}

func open(t *testing.T, dir string) *postgres.DB {
	t.Helper()
	db, err := postgres.Open(t.Context(), "", dir)
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func serverPID(dir string) int {
	lock, _ := os.ReadFile(filepath.Join(dir, "data", "postmaster.pid"))
	first, _, _ := strings.Cut(string(lock), "\n")
	pid, _ := strconv.Atoi(first)
	return pid
}

func withinAMinute(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func TestTheServerOutlivesTheCommandThatStartedIt(t *testing.T) {
	t.Parallel()
	for _, killed := range []bool{false, true} {
		dir := t.TempDir()
		_, endFirst := hold(t, os.Args[0], dir, nil)
		_, endSecond := hold(t, os.Args[0], dir, nil)
		pid := serverPID(dir)
		endFirst(killed)
		if said, end := hold(t, os.Args[0], dir, nil); said != "3 rows, fsync on" || serverPID(dir) != pid {
			t.Errorf("server %d took the place of %d, and said %q", serverPID(dir), pid, said)
		} else {
			end(false)
		}
		endSecond(true)
		withinAMinute(t, "the server stops after its last user", func() bool {
			_, err := os.Stat(filepath.Join(dir, "socket"))
			return serverPID(dir) == 0 && err != nil
		})
	}
}

func TestAKilledServerComesBackForThePoolsThatUseIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	db := open(t, dir)
	defer db.Close()
	addRow(db)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		pid := serverPID(dir)
		if err := syscall.Kill(pid, signal); err != nil {
			t.Fatal(err)
		}
		withinAMinute(t, "a new server has the row", func() bool {
			rows, _ := postgres.Value[int](t.Context(), db, `SELECT count(*) FROM starts`)
			return rows == 1 && serverPID(dir) != pid
		})
	}
}

func TestThePrivateClusterRunsForAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other test has run as an ordinary user")
	}
	t.Parallel()
	const nobody = 65534
	home, err := os.MkdirTemp("", "teppi-user-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(home)
	program := filepath.Join(home, "test")
	if out, err := exec.Command("cp", os.Args[0], program).CombinedOutput(); err != nil || os.Chown(home, nobody, nobody) != nil {
		t.Fatalf("%v: %s", err, out)
	}
	said, end := hold(t, program, filepath.Join(home, "postgres"), &syscall.Credential{Uid: nobody, Gid: nobody})
	end(false)
	if said != "1 rows, fsync on" {
		t.Error(said)
	}
}
