package standin

import (
	"crypto/ecdsa"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay/eip3009"
)

const payee = "0x1111111111111111111111111111111111111111"

var now = time.Unix(1_800_000_000, 0)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOnlyLoopbackAddressesAreTaken(t *testing.T) {
	for address, want := range map[string]string{
		"127.0.0.1:4020": "127.0.0.1:4020", "localhost:4020": "127.0.0.1:4020", "http://[::1]:4020/": "[::1]:4020",
	} {
		if got, err := parseAddress(address); err != nil || got.String() != want {
			t.Errorf("%s is read as %s (%v), want %s", address, got, err, want)
		}
	}
	for _, address := range []string{
		"", ":4020", "0.0.0.0:4020", "[::]:4020", "192.0.2.1:4020", "localhost.example:4020", "127.0.0.1", "127.0.0.1:0",
		"https://127.0.0.1:4020",
	} {
		if _, err := parseAddress(address); !errors.Is(err, ErrAddress) {
			t.Errorf("%q gives %v", address, err)
		}
	}
}

// newOrder returns a good order for $0.01, valid for a minute.
func newOrder(key *ecdsa.PrivateKey, version int, signedAt time.Time) (string, common.Hash) {
	rail, _ := rails.Find("base")
	transfer := eip3009.Transfer{Rail: rail, To: common.HexToAddress(payee), Amount: money.Units(10_000), Version: version}
	signed := must(eip3009.Sign(key, transfer, transfer.Amount, signedAt))
	chosen := `"scheme":"exact","network":"base"`
	asked := `"network":"base","maxAmountRequired":"10000"`
	if version == 2 {
		chosen = `"accepted":{"scheme":"exact","network":"eip155:8453"}`
		asked = `"network":"eip155:8453","amount":"10000"`
	}
	return fmt.Sprintf(`{"paymentPayload":{"x402Version":%d,%s,"payload":%s},
		"paymentRequirements":{"scheme":"exact",%s,"payTo":%q,"asset":%q,"extra":{"name":"USD Coin","version":"2"}}}`,
		version, chosen, must(signed.Payload()), asked, payee, rail.Token.Hex()), signed.Nonce
}

func post[T any](url, body string) (answer T) {
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	must(response, err) //nolint:bodyclose // It is closed below.
	defer response.Body.Close()
	return must(answer, json.NewDecoder(response.Body).Decode(&answer))
}

func TestPaymentsAreChecked(t *testing.T) {
	key := must(crypto.GenerateKey())
	spare := must(net.Listen("tcp", "127.0.0.1:0"))
	spare.Close()
	f := must(Start(spare.Addr().String(), crypto.PubkeyToAddress(key.PublicKey), clock.NewManual(now)))
	defer f.Close()
	for _, version := range []int{1, 2} {
		for _, tt := range []struct {
			name, from, to, want string
			age                  time.Duration
			stranger             bool
		}{
			{name: "a changed value", from: `"value":"10000"`, to: `"value":"10001"`, want: invalidSignature},
			{name: "a long signature", from: `"signature":"0x`, to: `"signature":"0x00`, want: invalidSignature},
			{name: "a higher price", from: `"10000","payTo"`, to: `"10001","payTo"`, want: valueMismatch},
			{name: "a lower price", from: `"10000","payTo"`, to: `"9999","payTo"`, want: valueMismatch},
			{name: "another payee", from: `"payTo":"0x1`, to: `"payTo":"0x2`, want: recipientMismatch},
			{name: "another token", from: `"asset":"0x8`, to: `"asset":"0x9`, want: invalidRequirements},
			{name: "another domain", from: "USD Coin", to: "USDC", want: invalidRequirements},
			{name: "another network", from: `"network":"`, to: `"network":"x`, want: networkMismatch},
			{name: "another scheme", from: "exact", to: "upto", want: invalidScheme},
			{name: "another version", from: `"x402Version":`, to: `"x402Version":3`, want: invalidVersion},
			{name: "not JSON", from: "{", to: "<", want: invalidPayload},
			{name: "about to expire", age: 55 * time.Second, want: expired},
			{name: "another payer", stranger: true, want: insufficientBalance},
		} {
			signer := key
			if tt.stranger {
				signer = must(crypto.GenerateKey())
			}
			body, nonce := newOrder(signer, version, now.Add(-tt.age))
			body = strings.Replace(body, tt.from, tt.to, 1)
			verified, settled := post[verifyResponse](f.URL+"/verify", body), post[settleResponse](f.URL+"/settle", body)
			if verified.Valid || verified.Reason != tt.want || settled.Success || settled.Reason != tt.want || f.Payment(nonce).Accepted {
				t.Errorf("v%d, %s: %+v and %+v, want %s", version, tt.name, verified, settled, tt.want)
			}
		}

		body, nonce := newOrder(key, version, now)
		if got := post[verifyResponse](f.URL+"/verify", body); !got.Valid || f.Payment(nonce) != (Payment{Accepted: true}) {
			t.Errorf("v%d: a good payment is verified as %+v, and noted as %+v", version, got, f.Payment(nonce))
		}
		first, second := post[settleResponse](f.URL+"/settle", body), post[settleResponse](f.URL+"/settle", body)
		if !first.Success || first.Transaction != f.Payment(nonce).Transaction || second.Success || second.Reason != nonceUsed {
			t.Errorf("v%d: settled as %+v, and then as %+v", version, first, second)
		}
	}
	early, _ := newOrder(key, 1, now.Add(time.Hour))
	if got := post[verifyResponse](f.URL+"/verify", early); got.Reason != notYetValid {
		t.Errorf("a payment from the future: %+v", got)
	}
}
