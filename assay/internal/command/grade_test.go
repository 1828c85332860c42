package command

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/assay/internal/grade/gradetest"
	"github.com/teppi/teppi/assay/internal/onchain/sandchain"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// assay runs a command line, wants an exit code, and returns standard output
// or, if there is none, standard error.
func assay(t *testing.T, want int, line string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	root := Root()
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(strings.Fields(line))
	if code := cli.Run(t.Context(), root); code != want {
		t.Fatalf("assay %s: exit %d, want %d\n%s%s", line, code, want, &stdout, &stderr)
	}
	if stdout.Len() == 0 {
		return stderr.String()
	}
	return stdout.String()
}

func says(t *testing.T, output string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), want) {
			t.Errorf("%q is not in\n%s", want, output)
		}
	}
}

// watcher sends on found the first thing written to it that matches.
type watcher struct {
	pattern *regexp.Regexp
	found   chan string
}

func (w watcher) Write(text []byte) (int, error) {
	if match := w.pattern.FindSubmatch(text); match != nil {
		select {
		case w.found <- string(match[1]):
		default:
		}
	}
	return len(text), nil
}

// serving runs a command until the test ends. It returns the URL that the
// command announces, and what it printed before that.
func serving(t *testing.T, line, announcement string) (url, printed string) {
	var stdout strings.Builder
	w := watcher{regexp.MustCompile(announcement), make(chan string, 1)}
	ctx, stop := context.WithCancel(context.Background())
	root, exit := Root(), make(chan int, 1)
	root.SetOut(io.MultiWriter(&stdout, w))
	root.SetErr(io.MultiWriter(w, t.Output()))
	root.SetArgs(strings.Fields(line))
	go func() { exit <- cli.Run(ctx, root) }()
	t.Cleanup(func() {
		if stop(); <-exit != 0 {
			t.Errorf("assay %s did not stop cleanly", line)
		}
	})
	select {
	case url := <-w.found:
		return url, stdout.String()
	case code := <-exit:
		exit <- code
		t.Fatalf("assay %s: exit %d", line, code)
		return "", ""
	}
}

// openRouter points the commands at scripted hosts, and counts their chats.
func openRouter(t *testing.T) (url string, chats *atomic.Int64) {
	chats = new(atomic.Int64)
	cast := append(scripted.Named("no-parser", "dodger"), scripted.Character{Name: "lab"}, scripted.Character{Name: "twin"})
	router := scripted.Router("s", cast)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			chats.Add(1)
		}
		router.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Setenv("OPENROUTER_URL", server.URL+"/api/v1")
	for _, name := range strings.Fields("OPENROUTER_API_KEY MONAD_RPC_URL MONAD_RPC_URL_2 ASSAY_NETWORK " +
		"GRADER_ALERT_URL GRADER_PUBLIC_URL GRADER_ALLOW_ADDRESSES") {
		t.Setenv(name, "")
	}
	return server.URL, chats
}

const gradeLab = "grade --model sandbox/scripted --reference openrouter:lab "

func TestNothingIsSpentOnADryOrMistakenRun(t *testing.T) {
	_, chats := openRouter(t)
	says(t, assay(t, 0, gradeLab+"--dry-run"), "openrouter:twin", "300 requests", "About $")
	says(t, assay(t, 2, gradeLab), "OPENROUTER_API_KEY is not set")
	t.Setenv("OPENROUTER_API_KEY", "key")
	says(t, assay(t, 1, gradeLab+"--max-cost 0.01"), "over the limit of $0.01")
	says(t, assay(t, 1, gradeLab+"--max-cost 5 --host direct:127.0.0.1:1,key=OPENROUTER_API_KEY"), "has no known price")
	says(t, assay(t, 1, gradeLab+"--max-cases 299"), "between the first 300 and 2000")
	says(t, assay(t, 1, gradeLab+"--host openrouter:twn"), "it lists: no-parser, dodger, lab, twin")
	says(t, assay(t, 1, gradeLab+"--model other/model"), "does not list the model")
	says(t, assay(t, 1, gradeLab+"--repeats 201"), "between 1 and 200")
	says(t, assay(t, 1, "grade --model m"), "name the reference")
	says(t, assay(t, 2, gradeLab+"--host erc8004:143:1"), "MONAD_RPC_URL")
	if chats.Load() > 0 {
		t.Errorf("%d chats were sent", chats.Load())
	}
}

func TestAFixedSuiteRunsUnderItsOwnID(t *testing.T) {
	openRouter(t)
	t.Setenv("OPENROUTER_API_KEY", "key")
	const fixed = "../suite/testdata/fixed.json"
	out := assay(t, 0, gradeLab+"--json --host openrouter:twin --suite "+fixed+" --out "+t.TempDir())
	if got := gjson.Get(out, "grades.1.[checksId,passed,total]").Raw; got != `["example-checks/weather-v1",30,30]` {
		t.Errorf("got %s", got)
	}
	file, other := gjson.Get(out, "grades_file").Str, filepath.Join(t.TempDir(), "other.json")
	says(t, assay(t, 0, "recount "+file+" --suite "+fixed), "62 responses were judged again")
	sure(0, os.WriteFile(other, []byte(strings.ReplaceAll(string(sure(os.ReadFile(fixed))), "Oslo", "Rome")), 0o600))
	says(t, assay(t, 1, "recount "+file+" --suite "+other), "are not those of")
}

