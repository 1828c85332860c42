package permit2

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"math/big"
	"os"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/testkit/tools"
)

func TestOurPermitsAreTheOfficialClientsByteForByte(t *testing.T) {
	rail, _ := rails.Find("base-sepolia")
	key := crypto.ToECDSAUnsafe(bytes.Repeat([]byte{2}, 32))
	for file, method := range map[string]string{"permit2-exact.json": rails.Permit2, "permit2-upto.json": rails.Upto} {
		var vector struct {
			Exchanges []struct {
				Decoded struct {
					Payment struct {
						Payload    json.RawMessage
						Extensions struct {
							EIP2612GasSponsoring struct{ Info map[string]string }
						}
					}
				}
			}
			Transaction struct{ Input hexutil.Bytes }
		}
		var theirs Payload
		data, _ := os.ReadFile(tools.Shared(t, "x402/vectors/"+file))
		if err := json.Unmarshal(data, &vector); err != nil {
			t.Fatal(err)
		}
		payment := vector.Exchanges[1].Decoded.Payment
		if err := json.Unmarshal(payment.Payload, &theirs); err != nil {
			t.Fatal(err)
		}
		a, info := theirs.Authorization, payment.Extensions.EIP2612GasSponsoring.Info
		nonce, _ := new(big.Int).SetString(a.Nonce, 10)
		approvalNonce, _ := new(big.Int).SetString(info["nonce"], 10)
		signed, err := Signed{
			Rail: rail, Method: method, To: common.HexToAddress(a.Witness.To), Facilitator: common.HexToAddress(a.Witness.Facilitator),
			Value: big.NewInt(10_000), Nonce: common.BigToHash(nonce), Deadline: a.Deadline, Approval: &Approval{Nonce: approvalNonce},
		}.signedBy(key)
		if err != nil {
			t.Fatal(err)
		}
		payload, approval, err := signed.Encode()
		var want bytes.Buffer
		if err := errors.Join(err, json.Compact(&want, payment.Payload)); err != nil || !bytes.Equal(payload, want.Bytes()) {
			t.Errorf("%s: got %s (%v)\nwant %s", file, payload, err, &want)
		}
		ours := map[string]string{"description": info["description"]}
		if err := json.Unmarshal(approval, &ours); err != nil || !maps.Equal(ours, info) {
			t.Errorf("%s: the approval is %v (%v), want %v", file, ours, err, info)
		}
		// The facilitator took 3,700 of the ceiling, where we try the whole.
		input := bytes.Replace(vector.Transaction.Input, common.BigToHash(big.NewInt(3700)).Bytes(), common.BigToHash(signed.Value).Bytes(), 1)
		if !bytes.HasPrefix(input, signed.SettleData()) {
			t.Errorf("%s: we try %x\nand the facilitator sent %x", file, signed.SettleData(), input)
		}
	}
}
