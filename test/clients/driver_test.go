package clients

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/tools"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// command is one thing for a client to do.
type command struct {
	// Do is new, check, find, recheck, fetch_snapshot, load_snapshot, buy or pay_best. Now is the client's time meanwhile.
	Do  string    `json:"do"`
	Now time.Time `json:"now"`

	// These make a new client, which the commands that follow use.
	Origin string          `json:"origin"`
	Policy policy          `json:"policy"`
	Keys   *scorecard.Keys `json:"keys,omitempty"`

	Question scorecard.Question     `json:"question"`
	Find     scorecard.FindQuestion `json:"find"`
	File     []byte                 `json:"file"`
	// URL is what buy gets, through a payer with the guard beneath it.
	URL string `json:"url"`
	// Wallet is where the payer posts a 402's header and body, and is answered with the value of Payment-Signature.
	Wallet string `json:"wallet"`
	// Official has the TypeScript client pay with @x402/fetch instead.
	Official *officialPayer `json:"official,omitempty"`
	Purchase purchase       `json:"purchase"`
}

type policy struct {
	MinBand            scoring.Band `json:"min_band,omitempty"`
	MinTier            scoring.Tier `json:"min_tier,omitempty"`
	RefuseUnrated      bool         `json:"refuse_unrated,omitempty"`
	RefuseStale        bool         `json:"refuse_stale,omitempty"`
	AllowUnseen        bool         `json:"allow_unseen,omitempty"`
	AllowRotatingPayee bool         `json:"allow_rotating_payee,omitempty"`
	AllowPaidPayees    bool         `json:"allow_paid_payees,omitempty"`
	RefuseUnreachable  bool         `json:"refuse_unreachable,omitempty"`
	SendQuery          bool         `json:"send_query,omitempty"`
}

type officialPayer struct {
	Module string          `json:"module"`
	Buyer  json.RawMessage `json:"buyer"`
}

type purchase struct {
	// Payer is empty for one that behaves. One that "retries" pays again after a failure, an "unprompted" one pays before any
	// 402, a "late" one pays after the purchase has ended, and one that "bypasses" does not use the guard.
	Payer     string `json:"payer"`
	Budget    string `json:"budget"`
	Recheck   bool   `json:"recheck"`
	TimeoutMS int    `json:"timeout_ms"`
	// Accept is a text that the goods must hold, and Skip the URL of a candidate to pass over.
	Accept string `json:"accept"`
	Skip   string `json:"skip"`
}

type result struct {
	// Error is "refused" and the code, "untrusted", "unreachable", "bypassed" or "failed". Says is its message.
	Error, Says string
	Warned      bool

	Answer   scorecard.Answer
	Found    scorecard.FindAnswer
	Recheck  scorecard.Recheck
	File     []byte
	Response response
	Spent    string
	Attempts []attempt
}

type response struct {
	Status           int
	Body, Settlement string
}

type attempt struct {
	URL, Spent, Error string
	Rechecked         bool
}

// driver has one client carry out commands, one at a time.
type driver func(*testing.T, command) result

type language struct {
	name string
	do   driver
}

func TestClients(t *testing.T) {
	typescript, python := installTypeScript(t), installPython(t)
	all := []language{
		{"go", new(goDriver).do},
		{"typescript", startDriver(t, typescript, "node", "--import", tools.Path("test/interop/localhost.mjs"), "driver.js")},
		{"python", startDriver(t, python, "./bin/python", "-I", "driver.py")},
		{"asyncio", startDriver(t, python, "./bin/python", "-I", "driver.py", "async")},
	}
	t.Run("scripted", func(t *testing.T) {
		for _, l := range all {
			t.Run(l.name, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, l.do)
				t.Run("cases", w.testCases)
				t.Run("markets", w.testRandomMarkets)
				t.Run("options", w.testBadOptions)
				t.Run("keys", w.testKeyRotation)
				t.Run("find", w.testFind)
				t.Run("snapshot", w.testSnapshot)
				t.Run("spellings", w.testSpellings)
				t.Run("matching", w.testMatching)
			})
		}
	})
	t.Run("real", func(t *testing.T) { testOnARealInstallation(t, all, typescript, python) })
}

// build returns a new folder, and the archive that a package's own script has put there.
func build(t *testing.T, name, pattern string) (dir, archive string) {
	dir = t.TempDir()
	run(t, dir, tools.Path("packages/"+name+"/build.sh"), "dist")
	archives, _ := filepath.Glob(filepath.Join(dir, "dist", pattern))
	if len(archives) != 1 {
		t.Fatalf("the archives of %s are %v", name, archives)
	}
	return dir, archives[0]
}

// installTypeScript compiles the driver against the installed package, and so checks the types that it ships.
func installTypeScript(t *testing.T) string {
	dir, archive := build(t, "typescript", "*.tgz")
	write(t, dir+"/package.json", `{"type": "module"}`)
	run(t, dir, tools.Find(t, "npm"), "install", "--offline", "--no-audit", "--no-fund", "--loglevel=error", archive)
	write(t, dir+"/driver.ts", source(t, "packages/typescript/test/driver.ts"))
	modules := tools.Path("packages/typescript/node_modules")
	run(t, dir, modules+"/.bin/tsc", "--strict", "--skipLibCheck", "--module", "nodenext", "--lib", "es2023",
		"--typeRoots", modules+"/@types", "--types", "node", "driver.ts")
	return dir
}

// installPython makes a virtual environment that sees the system's packages. pip fails unless they meet the wheel's requirements.
func installPython(t *testing.T) string {
	dir, wheel := build(t, "python", "*.whl")
	python := strings.TrimSpace(run(t, dir, tools.Path("scripts/python.sh"), "httpx", "cryptography", "idna", "pip"))
	run(t, dir, python, "-m", "venv", "--system-site-packages", "--without-pip", ".")
	run(t, dir, "./bin/python", "-m", "pip", "install", "--quiet", "--no-index", "--disable-pip-version-check", wheel)
	if marker, _ := filepath.Glob(dir + "/lib/*/site-packages/teppi_teppi_client/py.typed"); marker == nil {
		t.Error("the wheel does not say that it is typed")
	}
	write(t, dir+"/driver.py", source(t, "packages/python/test/driver.py"))
	return dir
}

func startDriver(t *testing.T, dir, program string, args ...string) driver {
	cmd := prepare(t, dir, program, args...)
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it reports the kill that ends it
	results := json.NewDecoder(out)
	return func(t *testing.T, c command) (r result) {
		t.Helper()
		check(t, json.NewEncoder(in).Encode(c))
		check(t, results.Decode(&r))
		return r
	}
}

func prepare(t *testing.T, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "no_proxy=*"), t.Output()
	return cmd
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	out, err := prepare(t, dir, program, args...).Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}

func source(t *testing.T, path string) string {
	data, err := os.ReadFile(tools.Path(path))
	check(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) { check(t, os.WriteFile(path, []byte(text), 0o600)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

func text(r io.Reader) string {
	data, _ := io.ReadAll(r) // what is cut short fails its comparison
	return string(data)
}

// equal compares two values as JSON.
func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if got, want := string(encode(got)), string(encode(want)); got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}
