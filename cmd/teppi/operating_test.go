package main

import (
	"math/big"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/sandbox"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/scorecard"
)

var fenced = regexp.MustCompile("(?s)```(?:sh|toml)\n(.*?)```")

// manualPage hands out a page's examples in order, with the sandbox's addresses in them.
type manualPage struct {
	t      *testing.T
	blocks [][]string
}

func openPage(t *testing.T, name string, replacements ...string) *manualPage {
	text := strings.NewReplacer(replacements...).Replace(string(must(os.ReadFile("../../docs/" + name))))
	return &manualPage{t, fenced.FindAllStringSubmatch(text, -1)}
}

func (p *manualPage) next(holding string) string {
	p.t.Helper()
	if len(p.blocks) == 0 || !strings.Contains(p.blocks[0][1], holding) {
		p.t.Fatalf("the page's next example should hold %q: %q", holding, p.blocks[:min(1, len(p.blocks))])
	}
	block := p.blocks[0][1]
	p.blocks = p.blocks[1:]
	return block
}

func says(t *testing.T, output string, words ...string) {
	t.Helper()
	for _, w := range words {
		if !strings.Contains(output, w) {
			t.Fatalf("want %q in:\n%s", w, output)
		}
	}
}

func faucet(t *testing.T, world *sandbox.Sandbox, s terminal) {
	funder := decoded[walletsStatus](t, s.run("teppi wallets status --json")).Funders[0].Address
	if world.Chain.Mint(big.NewInt(10e6), funder) != nil || world.Chain.SendGas(big.NewInt(1e18), funder) != nil || world.Tick() != nil {
		t.Fatal("the faucet failed")
	}
}

// Every example runs in a process of its own, on the private Postgres.
func TestTheOperatingPageFromInitToRestore(t *testing.T) {
	t.Parallel()
	world, listen := liveSandbox(t), freeAddress()
	honest, _ := sellers.Find("honest")
	url := world.Market.Add(honest)
	page := openPage(t, "operating.md", "https://rpc.example.com/KEY", world.Chain.URL(), "https://rpc.example.net/KEY", world.Chain.URL(),
		"https://api.example.com/tides", url, "127.0.0.1:8402", listen, "\nbase = ", "\nbase_sepolia = ")
	ports := []string{"TEPPI_API_LISTEN=" + listen, "TEPPI_API_OPERATOR_LISTEN=127.0.0.1:0", "TEPPI_API_CHECK_CACHE=0s"}
	s := newTerminal(t, ports...)
	get := func(path string) string { return s.run("curl -s http://" + listen + path) }

	says(t, s.run(page.next("init")), "Created teppi.toml")
	seed := s.read("teppi-data/keys/wallet_seed.json")
	s.write("teppi.toml", page.next("[rpc]"))
	says(t, s.run("teppi init"), "Nothing was changed")
	if s.read("teppi-data/keys/wallet_seed.json") != seed {
		t.Fatal("a second init replaced the seed")
	}
	says(t, s.run(page.next("wallets status")), "USDC on base-sepolia to 0x")
	faucet(t, world, s)
	says(t, s.run(page.next("doctor")), "Sent $0.50")

	daemon := s.start(page.next("serve"))
	daemon.until("the top-ups are final", func() bool { return strings.Contains(s.run("teppi wallets status"), "Transfers not yet final: 0") })
	says(t, s.run(page.next("catalog add")), "Payable.", "It is paid within the budget.")
	daemon.logs("paid request sent")
	daemon.logs("paid probe judged")
	var answer scorecard.Answer
	daemon.until("the paid card leads", func() bool {
		answer = decoded[scorecard.Answer](t, get("/v1/check?url="+url))
		return answer.Tier != nil && *answer.Tier == "OUTCOME_VERIFIED"
	})
	says(t, s.run(page.next("audit")), `"band":"UNRATED"`, `"sample_count":1`, "Receipts checked: 1.", "Differences: 0.")
	if paid := must(world.Chain.TransfersTo(common.HexToAddress(answer.Payee.Address))); len(paid) != 1 {
		t.Fatalf("the chain shows %v", paid)
	}

	market := newTerminal(t, "DATABASE_URL="+pgtest.URL(t))
	market.run("teppi init")
	says(t, market.run(page.next("plan --capabilities")), "$30.00", "$8.58", "$7.56", "max_size = 111")
	market.write("endpoints.csv", "url,name\n"+url+",tides\nhttps://mail.example/send,mail\n")
	says(t, market.run(page.next("import")), "2 added")
	market.write("teppi.toml", page.next("[[catalog.pay]]"))
	says(t, market.run(page.next("catalog list")), " paid ", " denied ")

	says(t, s.run(page.next("pause")), "Signing is paused", "Signing is on")
	s.run(page.next("pg_dump"))
	cardPath := "/v1/trust/" + *answer.CapabilityID
	card := get(cardPath)
	daemon.stop()

	restored := newTerminal(t, ports...)
	for _, name := range []string{
		"teppi.toml", "teppi.passphrase", "teppi.sql",
		"teppi-data/keys/wallet_seed.json", "teppi-data/keys/card_key.json", "teppi-data/keys/check_key.json",
	} {
		restored.write(name, s.read(name))
	}
	restored.run(page.next("psql"))
	says(t, restored.run("! teppi doctor"), "database_behind", "teppi reconcile")
	says(t, restored.run(`teppi database exec psql -Atc "SELECT count(*) || ' begun' FROM reconciliations"; test ! -e teppi-data/state`),
		"0 begun")
	// Signing stopped an hour ago, so there is no signature to wait for.
	restored.run(`teppi database exec psql -c "INSERT INTO reconciliations (stopped_at, noticed) VALUES (now() - interval '1 hour', false)"`)
	says(t, restored.run(page.next("reconcile")), "now on record: 0.", "is reconciled", "Receipts checked: 1.", "Differences: 0.")
	restored.start("teppi serve")
	says(t, restored.run(page.next("keys rotate")), "The card key is now", "The check key is now")
	keys := decoded[scorecard.Keys](t, get("/.well-known/teppi-keys.json"))
	if _, err := keys.Verify([]byte(card), scorecard.ForCards); err != nil || len(keys.Keys) != 4 || get(cardPath) != card {
		t.Errorf("after a restore and a rotation, %d keys and the card %s (%v)", len(keys.Keys), get(cardPath), err)
	}
	if len(page.blocks) > 0 {
		t.Errorf("never run: %s", page.blocks[0][1])
	}
}
