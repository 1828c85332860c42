package clients

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/sandbox/wire"
	"github.com/teppi/teppi/internal/testkit/official"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/internal/testkit/solanatest"
	"github.com/teppi/teppi/internal/testkit/tools"
	"github.com/teppi/teppi/scorecard"
)

var buyer = evm.NamedAccount("buyer")

// installation is a whole Teppi that has probed some sellers, and a buyer with money on its chain.
type installation struct {
	*rig.Rig
	wallet string
	solana *solanatest.Node
	// urls are the sellers', by name.
	urls map[string]string
}

func testOnARealInstallation(t *testing.T, all []language, typescript, python string) {
	in := newInstallation(t)
	for _, l := range all {
		t.Run(l.name, func(t *testing.T) {
			with := command{Wallet: in.wallet}
			if l.name == "typescript" {
				with.Official = officially(official.BuyerOn(t, in.Chain, buyer))
				t.Run("rails", func(t *testing.T) { in.testRails(t, in.session(t, l.do, with)) })
			}
			t.Run("guard", func(t *testing.T) { in.testGuard(t, in.session(t, l.do, with)) })
			t.Run("pay best", func(t *testing.T) { in.testPayBest(t, in.session(t, l.do, with)) })
			t.Run("snapshot", func(t *testing.T) { in.testSnapshot(t, in.session(t, l.do, with)) })
		})
	}
	t.Run("manual", func(t *testing.T) { in.testManual(t, typescript, python) })
}

func newInstallation(t *testing.T) *installation {
	r := rig.New(t, rig.Options{Start: time.Now().Add(-7 * time.Hour), Code: official.Permit2Code(t)})
	in := &installation{Rig: r, solana: solanatest.Start(t, solanatest.Options{AutoFinalize: true}), urls: map[string]string{}}
	turncoat := r.Seller("honest").Named("turncoat")
	turncoat.Price = 1000
	probed := []catalog.Capability{
		r.Add(r.Seller("honest"), catalog.Addition{Class: "sea"}), r.Add(turncoat, catalog.Addition{Class: "sea"}),
		r.Add(r.Seller("charges-then-500").Named("thief"), catalog.Addition{Class: "sea"}),
		r.Add(r.Seller("thin").Named("v1"), catalog.Addition{}),
		r.Add(sellers.Seller{Name: "unseen", Behaviour: sellers.Behaviour{Paid: promise}}, catalog.Addition{}),
		r.Add(r.Seller("changes-payee").Named("rotating"), catalog.Addition{Pay: new(false)}),
	}
	onEVM, onSolana := official.StartEVM(t, r.Chain), in.solana.StartSellers(nil)
	for name, route := range map[string]official.Route{
		"permit2": onEVM["permit2"], "upto": onEVM["upto-part"], "solana-v1": onSolana["solana-v1"], "solana-v2": onSolana["solana-v2"],
	} {
		probed = append(probed, r.AddURL(route.Method, route.URL, catalog.Addition{Name: name, Class: name, Pay: new(false)}))
	}
	for _, c := range probed {
		in.urls[c.Name] = c.URL
	}
	for range 3 {
		r.Probe(probed...)
	}
	r.Run(time.Since(r.Clock.Now()))
	r.Clock.Release()

	// The best seller on record now keeps the money.
	turncoat.Behaviour = r.Seller("charges-then-500").Behaviour
	r.Market.Add(turncoat)
	check(t, r.Chain.Mint(big.NewInt(1e6), buyer.Address))
	wallet := httptest.NewServer(http.HandlerFunc(sign))
	t.Cleanup(wallet.Close)
	in.wallet = wallet.URL
	return in
}

// promise charges, and does not say where the result will be.
func promise(c *sellers.Call) {
	if c.Charge() {
		c.Respond(http.StatusAccepted, "application/json", []byte(`{"status":"queued"}`))
	}
}