func TestRecountOfAssaysPublishedFiles(t *testing.T) {
	vectors, dir := gradetest.Vectors(t), t.TempDir()
	says(t, assay(t, 2, "recount "+vectors+"/grades_20261116T070711Z.json"), "37/37", "follow from its own names", "Incomplete")
	sure(0, os.CopyFS(dir, os.DirFS(vectors+"/evidence-fixture")))
	file, packed := dir+"/grades_20261005T101500Z.json", dir+"/evidence_20261005T101500Z.tar.gz"
	says(t, assay(t, 0, "recount "+file), "6/10 31.26% to 83.19% 6/10", "the verifier's word")
	says(t, assay(t, 1, "post "+file), "over 7 days old")
	says(t, assay(t, 1, "recount "+packed), "is a bundle")
	says(t, assay(t, 1, "recount "+vectors+"/merkle_anchor.json"), "not a grades file")
	sure(0, os.WriteFile(packed, append(sure(os.ReadFile(packed)), 0), 0o600))
	says(t, assay(t, 1, "recount "+file), "SHA-256")
}

func TestAVerifiersWholeDay(t *testing.T) {
	hosts, _ := openRouter(t)
	// The chain runs ahead, since no grade may be later than its newest block.
	chain := sure(sandchain.Start(evm.Options{Dir: t.TempDir(), Clock: clock.NewManual(time.Now().Add(time.Hour))}))
	t.Cleanup(func() { chain.Close() })
	for name, value := range chain.Env() {
		t.Setenv(name, value)
	}
	t.Setenv("OPENROUTER_API_KEY", "key")
	t.Setenv("DATABASE_URL", pgtest.URL(t))
	t.Setenv("VERIFIER_PRIVATE_KEY", sandchain.HexKey(evm.NamedAccount("verifier").Key))
	t.Setenv("GRADER_ALLOW_ADDRESSES", "127.0.0.1/32")
	wallet, client := sure(chain.Wallet("verifier")), sure(openChain(t.Context()))
	agent, _, err := client.RegisterAgent(t.Context(), wallet,
		`data:application/json,{"services":[{"name":"chat","endpoint":"`+hosts+`/twin/v1/chat/completions"}]}`)
	sure(0, err)

	out := assay(t, 1, gradeLab+"--repeats 3 --host openrouter:no-parser --host erc8004:84532:1 "+
		"--host direct:127.0.0.1,url="+hosts+"/twin/v1/chat/completions --out "+t.TempDir())
	says(t, out, "erc8004:84532:1 30/30", "direct:127.0.0.1 30/30", "BELOW REFERENCE; weak in enum 0/3")
	_, file, _ := strings.Cut(strings.TrimSpace(out), "assay post ")
	says(t, assay(t, 2, "post "+file), "not a registered verifier")
	sure(client.RegisterVerifier(t.Context(), wallet, agent))
	first := assay(t, 0, "post "+file)
	says(t, first, "30/30 posted 0x", "held", "Send openrouter:no-parser this link")
	if again := assay(t, 0, "post "+file); again != first {
		t.Errorf("posting again gave\n%s\nafter\n%s", again, first)
	}
	says(t, assay(t, 0, "grade notices"), "openrouter:no-parser", "/notices/")

	page, _ := serving(t, "grade serve --listen 127.0.0.1:0", `serving grades" url=(\S+)`)
	evidence := " --evidence " + page + "/evidence"
	status := "status --model sandbox/scripted --verifiers " + wallet.Address.Hex() + " --host "
	says(t, assay(t, 0, status+"erc8004:84532:1 --reference openrouter:lab"+evidence), "pass:", "90 responses were judged again")
	wrong := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "another file") }))
	t.Cleanup(wrong.Close)
	unproven := status + "erc8004:84532:1 --reference openrouter:lab --evidence " + wrong.URL
	says(t, assay(t, 1, unproven), "unknown: erc8004:84532:1", "do not follow from this evidence")
	says(t, assay(t, 1, unproven+" --json"), `"status": "pass", "gate": "unknown"`)
	says(t, assay(t, 2, "recount "+file+evidence), "404")
	says(t, assay(t, 1, status+"openrouter:no-parser"), "unknown:")
	assay(t, 0, "post --no-hold "+file)
	says(t, assay(t, 0, "recount "+file+evidence), "120 responses")
	says(t, assay(t, 1, status+"openrouter:no-parser --reference openrouter:lab"), "fail:")
	says(t, assay(t, 1, status+"openrouter:no-parser"), "fail:", "The reference is openrouter:lab, which the grade names")
	t.Setenv("OPENROUTER_URL", hosts+"/nothing")
	says(t, assay(t, 1, status+"openrouter:no-parser --json"+evidence), `"status": "fail"`, `"compared": true`)
	says(t, assay(t, 1, status+"openrouter:no-parser --json"), `"status": "pass", "gate": "fail"`, `"compared": false`)
	says(t, assay(t, 0, status+"erc8004:84532:1"), "but nothing was compared")

	// This reference's tag is its host key, so the chain alone leads to it.
	t.Setenv("OPENROUTER_URL", hosts+"/api/v1")
	out = assay(t, 1, "grade --json --model sandbox/scripted --reference erc8004:84532:1 --host openrouter:dodger "+
		"--seed 1 --repeats 5 --out "+t.TempDir())
	assay(t, 0, "post --no-hold "+gjson.Get(out, "grades_file").Str)
	says(t, assay(t, 0, status+"openrouter:dodger"), "pass:", "which the grade names", "Give --evidence to check")
	says(t, assay(t, 1, status+"openrouter:dodger"+evidence), "fail:", "refuses stop (HTTP 400 to 5 of 5", "the host reads pass")
	says(t, assay(t, 1, status+"no-parser"), "is not a host")
}
