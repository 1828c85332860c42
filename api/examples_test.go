package api_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/internal/testkit/tools"
	"github.com/teppi/teppi/scorecard"
)

// shop is a site on the machine's clock, with a seller whose /honest and /thief
// are on record. The query can change what it asks for.
type shop struct {
	*site
	seller string
	paid   inbox
	// root has the repository's scripts where the manual names them, with their packages installed.
	root string
	env  []string
}

func newShop(t *testing.T) *shop {
	tools.Find(t, "node")
	s := &shop{site: newSite(t), root: t.TempDir()}
	s.seller = s.host(func(w http.ResponseWriter, r *http.Request) {
		switch q := r.URL.Query(); {
		case r.Header.Get("Payment-Signature") != "":
			s.paid.add(r.RequestURI)
		case q.Has("moved"):
			http.Redirect(w, r, q.Get("moved"), http.StatusTemporaryRedirect)
		default:
			demand(w, cmp.Or(q.Get("payee"), recordtest.Payee), cmp.Or(q.Get("price"), "1000"), "")
		}
	})
	s.Clock.Set(time.Now().AddDate(0, 0, -10))
	s.Days(3, good, s.Add(s.seller+"/honest", ""), s.Add("https://honest.example/weather", ""))
	s.Days(3, recordtest.Call{Paid: true, Body: junk.Body, PayTo: otherPayee}, s.Add(s.seller+"/thief", ""))
	s.Review()
	s.Clock.Release()

	interop, err := filepath.Abs("../test/interop")
	s.must(err)
	s.must(os.CopyFS(s.root+"/hook", os.DirFS("testdata/hook")))
	s.must(os.Mkdir(s.root+"/test", 0o755))
	s.must(os.Symlink(interop, s.root+"/test/interop"))
	s.must(os.Symlink(interop+"/node_modules", s.root+"/node_modules"))
	receiver, _ := s.receiver(always(http.StatusOK))
	s.env = []string{
		"TEPPI=" + s.url, "URL=" + s.seller + "/honest", "RECEIVER=" + receiver, "BUYER_KEY=0x" + strings.Repeat("1", 64), "no_proxy=127.0.0.1",
	}
	return s
}

func (s *shop) run(dir, program string, args ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), s.env...), s.t.Output()
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}

func (s *shop) file(path string) string {
	data, err := os.ReadFile("../" + path)
	s.must(err)
	return string(data)
}

// blocks joins a page's examples in one language.
func (s *shop) blocks(page, language string) (all string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(s.file(page), -1) {
		all += block[1]
	}
	if all == "" {
		s.t.Fatalf("%s has no example in %s", page, language)
	}
	return all
}

func TestManual(t *testing.T) {
	tools.Find(t, "curl")
	tools.Find(t, "jq")
	s := newShop(t)
	for page, wants := range map[string][]string{
		"docs/api.md": {`"tier": "OUTCOME_VERIFIED"`, "\"exact\"\n\"none\"\n", "\nverified\n", `"payout": "` + otherPayee,
			`"corrected":false`},
		"docs/finding.md": {`"deliveries_per_dollar"`},
		"docs/buying.md":  {`"It has no grade yet`},
	} {
		out := s.run(s.root, "bash", "-euxo", "pipefail", "-c", s.blocks(page, "sh"))
		for _, want := range wants {
			if !strings.Contains(out, want) {
				t.Errorf("the commands of %s did not print %q:\n%s", page, want, out)
			}
		}
	}
	for path := range s.spec.Paths {
		if !strings.HasPrefix(path, "/v1/log/") && !strings.Contains(s.file("docs/api.md"), path+"`") {
			t.Errorf("docs/api.md does not name %s", path)
		}
	}

	program := s.root + "/main.go"
	s.must(os.WriteFile(program, []byte(s.blocks("docs/buying.md", "go")), 0o600))
	honest := s.seller + "/honest"
	equal(t, "the Go example",
		s.run(".", "go", "run", program, honest, s.seller+"/thief", honest+"?price=5001", honest+"?payee="+otherPayee, honest+"?moved=/thief"),
		"not refused: 402 Payment Required\nrefused: defect\nrefused: high_price\nrefused: other_payee\nrefused: defect\n")
}

// Release ed756e6 gave buyers testdata/hook to copy, and their copies must keep working.
func TestTheReleasedHook(t *testing.T) {
	s := newShop(t)
	// Every 402 names https://honest.example/a, which has no defect, as its resource.
	cases := [][2]string{
		{"/honest?price=5000", "answered 200"}, {"/unknown", "answered 200"}, {"/thief", "kept the money"},
		{"/honest?moved=/thief", "kept the money"},
		{"/honest?price=5001", "five times"}, {"/honest?payee=" + otherPayee, "was asked to pay"},
	}
	args := []string{"hook/buy.mjs"}
	for _, c := range cases {
		args = append(args, s.seller+c[0])
	}
	printed := strings.Split(s.run(s.root, "node", args...), "\n")
	for i, c := range cases {
		if !strings.Contains(printed[i], c[1]) {
			t.Errorf("%s: %q, want %q", c[0], printed[i], c[1])
		}
	}

	// A go-between passes off genuine answers.
	answerOn := func(path string) string {
		return string(s.get(checkPath(scorecard.Question{URL: s.seller + path, PayTo: recordtest.Payee})).body)
	}
	thief := answerOn("/thief")
	honest := answerOn("/honest")
	s.Clock.Set(s.Clock.Now().Add(-recordtest.Day))
	stale := answerOn("/thief")
	keys := encode(s.keys())
	for cause, answer := range map[string]string{
		"altered": strings.Replace(thief, "UNRATED", "A", 1), "another question": honest, "expired": stale,
	} {
		s.env = append(s.env, "TEPPI="+s.host(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, map[string]string{"/v1/check": answer, "/.well-known/teppi-keys.json": keys}[r.URL.Path])
		}))
		if out := s.run(s.root, "node", args[0], s.seller+"/thief"); !strings.Contains(out, cause) {
			t.Errorf("%q, want %q", out, cause)
		}
	}
	equal(t, "paid", fmt.Sprint(s.paid.all()), "[/honest?price=5000 /unknown]")
}
