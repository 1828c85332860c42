package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// keeperName is the name under which any program that links this package acts as the keeper:
// the small process that is the server's parent, and stops it when the last user has left.
const keeperName = "postgres-keeper"

func init() {
	if len(os.Args) != 2 || os.Args[0] != keeperName {
		return
	}
	// During init this goroutine stays on the main thread, which the server's parent-death signal follows.
	if err := keep(os.Args[1]); err != nil {
		fmt.Fprint(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// startKeeper runs this program again as the keeper of dir. The channel tells how that process ends.
func startKeeper(dir string) <-chan error {
	ended := make(chan error, 1)
	go func() {
		program, err := os.Executable()
		var complaint strings.Builder
		if err == nil {
			// Its own session keeps Ctrl-C from stopping the database while paid answers are being stored.
			keeper := &exec.Cmd{
				Path: program, Args: []string{keeperName, dir}, Dir: "/", Stderr: &complaint, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
			}
			err = keeper.Run()
		}
		if err != nil {
			err = errors.New(cmp.Or(complaint.String(), "the keeper of the private Postgres ended: "+err.Error()))
		}
		ended <- err
	}()
	return ended
}

// keep runs the server until it dies or nobody uses it.
func keep(dir string) error {
	// Whoever signals every teppi process means the users. The server outlasts them, and then stops.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	briefly, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	own := keeperLock(dir)
	if _, err := own.TryLockContext(briefly, startPoll); errors.Is(err, context.DeadlineExceeded) {
		return nil // another keeper came first
	} else if err != nil {
		return err
	}
	defer own.Close()

	s, err := startServer(dir)
	for deadline := time.Now().Add(startTimeout); errors.Is(err, errStillStopping) && time.Now().Before(deadline); {
		time.Sleep(5 * startPoll)
		s, err = startServer(dir)
	}
	if err != nil {
		return err
	}
	users, unused := usersLock(dir), make(chan error, 1)
	go func() { unused <- users.Lock() }()
	select {
	case <-s.exited:
		return s.failure()
	case err := <-unused:
		return errors.Join(err, s.stop(), users.Close())
	}
}
