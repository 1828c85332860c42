package host_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/teppi/teppi/assay/internal/onchain/sandchain"
	"github.com/teppi/teppi/assay/internal/reader"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/sandbox/evm"
)

// shell runs the assay program in a folder of its own, seeing only env.
type shell struct {
	*rig
	dir string
	env map[string]string
}

func (r *rig) shell() *shell {
	s := &shell{r, r.TempDir(), chain.Env()}
	maps.Copy(s.env, map[string]string{
		asProgram: "1", "PATH": os.Getenv("PATH"), "DATABASE_URL": databaseURL, "BIND_ADDRESS": "127.0.0.1", "PORT": "0",
		"UPSTREAM_URL": r.config.Upstream.URL, "UPSTREAM_MODEL": "lab/model", "MONAD_RPC_URL": r.config.Chain.RPC,
		"HOST_AGENT_ID": fmt.Sprint(r.config.Agent), "RELAYER_PRIVATE_KEY": sandchain.HexKey(evm.NamedAccount(r.Name()).Key),
	})
	return s
}

func (s *shell) withKey() *shell {
	must(0, s.config.Key.Save(filepath.Join(s.dir, ".keys/host.jwk.json")))
	return s
}

func (s *shell) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), must(os.Executable()), args...)
	cmd.Dir = s.dir
	for name, value := range s.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// run returns standard output, and checks the exit code and that each text is printed.
func (s *shell) run(code int, line string, says ...string) reply {
	s.Helper()
	cmd := s.command(strings.Fields(line)...)
	var out, errs strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errs
	_ = cmd.Run()
	printed := out.String() + errs.String()
	if cmd.ProcessState.ExitCode() != code {
		s.Fatalf("assay %s: exit %d, want %d\n%s", line, cmd.ProcessState.ExitCode(), code, printed)
	}
	for _, text := range says {
		if !strings.Contains(printed, text) {
			s.Errorf("assay %s does not say %q:\n%s", line, text, printed)
		}
	}
	return reply{body: out.String()}
}

// serve runs `assay host`, and returns the function that signals it and waits for its end.
func (s *shell) serve() (end func(os.Signal) error) {
	s.Helper()
	cmd := s.command("host", "--json")
	cmd.Stderr = s.Output()
	out := must(cmd.StdoutPipe())
	must(0, cmd.Start())
	wait := sync.OnceValue(cmd.Wait)
	s.Cleanup(func() { _ = wait() })
	var serving struct{ URL string }
	if err := json.NewDecoder(out).Decode(&serving); err != nil || serving.URL == "" {
		s.Fatalf("the host did not start: %v", err)
	}
	s.url = serving.URL
	return func(signal os.Signal) error { return errors.Join(cmd.Process.Signal(signal), wait()) }
}

// killAt kills the host when it makes an RPC call, before or after the chain
// hears it. The channel closes once the process is gone.
func (s *shell) killAt(method string, heard bool, end func(os.Signal) error) <-chan struct{} {
	dead := make(chan struct{})
	s.hook(func(called string, forward func()) bool {
		if called != method || heard {
			forward()
		}
		if called == method {
			_ = end(os.Kill)
			s.rpc.Store(nil)
			close(dead)
		}
		return called != method
	})
	return dead
}

func TestKilledWhileAnchoring(t *testing.T) {
	t.Parallel()
	s := newRig(t).shell().withKey()
	s.env["BATCH_MAX"] = "2"
	var all []*receipt.Saved
	for _, point := range []struct {
		method string
		heard  bool
	}{{"eth_estimateGas", false}, {"eth_sendRawTransaction", false}, {"eth_sendRawTransaction", true}, {"eth_getTransactionReceipt", true}} {
		end := s.serve()
		s.anchored(all...)
		// The kill waits for both answers, so that the test knows every receipt.
		answered := make(chan struct{})
		dead := s.killAt(point.method, point.heard, func(signal os.Signal) error {
			<-answered
			return end(signal)
		})
		all = append(all, s.ask(), s.ask())
		close(answered)
		awaitDeath(t, dead)
	}
	s.serve()
	s.anchored(all...)
	s.batches("[2 2 2 2]", 4)
}

func TestKilledWithATransactionUnmined(t *testing.T) {
	s := newRig(t).shell().withKey()
	s.env["BATCH_MAX"] = "1"
	chain.AutoSeal(false)
	defer chain.AutoSeal(true)
	end, answered := s.serve(), make(chan struct{})
	dead := s.killAt("eth_getTransactionReceipt", false, func(signal os.Signal) error {
		<-answered
		return end(signal)
	})
	saved := s.ask()
	close(answered)
	awaitDeath(t, dead)

	// The chain moves only once the next process, too, has sent and is waiting.
	s.hook(func(method string, forward func()) bool {
		if method == "eth_getTransactionReceipt" {
			chain.AutoSeal(true)
		}
		forward()
		return true
	})
	s.serve()
	s.anchored(saved)
	s.batches("[1]", 1)
}

func TestKilledUnderLoadWithThePrivateDatabase(t *testing.T) {
	t.Parallel()
	s := newRig(t).shell().withKey()
	// Postgres runs as another user under root, who could not enter t.TempDir.
	data := must(os.MkdirTemp("", "assay-data-"))
	defer os.RemoveAll(data)
	must(0, os.Chmod(data, 0o755))
	s.env["DATABASE_URL"], s.env["DATA_DIR"], s.env["BATCH_MAX"], s.env["BATCH_SECONDS"] = "", data, "8", "1"
	end := s.serve()

	answers, asker := make(chan *receipt.Saved), reader.Client{URL: s.url, HTTP: &http.Client{Transport: new(http.Transport)}}
	var asking sync.WaitGroup
	for range 4 {
		asking.Go(func() {
			for {
				answer, err := asker.Ask(t.Context(), reader.Prompt("Say OK"), nil)
				if err != nil {
					return
				}
				answers <- &answer.Saved
			}
		})
	}
	go func() { asking.Wait(); close(answers) }()
	var all []*receipt.Saved
	for saved := range answers {
		if all = append(all, saved); len(all) == 20 {
			_ = end(os.Kill)
		}
	}
	if len(all) < 20 {
		t.Fatalf("only %d answers came before the kill", len(all))
	}

	end = s.serve()
	s.anchored(all...)
	s.until("receipts that were kept but never sent are anchored too", func() bool { return s.pending() == 0 })
	counts, paid := s.ledger()
	total := 0
	for _, count := range counts {
		total += int(count)
	}
	if total < len(all) || total > len(s.forwarded) || paid != uint64(len(counts)) {
		t.Errorf("%d answers of %d asked are anchored as %v, in %d transactions", len(all), len(s.forwarded), counts, paid)
	}
	if err := end(syscall.SIGTERM); err != nil {
		t.Errorf("stopping: %v", err)
	}
}

func awaitDeath(t *testing.T, dead <-chan struct{}) {
	t.Helper()
	select {
	case <-dead:
	case <-time.After(2 * time.Minute):
		t.Fatal("the host never made the call at which it was to be killed")
	}
}
