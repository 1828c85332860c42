package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/app/reconcile"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/record/witness"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/internal/testkit/tools"
	"github.com/teppi/teppi/scorecard/verify"
)

// liteWitness is the real litewitness, with an ssh-agent of its own.
type liteWitness struct {
	config.Witness
	db string
}

func startWitness(t *testing.T, name string) liteWitness {
	// A socket's path must be short.
	dir := must(os.MkdirTemp("", "witness"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket, keyFile, listen := filepath.Join(dir, "agent"), filepath.Join(dir, "key"), freeAddress()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, tools.Find(t, program), args...)
		cmd.Env = append(os.Environ(), "SSH_AUTH_SOCK="+socket)
		return cmd
	}
	// start returns once the program has printed the words, with all that it printed before.
	start := func(cmd *exec.Cmd, words string) (printed string) {
		output := must(cmd.StdoutPipe())
		cmd.Stderr = cmd.Stdout
		inspectOK(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		for lines := bufio.NewScanner(output); !strings.Contains(printed, words) && lines.Scan(); {
			printed += lines.Text() + "\n"
		}
		says(t, printed, words)
		go func() { _, _ = io.Copy(io.Discard, output) }()
		return printed
	}
	start(command("ssh-agent", "-s", "-D", "-a", socket), "SSH_AUTH_SOCK")
	inspectOK(t, command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keyFile).Run())
	inspectOK(t, command("ssh-add", keyFile).Run())
	fingerprint := strings.Fields(string(must(command("ssh-keygen", "-l", "-f", keyFile).Output())))[1]
	w := liteWitness{db: filepath.Join(dir, "witness.db")}
	server := command("litewitness", "-name", name, "-db", w.db, "-listen", listen, "-ssh-agent", socket, "-key", fingerprint)
	printed := start(server, "listening")
	w.URL, w.Key = "http://"+listen, regexp.MustCompile(`vkey="?([^"\s]+)`).FindStringSubmatch(printed)[1]
	eventually(t, "the witness listens", func() bool {
		conn, err := net.Dial("tcp", listen)
		return err == nil && conn.Close() == nil
	})
	return w
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.After(30 * time.Second); !done(); {
		select {
		case <-deadline:
			t.Fatalf("timed out before %s", what)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (w liteWitness) register(t *testing.T, r *rig.Rig) {
	log := rig.GetJSON[logdoc.Names](r, "/v1/log/names").Items[0]
	inspectOK(t, exec.CommandContext(t.Context(), tools.Find(t, "witnessctl"), "add-log", "-db", w.db, "-origin", log.Name).Run())
	inspectOK(t, exec.CommandContext(t.Context(), "witnessctl", "add-key", "-db", w.db, "-origin", log.Name, "-key", log.Key).Run())
}

// ask runs the periodic job of each witness.
func ask(t *testing.T, r *rig.Rig, all ...liteWitness) {
	for _, w := range all {
		must(r.Queue.Insert(t.Context(), witness.Cosign{Key: w.Key}, &river.InsertOpts{Queue: jobs.ChoreQueue}))
	}
	r.Run(time.Second)
	inspectOK(t, must(witness.New(r.DB, r.Config.Witnesses, r.Clock)).Report(t.Context(), r.Health))
}

// checkReleased runs the last release's verifier, if there is one. Newer judging rules are beyond it, but the log must not be.
func checkReleased(t *testing.T, r *rig.Rig, c catalog.Capability) {
	program := os.Getenv("TEPPI_RELEASED")
	if program == "" {
		t.Log("TEPPI_RELEASED is not set, so the released verifier is not run")
		return
	}
	args := []string{"verify", c.ID, "--origin", r.Daemon.Origin, "--all", "--json", "--state-dir", t.TempDir()}
	output, _ := exec.CommandContext(t.Context(), program, args...).Output() // the exit code repeats the result
	for _, check := range decoded[verify.Report](t, string(output)).Checks[:3] {
		if check.Result != verify.Same {
			t.Errorf("the released verifier says %+v", check)
		}
	}
}

func TestRealWitnessesCosignTheLogAndRefuseAFork(t *testing.T) {
	one, two := startWitness(t, "one.example/witness"), startWitness(t, "two.example/witness")
	r := rig.New(t, rig.Options{KeyFiles: true, Config: func(c *config.Config) { c.Witnesses = []config.Witness{one.Witness, two.Witness} }})
	c := r.Add(r.Seller("honest"), catalog.Addition{})
	expect := func(exit int, words string, flags ...string) {
		t.Helper()
		got := teppi(t, append([]string{"verify", c.ID, "--origin", r.Daemon.Origin, "--state-dir", t.TempDir()}, flags...)...)
		if got.exit != exit || !strings.Contains(got.stdout+got.stderr, words) {
			t.Fatalf("verify %v: want exit %d and %q, got %+v", flags, exit, words, got)
		}
	}
	both := []string{"--witness", one.Key, "--witness", two.Key}
	r.Probe(c)
	one.register(t, r)
	ask(t, r, one, two)
	says(t, problemNamed(r.Health, "witness two.example/witness").Fix, rig.GetJSON[logdoc.Names](r, "/v1/log/names").Items[0].Key)
	expect(2, "too few witnesses", both...)
	expect(0, "1 of 2 witnesses cosigned", append(both, "--quorum", "1")...)
	expect(1, "given twice", "--witness", one.Key, "--witness", one.Key)
	expect(1, "the quorum is 3", append(both, "--quorum", "3")...)
	expect(1, "is not a witness's key", "--witness", "one.example")
	expect(1, "the log's name is", "--log-name", "other.example/v1/log")
	expect(2, "too long ago", "--witness", one.Key, "--witness-max-age", "1ns")

	// Neither a new card key nor a new address changes what the witnesses know.
	two.register(t, r)
	must(signing.Rotate(t.Context(), r.DB, r.Secrets, signing.Cards, r.Clock))
	r.Restart()
	putBack := backUp(t, r)
	r.Probe(c)
	expect(2, "the scorecard is newer than what is witnessed", "--witness", one.Key)
	ask(t, r, one, two)
	expect(0, "2 of 2 witnesses cosigned", both...)
	_, newest := r.Get("/v1/log/checkpoint")
	_, cosigned := r.Get("/v1/log/cosigned")
	lines, ok := strings.CutPrefix(string(cosigned), string(newest))
	if !ok || strings.Count(lines, "— ") != 2 || len(r.Health.Problems()) > 0 {
		t.Fatalf("cosigned:\n%s\nnewest:\n%s\n%v", cosigned, newest, r.Health.Problems())
	}
	checkReleased(t, r, c)

	// The operator gets round the guard, and signs a fork.
	inspectOK(t, r.Daemon.Stop())
	putBack()
	runPostgres(t, "psql", "--command", "UPDATE last_payment SET table_oid = tableoid")
	restartIn(r, t.TempDir())
	ask(t, r, one)
	says(t, problemNamed(r.Health, "witness one.example/witness").Says, "as a fork", "the log has only")
	r.Probe(c)
	ask(t, r, two)
	says(t, problemNamed(r.Health, "witness two.example/witness").Says, "as a fork", "does not extend")
	expect(2, "newer than what is witnessed", "--witness", one.Key)
	liar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		status, body := r.Get(request.RequestURI)
		if request.URL.Path == "/v1/log/cosigned" {
			status, body = http.StatusOK, cosigned
		}
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}))
	defer liar.Close()
	expect(1, "the log is forked", append(both, "--origin", liar.URL)...)

	reconciled(t, r, reconcile.Options{NewLog: true})
	one.register(t, r)
	two.register(t, r)
	ask(t, r, one, two)
	expect(0, "2 of 2 witnesses cosigned", both...)
	if problems := r.Health.Problems(); len(problems) > 0 {
		t.Errorf("under a new name: %v", problems)
	}
}

