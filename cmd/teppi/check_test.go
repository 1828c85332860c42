package main

import (
	"encoding/hex"
	"encoding/json"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/app/standalone"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/sandbox"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/sellers"
)

func TestCheckReadsEveryCase(t *testing.T) {
	paths, _ := filepath.Glob("../../internal/rules/terms/testdata/cases/*.json")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var c struct {
				Request struct{ Method, Path string }
				Reply   struct {
					Status  int
					Headers map[string]string
					Body    string
				}
				Expect map[string]any
			}
			data, _ := os.ReadFile(path)
			if err := json.Unmarshal(data, &c); err != nil {
				t.Fatal(err)
			}
			seller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method != c.Request.Method {
					w.WriteHeader(http.StatusMethodNotAllowed)
					return
				}
				for name, value := range c.Reply.Headers {
					w.Header().Set(name, value)
				}
				w.WriteHeader(c.Reply.Status)
				_, _ = io.WriteString(w, c.Reply.Body)
			}))
			defer seller.Close()

			exit, strictExit := 1, 1
			if c.Expect["payable"] == true {
				exit, strictExit = 0, min(1, len(c.Expect["defects"].([]any)))
			}
			url := seller.URL + c.Request.Path
			got := teppiJSON[map[string]any](t, exit, "check", url)
			for key, want := range c.Expect {
				if !reflect.DeepEqual(got[key], want) {
					t.Errorf("%s is %v, want %v", key, got[key], want)
				}
			}
			text := teppi(t, "check", url, "--strict", "--method", c.Request.Method)
			if text.exit != strictExit || strings.Count(text.stdout, "Fix: ") != len(c.Expect["defects"].([]any)) {
				t.Errorf("with --strict: exit %d, want %d\n%s", text.exit, strictExit, text.stdout)
			}
		})
	}
}

func TestCheckTellsABadURLFromASilentSeller(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	for _, tt := range []struct {
		args []string
		exit int
		says string
	}{
		{[]string{gone.URL}, 2, "connection refused"},
		{[]string{"ftp://seller.test/"}, 1, "http"},
		{[]string{gone.URL, "--method", "GET", "--body", "{}"}, 1, "no body"},
		{[]string{gone.URL, "--pay"}, 1, "--max-price"},
	} {
		if got := teppi(t, append([]string{"check"}, tt.args...)...); got.exit != tt.exit || !strings.Contains(got.stderr, tt.says) {
			t.Errorf("check %v: %+v", tt.args, got)
		}
	}
}

func TestCheckPaysOnceFromTheUsersKey(t *testing.T) {
	now := clock.NewManual(time.Now())
	now.Release()
	world, err := sandbox.Start(sandbox.Options{Dir: t.TempDir(), Clock: now})
	if err != nil {
		t.Fatal(err)
	}
	defer world.Close()
	buyer := evm.NamedAccount("buyer")
	if err := world.Chain.Mint(big.NewInt(35_000), buyer.Address); err != nil {
		t.Fatal(err)
	}
	t.Setenv(standalone.PayerKeyVariable, "0x"+hex.EncodeToString(crypto.FromECDSA(buyer.Key))+"\n")
	pay := func(name, limit string) []string {
		s, _ := sellers.Find(name)
		return []string{
			"check", world.Market.Add(s), "--pay", "--max-price", limit, "--rpc", world.Chain.URL(), "--out", t.TempDir(), "--wait", "0s",
		}
	}

	if got := teppi(t, pay("honest", "0.009")...); got.exit != 1 || !strings.Contains(got.stderr, "above the limit of $0.009") {
		t.Errorf("over the limit: %+v", got)
	}
	paid := teppiJSON[standalone.CheckReport](t, 0, pay("honest", "0.01")...).Paid
	record := world.Market.Record("honest")
	if record.Paid != 1 || paid.Receipt.Transaction != record.Charges[0].Hex() || paid.Receipt.Amount != "10000" ||
		*paid.Entry.Correctness != 1 {
		t.Errorf("%+v after %d payments", paid, record.Paid)
	}
	for _, hash := range paid.Entry.Observed.Evidence() {
		if saved, err := os.ReadFile(filepath.Join(paid.SavedIn, strings.TrimPrefix(hash, "sha256:")+".http")); digest.Of(saved) != hash {
			t.Errorf("transcript %s was not saved (%v)", hash, err)
		}
	}

	// It is a POST, found without --method.
	e := teppiJSON[standalone.CheckReport](t, 1, pay("thief", "1")...).Paid.Entry
	if !slices.Equal(e.Reasons, []string{"breaks_schema", "charged"}) {
		t.Errorf("the thief was judged %v", e.Reasons)
	}
	// Until the signature expires, no charge on the chain is not "not charged".
	paid = teppiJSON[standalone.CheckReport](t, 2, pay("no-hash-free", "1")...).Paid
	if paid.Receipt.State != "unknown" || paid.Entry != nil {
		t.Errorf("an open payment was judged: %+v", paid)
	}
	if got := teppi(t, pay("refuses-input-free", "1")...); got.exit != 1 ||
		!strings.HasPrefix(got.stdout, `The seller answered 400: {"error":"unknown city"}`) {
		t.Errorf("a refusal is not shown first: %+v", got)
	}
	teppiJSON[standalone.CheckReport](t, 0, pay("polls", "1")...)
	if got := teppi(t, pay("brotli", "1")...); got.exit != 1 || !strings.Contains(got.stderr, "holds $0.005") ||
		world.Market.Record("brotli").Paid != 0 {
		t.Errorf("with too little money: %+v", got)
	}
}
