package solanarail

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/testkit/tools"
)

type vector struct {
	Keys struct {
		FeePayer, Buyer, Seller struct{ Address solana.PublicKey }
	}
	Exchanges []struct {
		Decoded struct {
			Payment *struct {
				Payload  json.RawMessage
				Accepted struct{ PayTo solana.PublicKey }
			}
		}
	}
	Message        struct{ SHA256 string }
	GetTransaction *transactionAnswer
}

func TestOurPaymentsAreTheOfficialClientsByteForByte(t *testing.T) {
	files, _ := filepath.Glob(tools.Shared(t, "x402/vectors") + "/solana-*.json")
	if len(files) != 7 {
		t.Fatalf("found %d vectors", len(files))
	}
	rail, _ := rails.Find("solana-devnet")
	c := &cluster{rail: rail, mint: solana.MPK(rail.Asset)}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var v vector
			var theirs payload
			data, _ := os.ReadFile(file)
			if err := json.Unmarshal(data, &v); err != nil {
				t.Fatal(err)
			}
			carried := v.Exchanges[1].Decoded.Payment
			if err := json.Unmarshal(carried.Payload, &theirs); err != nil {
				t.Fatal(err)
			}
			tx, err := solana.TransactionFromBytes(theirs.Transaction)
			if err != nil {
				t.Fatal(err)
			}
			key, payee := pay.Key(bytes.Repeat([]byte{2}, 32)), c.walletOf(cmp.Or(carried.Accepted.PayTo, v.Keys.Seller.Address))
			s := start{final: holding{wallet: c.walletOf(publicKey(key))}, blockhash: tx.Message.RecentBlockhash}
			terms := pay.Terms{Amount: money.Units(10_000), Memo: string(tx.Message.Instructions[3].Data)}
			signed, err := c.signPayment(key, s, payee, v.Keys.FeePayer.Address, terms, time.Time{})
			if want, _ := json.Marshal(theirs); err != nil || !bytes.Equal(signed.Payload, want) {
				t.Fatalf("got %s (%v)\nwant %s", signed.Payload, err, want)
			}
			if read, ok := ReadPayload(carried.Payload); !ok || read.ID != signed.ID || read.Payer != v.Keys.Buyer.Address.String() {
				t.Errorf("a stranger reads it as %+v, and it is %+v", read, signed.Payment)
			}
			if v.GetTransaction == nil {
				return
			}
			landed, err := c.readLanded(*v.GetTransaction)
			if err != nil {
				t.Fatal(err)
			}
			if moved := c.transfers(landed, nil); len(moved) != 1 || moved[0].ID != v.Message.SHA256 || moved[0].ID != signed.ID ||
				moved[0].From != signed.Payer || moved[0].To != signed.Payee || moved[0].Amount.Cmp(terms.Amount) != 0 {
				t.Errorf("the transaction moved %+v", moved)
			}
		})
	}
}

func TestTransfersPairSendersWithReceivers(t *testing.T) {
	rail, _ := rails.Find("solana")
	c := &cluster{rail: rail, mint: solana.MPK(rail.Asset)}
	for want, gains := range map[string][]int64{
		"a>b 3, a>c 4":           {-7, 3, 4},
		"a>c 3, b>c 4":           {-3, -4, 7},
		"b>c 4, a>d 3":           {-3, -4, 4, 3},
		">c 2, >d 5, a> 3, b> 4": {-3, -4, 2, 5},
		">a 5":                   {5},
	} {
		tx, names := &landed{}, map[string]string{}
		for i, gain := range gains {
			w := c.walletOf(publicKey(pay.Key{byte(i)}))
			names[w.owner.String()] = string(rune('a' + i))
			tx.changes = append(tx.changes, change{uint64(i), w.account, w.owner, money.Units(10), money.Units(10 + gain)})
		}
		var got []string
		for _, moved := range c.transfers(tx, nil) {
			got = append(got, names[moved.From]+">"+names[moved.To]+" "+moved.Amount.String())
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%v gave %q, want %s", gains, got, want)
		}
	}
}