func TestAWitnessThatHangsDelaysNothing(t *testing.T) {
	sound, stuck := startWitness(t, "sound.example"), startWitness(t, "stuck.example")
	asked, release := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		close(asked)
		select {
		case <-release:
		case <-t.Context().Done():
		}
		_, _ = io.WriteString(w, "— stuck.example AAAAAAAAAAAA\n")
	}))
	t.Cleanup(server.Close)
	stuck.URL = server.URL
	r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Witnesses = []config.Witness{sound.Witness, stuck.Witness} }})
	c := r.Add(r.Seller("honest"), catalog.Addition{})
	r.Probe(c)
	sound.register(t, r)
	must(r.Queue.Insert(t.Context(), witness.Cosign{Key: stuck.Key}, &river.InsertOpts{Queue: jobs.ChoreQueue}))
	select {
	case <-asked:
	case <-time.After(30 * time.Second):
		t.Fatal("the witness was never asked")
	}
	_, before := r.Get("/v1/log/checkpoint")
	inspectOK(t, pgx.BeginFunc(t.Context(), r.DB, func(tx pgx.Tx) error {
		hash := must(evidence.PutPublic(t.Context(), tx, logdoc.Withholding{Reason: "a new leaf"}))
		return ledger.Append(t.Context(), tx, logdoc.Leaf{Kind: logdoc.KindWithholding, Hash: hash})
	}))
	eventually(t, "a newer checkpoint is cosigned", func() bool {
		for _, args := range []river.JobArgs{jobs.Review{}, witness.Cosign{Key: sound.Key}} {
			must(r.Queue.Insert(t.Context(), args, &river.InsertOpts{Queue: jobs.ChoreQueue}))
		}
		status, cosigned := r.Get("/v1/log/cosigned")
		return status == http.StatusOK && !strings.HasPrefix(string(cosigned), string(before))
	})
	close(release)
	ask(t, r)
	says(t, problemNamed(r.Health, "witness stuck.example").Says, "no valid cosignature")
}
