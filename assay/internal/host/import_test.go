package host_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

// oldReceipt signs a receipt without the host, and returns it with its line of receipts.jsonl.
func (r *rig) oldReceipt(agent uint64, nonce string) (*receipt.Saved, string) {
	key := r.config.Key
	signed := must(receipt.Sign(receipt.Body{
		V: receipt.Version, Host: receipt.Host{AgentID: receipt.AgentID(client.ChainID, agent), KeyID: key.ID, Alg: receipt.Algorithm},
		Req: receipt.Request{Params: []byte(`{}`)}, Nonce: nonce,
	}, key.Private))
	return &receipt.Saved{ReceiptHash: &signed.Hash, JWS: signed.JWS, JWKS: receipt.KeySet{Keys: []receipt.Key{key.JWK()}}},
		fmt.Sprintf(`{"hash":"%s","body":%s,"jws":%q}`, signed.Hash, must(json.Marshal(signed.Body)), signed.JWS)
}

func TestImport(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	dir, agent := t.TempDir(), r.config.Agent
	r.config.ImportDir = dir
	a, lineA := r.oldReceipt(agent, "a")
	b, lineB := r.oldReceipt(agent, "b")
	waiting, lineWaiting := r.oldReceipt(agent, "c")
	_, foreign := r.oldReceipt(agent+1, "d")
	root, proofs, _ := receipt.Tree([]common.Hash{*a.ReceiptHash, *b.ReceiptHash})
	sigR, sigS, _ := r.config.Key.Sign(onchain.AnchorMessage(client.ChainID, client.Anchor, agent, root, 2))
	mined := must(client.Send(t.Context(), r.owner, client.Anchor, contracts.Anchor.PackAnchor(onchain.ID(agent), root, 2, sigR, sigS)))
	batch := fmt.Sprintf(`{"root":"%s","count":2,"anchorTx":"%s","proofs":%s,"anchoredAt":1}`+"\n", root, mined.TxHash,
		must(json.Marshal(proofs)))
	write := func(receipts, batches string) {
		must(0, os.WriteFile(filepath.Join(dir, "receipts.jsonl"), []byte(receipts), 0o600))
		must(0, os.WriteFile(filepath.Join(dir, "batches.jsonl"), []byte(batches), 0o600))
	}

	for _, tt := range [][3]string{
		{lineA + "\n{\n" + lineB, "", "receipts.jsonl, line 2"},
		{strings.Replace(lineA, `"nonce":"a"`, `"nonce":"z"`, 1), "", "not the one that was signed"},
		{lineA + "\r" + lineB + "\r", "", "ended by a line feed"},
		{lineA + "\n" + lineB + "]", "", "line 2: a line must be one JSON object"},
		{lineA + "\n" + foreign, "", "and this host is"},
		{lineA, batch, "1 of its receipts are not in receipts.jsonl"},
		{lineA + "\n" + lineB, strings.Replace(batch, root.Hex(), common.Hash{}.Hex(), 1), "does not lead to the root"},
	} {
		write(tt[0], tt[1])
		_, err := host.Start(t.Context(), db, r.config)
		kept := pgtest.Value[int](t, db, `SELECT count(*) FROM assay_receipts WHERE host = $1`, receipt.AgentID(client.ChainID, agent))
		if err == nil || !strings.Contains(err.Error(), tt[2]) || kept != 0 || len(must(filepath.Glob(dir+"/*.jsonl"))) != 2 {
			t.Fatalf("want %q and no change, got %v and %d receipts", tt[2], err, kept)
		}
	}

	// The second time is as after a crash between the commit and the renaming.
	for range 2 {
		write("\ufeff"+lineA+"\r\n\r\n"+lineB+"\n"+lineA+"\n"+lineWaiting+"\n"+foreign[:50], batch)
		r.start().anchored(a, b, waiting)
		r.batches("[2 1]", 1)
	}
	var names []string
	for _, entry := range must(os.ReadDir(dir)) {
		names = append(names, entry.Name())
	}
	want := "batches.jsonl.2.imported batches.jsonl.imported receipts.jsonl.2.imported receipts.jsonl.imported"
	if strings.Join(names, " ") != want {
		t.Errorf("files %v", names)
	}
}
