package host_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestBatchesGoBySizeThenByTime(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.BatchMax = 2
	r.start()
	first := r.ask()
	r.clock.Advance(r.config.BatchWait - time.Second)
	r.sameJSON(r.get("/v1/receipts/"+first.ReceiptHash.Hex()).body, `{"status":"pending"}`)
	r.sameJSON(r.get("/health").body, fmt.Sprintf(`{"ok":true,"model":"lab/model","kid":%q,"pending":1}`, r.config.Key.ID))
	second, third := r.ask(), r.ask()
	r.anchored(first, second)
	if n := r.pending(); n != 1 {
		t.Errorf("%d pending, want the third", n)
	}
	r.clock.Advance(r.config.BatchWait)
	r.anchored(third)
	r.batches("[2 1]", 2)

	a := first.Anchor
	r.sameJSON(r.get(fmt.Sprintf("/v1/receipts/0x%X", first.ReceiptHash[:])).body, fmt.Sprintf(`{
		"status":"anchored","body":%s,"jws":%q,"root":"%s","proof":["%s"],"anchorTx":"%s","reproduce":{
			"chainId":84532,"contract":"%s","function":"verifyReceipt(uint256,bytes32,bytes32[],bytes32)","args":["%d","%s",["%[4]s"],"%[3]s"],
			"cast":"cast call %[6]s \"verifyReceipt(uint256,bytes32,bytes32[],bytes32)(bool)\" `+
		`%[7]d %[8]s \"[%[4]s]\" %[3]s --rpc-url \"$RPC_URL\""}}`,
		must(receipt.Decode(first.JWS)).Payload, first.JWS, a.Root, a.Proof[0], a.Tx, client.Anchor, r.config.Agent, first.ReceiptHash))
	r.sameJSON(r.get("/v1/receipts/"+third.ReceiptHash.Hex()).get("[proof,reproduce.args.2]").Raw, `[[],[]]`)
	r.refused(r.get("/v1/receipts/"+first.ReceiptHash.Hex()[2:]), 400, "receipt hash must be 0x + 64 hex")
	r.refused(r.get("/v1/receipts/"+common.Hash{}.Hex()), 404, "unknown receipt")

	statements := []string{`UPDATE assay_receipts SET root = NULL, proof = NULL WHERE hash = $1`, `DELETE FROM assay_receipts WHERE hash = $1`}
	for _, sql := range statements {
		if _, err := db.Exec(t.Context(), sql, first.ReceiptHash[:]); err == nil || !strings.Contains(err.Error(), "is refused") {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestReceiptsQueueThroughAnOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.BatchWait = 0
	r.chainDown()
	all := []*receipt.Saved{r.start().ask()}
	r.until("the anchor fails", func() bool { return r.get("/health").get("anchorError").Exists() })
	all = append(all, r.ask(), r.ask(), r.ask())
	if health := r.get("/health"); health.get("pending").Int() != 4 || strings.Contains(health.body, "127.0.0.1") {
		t.Errorf("health %s", health.body)
	}
	r.rpc.Store(nil)
	r.anchored(all...)
	r.batches("[1 3]", 2)
}

func TestFallbackTakesOverFromALostReply(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.BatchMax, r.config.Chain.FallbackRPC = 1, chain.URL()
	r.hook(func(method string, forward func()) bool {
		if forward(); method == "eth_sendRawTransaction" {
			r.chainDown()
			return false
		}
		return true
	})
	r.start().anchored(r.ask(), r.ask())
	r.batches("[1 1]", 2)
}

func TestAStrangerMayAnchorFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.BatchMax = 1
	r.chainDown()
	s := r.start().ask()
	root := receipt.Root(*s.ReceiptHash, nil)
	sigR, sigS, _ := r.config.Key.Sign(onchain.AnchorMessage(client.ChainID, client.Anchor, r.config.Agent, root, 1))
	must(client.Send(t.Context(), r.owner, client.Anchor, contracts.Anchor.PackAnchor(onchain.ID(r.config.Agent), root, 1, sigR, sigS)))
	r.rpc.Store(nil)
	r.anchored(s)
	r.batches("[1]", 0)
}

func TestTwoProcessesServeOneHost(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.BatchMax = 4
	twin := must(host.Start(t.Context(), db, r.start().config))
	defer twin.Close()
	all := make([]*receipt.Saved, 12)
	var asking sync.WaitGroup
	for i := range all {
		asking.Go(func() { all[i] = (&rig{T: t, url: []string{r.url, twin.URL}[i%2]}).ask() })
	}
	asking.Wait()
	r.anchored(all...)
	r.batches("[4 4 4]", 3)
}

func TestAnAnchorIsWatchedUntilFinal(t *testing.T) {
	r := newRig(t)
	r.config.BatchMax = 1
	s := r.start().ask()
	r.anchored(s)
	r.stop()
	must(0, chain.Reorg(1))
	r.batches("[]", 0)

	r.start().until("the anchor is back", func() bool { return r.verdict(*s, "anchored") == receipt.Pass && r.pending() == 0 })
	r.anchored(s)
	r.batches("[1]", 1)
	must(0, chain.Finalize())
	r.start().until("it is final", func() bool {
		return pgtest.Value[bool](t, db, `SELECT final FROM assay_batches WHERE root = $1`, s.Anchor.Root[:])
	})
}

func TestReceiptsOutliveTheirKey(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Key.ID = "host-key-2026-09"
	old := r.config.Key
	anchored := r.start().ask()
	r.clock.Advance(time.Hour)
	r.anchored(anchored)

	r.newKey()
	middle := r.config.Key
	waiting := r.start().ask()
	r.newKey()
	r.config.Retired = []hostkey.Public{old.Public, middle.Public}
	r.start().clock.Advance(time.Hour)
	r.sameJSON(r.get("/.well-known/jwks.json").get("keys.#.[kid,status,use,d]").Raw,
		fmt.Sprintf(`[[%q,"sig"],["host-key-2026-09","retired","sig"],[%q,"retired","sig"]]`, r.config.Key.ID, middle.ID))
	anchored.JWKS = r.ask().JWKS
	waiting.JWKS = anchored.JWKS
	r.anchored(anchored, waiting)

	r.config.Retired = append(r.config.Retired, r.config.Key.Public)
	if _, err := host.Start(t.Context(), db, r.config); err == nil || !strings.Contains(err.Error(), "two keys") {
		t.Errorf("with the current key retired: %v", err)
	}
}