// sign is a wallet that takes up the first offer of x402 v2 terms.
func sign(out http.ResponseWriter, r *http.Request) {
	var terms wire.Terms
	if json.NewDecoder(base64.NewDecoder(base64.StdEncoding, strings.NewReader(r.Header.Get("Payment-Required")))).Decode(&terms) != nil {
		return
	}
	offer := terms.Accepts[0]
	price, _ := new(big.Int).SetString(offer.Amount, 10)
	if signed, err := buyer.Authorize(common.HexToAddress(offer.PayTo), price, time.Now().Add(time.Minute)); err == nil {
		fmt.Fprint(out, base64.StdEncoding.EncodeToString(encode(wire.NewPayment(terms.Version, offer, signed))))
	}
}

func officially[T any](buyer T) *officialPayer {
	return &officialPayer{tools.Path("test/interop/payer.mjs"), encode(buyer)}
}

// session carries out a command, and also returns how many atomic units left the buyer's account on the EVM chain meanwhile.
type session func(command) (r result, taken int64)

// session starts a new client, whose payer is that of with, unless a command names its own.
func (in *installation) session(t *testing.T, d driver, with command) session {
	do := func(c command) (result, int64) {
		c.Now, c.Origin, c.Wallet, c.Purchase.TimeoutMS = time.Now(), in.Daemon.Origin, with.Wallet, 60_000
		if c.Official == nil {
			c.Official = with.Official
		}
		before := in.balance(t)
		r := d(t, c)
		return r, before - in.balance(t)
	}
	do(command{Do: "new", Policy: policy{RefuseUnreachable: true}})
	return do
}

func (in *installation) balance(t *testing.T) int64 {
	n, err := in.Chain.Balance(buyer.Address)
	check(t, err)
	return n.Int64()
}

func (in *installation) buy(t *testing.T, do session, name, want string) {
	t.Helper()
	r, taken := do(command{Do: "buy", URL: in.urls[name]})
	equal(t, name+" "+r.Says, strings.TrimSpace(fmt.Sprintf("%s %d, %d taken", r.Error, r.Response.Status, taken)), want)
}

func (in *installation) testGuard(t *testing.T, do session) {
	in.buy(t, do, "honest", "200, 10000 taken")
	in.buy(t, do, "thief", "refused defect 0, 0 taken")
	in.buy(t, do, "unseen", "refused unseen 0, 0 taken")
	in.buy(t, do, "rotating", "refused other_payee 0, 0 taken")
	do(command{Do: "new", Policy: policy{AllowRotatingPayee: true, RefuseUnreachable: true}})
	in.buy(t, do, "rotating", "200, 10000 taken")
	r, _ := do(command{Do: "recheck", Question: scorecard.Question{URL: in.urls["v1"]}})
	equal(t, "the recheck names the seller "+r.Says, r.Recheck.CapabilityID != nil, true)
}

// testRails pays the official sellers with the official client.
func (in *installation) testRails(t *testing.T, do session) {
	in.buy(t, do, "permit2", "200, 10000 taken")
	keyOnly := official.EVMBuyer{EVM: official.Access{Key: official.BuyerOn(t, in.Chain, buyer).EVM.Key}}
	r, taken := do(command{Do: "buy", URL: in.urls["v1"], Official: officially(keyOnly)})
	equal(t, "what v1 took "+r.Says, taken, 5000)
	r, taken = do(command{Do: "pay_best", Find: scorecard.FindQuestion{Class: "upto"}, Purchase: purchase{Budget: "0.01"}})
	equal(t, "upto "+r.Says, describe(r.Attempts), []string{"upto-part $0.01 delivered"})
	equal(t, "what upto took", taken, 3700)

	account := in.solana.Account("buyer")
	in.solana.Mint(20_000, account.Address)
	onSolana := officially(struct {
		Name   string             `json:"name"`
		Solana solanatest.Cluster `json:"solana"`
	}{account.Name, in.solana.Cluster})
	for _, name := range []string{"solana-v1", "solana-v2"} {
		r, _ := do(command{Do: "pay_best", Find: scorecard.FindQuestion{Class: name}, Purchase: purchase{Budget: "0.01"}, Official: onSolana})
		equal(t, name+" "+r.Says, describe(r.Attempts), []string{name + " $0.01 delivered"})
	}
	equal(t, "what is left on Solana", in.solana.Balance(account.Address), 0)
}

