package host_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/passkey"
	"github.com/teppi/teppi/assay/internal/receipt"
)

const malformedCosign = "body must be {receiptHash, qx, qy, auth: {r, s, challengeIndex, typeIndex, authenticatorData, clientDataJSON}}"

func cosignature(key hostkey.Key, hash common.Hash) string {
	return string(must(json.Marshal(must(passkey.Sign(key, hash)))))
}

func (r *rig) cosign(body string, headers ...string) reply {
	return r.do("POST", "/v1/cosign", strings.NewReader(body), headers...)
}

func TestCosignRelay(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Limits.Cosigns = 2
	key := must(hostkey.Generate())
	s := r.start().askNaming(new(key.Hash()))
	good := cosignature(key, *s.ReceiptHash)
	r.refused(r.cosign(cosignature(key, common.Hash{1})), 404, "unknown receipt: this host only relays co-signs for receipts it issued")
	r.refused(r.cosign(good), 409, "receipt is not anchored yet; retry after the next batch")
	r.clock.Advance(time.Hour)
	r.anchored(s)

	r.refused(r.cosign(strings.Replace(good, "localhost", "elsewhere", 1)), 502, "co-sign relay failed: BadCosignature")
	r.chainDown()
	r.refused(r.cosign(good), 502, "co-sign relay failed: the transaction could not be sent or confirmed")
	r.rpc.Store(nil)
	if got := r.cosign(cosignature(must(hostkey.Generate()), *s.ReceiptHash)); got.status != 200 || r.verdict(*s, "cosigned") != receipt.Fail {
		t.Errorf("a stranger's co-signature is relayed but must not count: %v", got)
	}

	// The same one four times at once, with its indexes as strings.
	good = regexp.MustCompile(`Index":(\d+)`).ReplaceAllString(good, `Index":"$1"`)
	replies := make([]reply, 4)
	var all sync.WaitGroup
	for i := range replies {
		all.Go(func() { replies[i] = r.cosign(good) })
	}
	all.Wait()
	slices.SortFunc(replies, func(a, b reply) int { return a.status - b.status })
	for _, late := range replies[1:] {
		r.refused(late, 502, "co-sign relay failed: AlreadyCosigned")
	}
	mined := must(client.Wait(t.Context(), common.HexToHash(replies[0].get("txHash").Str)))
	if mined.Logs[0].Topics[2] != key.Hash() || r.verdict(*s, "cosigned") != receipt.Pass {
		t.Errorf("relayed %v", replies[0])
	}
	r.refused(r.cosign(cosignature(must(hostkey.Generate()), *s.ReceiptHash)), 429,
		"co-sign relay is limited to 2 per hour for all clients together")
	r.batches("[1]", 3)
}

func TestCosignLimitCountsMalformedRequestsAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	good := cosignature(r.config.Key, common.Hash{1})
	members := []string{"receiptHash", "qx", "qy", "r", "s", "challengeIndex", "typeIndex", "authenticatorData", "clientDataJSON"}
	for _, member := range members {
		r.refused(r.cosign(strings.Replace(good, fmt.Sprintf("%q:", member), `"other":`, 1)), 400, malformedCosign)
	}
	r.clock.Advance(time.Minute)
	r.refused(r.cosign(strings.Replace(good, `"typeIndex":1`, `"typeIndex":-1`, 1)), 400, malformedCosign)
	r.start().refused(r.cosign(good), 429, "co-sign relay is limited to 10 per hour per IP")
	r.refused(r.cosign("{", "X-Forwarded-For", "192.0.2.1"), 400, malformedCosign)
	r.clock.Advance(59*time.Minute - time.Second)
	r.refused(r.cosign(good), 429, "co-sign relay is limited to 10 per hour per IP")
	r.clock.Advance(time.Second)
	r.refused(r.cosign(good+strings.Repeat(" ", 8192)), 413, "body is larger than 8192 bytes")
}
