package realstack_test

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience is the longest wait for any one step.
const patience = 2 * time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for tick := time.Tick(250 * time.Millisecond); !done(); <-tick {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// operator runs the real binary in a folder of its own.
type operator struct {
	t                    *testing.T
	program, dir, origin string
}

func newOperator(t *testing.T) operator {
	o := operator{t: t, program: filepath.Join(t.TempDir(), "teppi"), dir: t.TempDir(), origin: "http://" + freeAddress(t)}
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", o.program, "../../cmd/teppi").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return o
}

func (o operator) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(o.t.Context(), o.program, args...)
	// Nothing else is inherited, so no setting of this machine can name a real database or RPC.
	cmd.Dir, cmd.Env = o.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + o.dir}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = patience
	return cmd
}

// run returns what a command printed. It must exit 0.
func (o operator) run(args ...string) string {
	o.t.Helper()
	var stdout, stderr strings.Builder
	cmd := o.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	check(o.t, cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Cancel() }).Stop()
	if err := cmd.Wait(); err != nil {
		o.t.Fatalf("teppi %s: %v\n%s%s", strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String()
}

// show is run, and prints the command with its output.
func (o operator) show(args ...string) string {
	o.t.Helper()
	output := o.run(args...)
	o.t.Logf("$ teppi %s\n%s", strings.Join(args, " "), output)
	return output
}

// serve runs the daemon until the test ends.
func (o operator) serve() {
	cmd := o.command("serve")
	cmd.Stderr = o.t.Output()
	check(o.t, cmd.Start())
	o.t.Cleanup(func() { _ = cmd.Wait() }) // it reports the end of the test's context
	until(o.t, "the daemon serves", func() bool {
		_, found := get[json.RawMessage](o, "/.well-known/teppi-keys.json")
		return found
	})
}

// get fetches a public document, if it is there.
func get[T any](o operator, path string) (document T, found bool) {
	response, err := (&http.Client{Timeout: patience}).Get(o.origin + path)
	if err != nil {
		return document, false
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return document, false
	}
	check(o.t, json.NewDecoder(response.Body).Decode(&document))
	return document, true
}