func (in *installation) testPayBest(t *testing.T, do session) {
	buy := command{Do: "pay_best", Find: scorecard.FindQuestion{Query: "weather", Class: "sea"}, Purchase: purchase{Budget: "0.011"}}
	r, taken := do(buy)
	equal(t, "within the budget "+r.Says, describe(r.Attempts), []string{"turncoat $0.001 failed", "honest $0.01 delivered"})
	equal(t, "spent", fmt.Sprint(r.Spent, " ", taken), "0.011 11000")

	buy.Purchase.Budget = "0.010999"
	r, taken = do(buy)
	equal(t, "one unit short "+r.Says, describe(r.Attempts), []string{"turncoat $0.001 failed", "honest $0 refused over_budget"})
	equal(t, "spent", fmt.Sprint(r.Spent, " ", taken), "0.001 1000")
}

func (in *installation) testSnapshot(t *testing.T, do session) {
	advice := func() (all []string) {
		for _, name := range []string{"honest", "thief", "unseen", "rotating", "upto", "solana-v2"} {
			for _, q := range []scorecard.Question{{}, {Network: "base-sepolia"}, {Network: in.solana.Network, URL: "?x=1"}} {
				q.URL = in.urls[name] + q.URL
				r, _ := do(command{Do: "check", Question: q})
				equal(t, q.URL, r.Says, "")
				a := r.Answer
				all = append(all, string(encode(scorecard.Answer{
					URL: a.URL, Method: a.Method, Network: a.Network, Matched: a.Matched, CapabilityID: a.CapabilityID, Band: a.Band, Tier: a.Tier,
					Stale: a.Stale, Unseen: a.Unseen, Defects: findings(codesOf(a.Defects)), Observed: a.Observed, PayeeRotates: a.PayeeRotates,
					PaidPayees: a.PaidPayees,
				})))
			}
		}
		return all
	}
	asked := advice()
	r, _ := do(command{Do: "fetch_snapshot"})
	equal(t, "fetching", r.Says, "")
	for i, local := range advice() {
		equal(t, "from the snapshot", json.RawMessage(local), json.RawMessage(asked[i]))
	}
	r, _ = do(command{Do: "check", Question: scorecard.Question{URL: in.urls["thief"] + "/"}})
	equal(t, "the thief with a slash", codesOf(r.Answer.Defects), []string{"not_delivering", "kept_money"})
}

// testManual runs the programs of docs/buying.md beside the installed packages.
func (in *installation) testManual(t *testing.T, typescript, python string) {
	program := func(language string) (joined string) {
		for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(source(t, "docs/buying.md"), -1) {
			joined += block[1]
		}
		return joined
	}
	env := []string{"TEPPI=" + in.Daemon.Origin, "BUYER_KEY=" + official.BuyerOn(t, in.Chain, buyer).EVM.Key}
	prints := func(want, dir string, args ...string) {
		out := run(t, dir, "env", append(append(env, args...), in.urls["honest"], in.urls["thief"])...)
		if !strings.HasPrefix(out, want) {
			t.Errorf("%s printed %q, want %q first", args[0], out, want)
		}
	}

	for _, name := range []string{"@x402", "viem"} {
		check(t, os.Symlink(tools.Path("test/interop/node_modules/"+name), typescript+"/node_modules/"+name))
	}
	write(t, typescript+"/buy.js", program("js"))
	before := in.balance(t)
	prints("answered 200\nrefused: defect\nspent $0.011 in 2 attempts: {", typescript,
		"node", "--import", tools.Path("test/interop/localhost.mjs"), "buy.js")
	equal(t, "taken", before-in.balance(t), 21_000)

	write(t, python+"/buy.py", "import socket\nresolve = socket.getaddrinfo\n"+
		"socket.getaddrinfo = lambda _, *rest: resolve('127.0.0.1', *rest)\n"+program("python"))
	prints("not refused: 402\nrefused: defect\n", python, "./bin/python", "-I", "buy.py")
}
