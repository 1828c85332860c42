package permit2

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/big"
	"net/http"
	"os"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/internal/testkit/tools"
)

func TestOurPermitsAreTheOfficialClientsByteForByte(t *testing.T) {
	rail, _ := rails.Find("base-sepolia")
	key := crypto.ToECDSAUnsafe(bytes.Repeat([]byte{2}, 32))
	for file, method := range map[string]string{"permit2-exact.json": rails.Permit2, "permit2-upto.json": rails.Upto} {
		var vector struct {
			Exchanges []struct {
				RequestHeaders, ResponseHeaders map[string]string
				Decoded                         struct {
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
		header := http.Header{}
		header.Set("PAYMENT-REQUIRED", vector.Exchanges[0].ResponseHeaders["PAYMENT-REQUIRED"])
		reading := terms.Read(http.StatusPaymentRequired, header, nil)
		offer, _ := reading.Rail()
		name, value, unpayable := reading.WithApproval(approval).Payment(offer, payload, "")
		if err := errors.Join(err, unpayable); err != nil || value != vector.Exchanges[1].RequestHeaders[name] {
			got, _ := base64.StdEncoding.DecodeString(value)
			want, _ := base64.StdEncoding.DecodeString(vector.Exchanges[1].RequestHeaders[name])
			t.Errorf("%s: got %s (%v)\nwant %s", file, got, err, want)
		}
		if spent, direct := NonceOf(rail.Token, Proxies[method], vector.Transaction.Input); !direct || spent != signed.Nonce {
			t.Errorf("%s: the facilitator's call is read as spending %s (%t), want %s", file, spent, direct, signed.Nonce)
		}
		// The facilitator took 3,700 of the ceiling, where we try the whole.
		input := bytes.Replace(vector.Transaction.Input, common.BigToHash(big.NewInt(3700)).Bytes(), common.BigToHash(signed.Value).Bytes(), 1)
		if !bytes.HasPrefix(input, signed.SettleData()) {
			t.Errorf("%s: we try %x\nand the facilitator sent %x", file, signed.SettleData(), input)
		}
	}
}
