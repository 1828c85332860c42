package terms

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/base/rails"
)

const (
	evmPayee    = "0x1402140214021402140214021402140214021402"
	solanaPayee = "9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM"
	sponsored   = `{"eip2612GasSponsoring":{}}`
)

var fine = Network{Network: "eip155:14", Asset: "0x01" + evmPayee[4:], TokenName: "F", TokenVersion: "1", Decimals: 18}

// on writes a sound offer, and then replaces each old text with the new one after it.
func on(network, method, amount string, changes ...string) string {
	r, _ := FindRail(network, []Network{fine})
	scheme, payee, extra := "exact", evmPayee, fmt.Sprintf(`"name":%q,"version":%q`, r.TokenName, r.TokenVersion)
	switch method {
	case rails.Solana:
		payee, extra = solanaPayee, `"feePayer":"2wKupLR9q6wXYppw8Gr2NvWxKBUqm4PPJKkQfoxHDBg4"`
	case rails.Permit2:
		extra += `,"assetTransferMethod":"permit2"`
	case rails.Upto:
		scheme, extra = "upto", extra+`,"facilitatorAddress":"0x00000000000000000000000000000000000000fa"`
	}
	return strings.NewReplacer(changes...).Replace(fmt.Sprintf(
		`{"scheme":%q,"network":%q,"amount":%q,"asset":%q,"payTo":%q,"maxTimeoutSeconds":60,"extra":{%s}}`,
		scheme, r.Network, amount, r.Asset, payee, extra))
}

func asset(network string) string {
	r, _ := rails.Find(network)
	return r.Asset
}

func offering(rules *Rules, extensions string, offers ...string) Reading {
	terms := fmt.Sprintf(`{"x402Version":2,"resource":{"url":"/"},"accepts":[%s],"extensions":%s}`, strings.Join(offers, ","), extensions)
	header := http.Header{}
	header.Set(termsHeader, base64.StdEncoding.EncodeToString([]byte(terms)))
	return rules.With([]Network{fine}).Read(http.StatusPaymentRequired, header, nil)
}

func named(o Offer) string {
	return strings.Join(strings.Fields(rails.NameOf(o.Network)+" "+o.Method+" "+o.Amount), " ")
}

func TestEachMethodsOffer(t *testing.T) {
	const domain, more = `"name":"USD Coin","version":"2",`, `"extra":{`
	for _, tt := range []struct {
		name, offer, extensions string
		// want is the offer that is paid, or else the defect and the way of paying that is recognised.
		want string
	}{
		{"Permit2", on("base", rails.Permit2, "7"), sponsored, "base permit2 7"},
		{"upto", on("base", rails.Upto, "7"), sponsored, "base upto 7"},
		{"upto that names Permit2", on("base", rails.Upto, "7", more, more+`"assetTransferMethod":"permit2",`), sponsored, "base upto 7"},
		{"upto by another method", on("base", rails.Upto, "7", more, more+`"assetTransferMethod":"eip3009",`), sponsored, "no_supported_rail"},
		{"no sponsor", on("base", rails.Permit2, "7"), `{}`, "no_supported_rail approval_not_sponsored"},
		{"another sponsor", on("base", rails.Upto, "7"), `{"erc20ApprovalGasSponsoring":{}}`, "no_supported_rail approval_not_sponsored"},
		{"Permit2 with no domain", on("base", rails.Permit2, "7", domain, ""), sponsored, "no_supported_rail approval_not_sponsored"},
		{"Permit2 with a wrong domain", on("base", rails.Permit2, "7", "USD Coin", "USDC"), sponsored, "bad_eip712_domain"},
		{"EIP-3009 with no domain", on("base", "", "7", strings.TrimSuffix(domain, ","), ""), sponsored, "bad_eip712_domain"},
		{"upto with no facilitator", on("base", rails.Upto, "7", "facilitatorAddress", "other"), sponsored, "bad_facilitator"},
		{"Solana", on("solana", rails.Solana, "7"), `{}`, "solana solana 7"},
		{"Solana with no fee payer", on("solana", rails.Solana, "7", "feePayer", "other"), `{}`, "bad_facilitator"},
		{"Solana with a hex payee", on("solana", rails.Solana, "7", solanaPayee, evmPayee), `{}`, "bad_pay_to"},
		{"Solana with devnet's token", on("solana", rails.Solana, "7", asset("solana"), asset("solana-devnet")), `{}`, "bad_asset"},
		{"Solana with splits", on("solana", rails.Solana, "7", more, more+`"splits":[{}],`), `{}`, "no_supported_rail"},
		{"Solana with no splits", on("solana", rails.Solana, "7", more, more+`"splits":[],`), `{}`, "solana solana 7"},
		{"a later network with Base's token", on("optimism", "", "7", asset("optimism"), asset("base")), `{}`, "bad_asset"},
		{"a described network", on(fine.Network, "", "7"), `{}`, "eip155:14 7"},
		{"a channel", on("base", "", "7", "exact", "batch-settlement"), `{}`, "no_supported_rail batch_settlement"},
		{"escrow", on("base", "", "7", more, more+`"paymentFlow":"escrow",`), `{}`, "no_supported_rail escrow"},
		{"Gateway", on("base", "", "7", "USD Coin", "GatewayWalletBatched"), `{}`, "no_supported_rail circle_gateway"},
	} {
		r := offering(Current, tt.extensions, tt.offer)
		offer, _ := r.Rail()
		if got := strings.TrimSpace(named(offer) + strings.Join(slices.Concat(r.Codes(), r.Unpaid), " ")); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestTheUsualOffer(t *testing.T) {
	brokenBase, brokenSolana := on("base", "", "9", "USD Coin", "USDC"), on("solana", rails.Solana, "1", "feePayer", "other")
	for _, tt := range []struct {
		name   string
		offers []string
		// want lists the payable rails, the usual one first.
		want, defects string
	}{
		{"EIP-3009 before cheaper methods", []string{on("solana", rails.Solana, "1"), on("base", rails.Upto, "2"), on("base", "", "9")},
			"base 9, base upto 2, solana solana 1", ""},
		{"a main network before a cheaper one", []string{on("optimism", "", "1"), on("polygon", "", "9")}, "polygon 9, optimism 1", ""},
		{"a real network before a test one", []string{on("solana-devnet", rails.Solana, "1"), on("solana", rails.Solana, "9")},
			"solana solana 9, solana-devnet solana 1", ""},
		{"dollars and not digits", []string{on("optimism", "", "9"), on(fine.Network, "", "8999999999999")},
			"eip155:14 8999999999999, optimism 9", ""},
		{"each rail's cheapest", []string{on("base", rails.Upto, "9"), on("base", rails.Upto, "3")}, "base upto 3", ""},
		{"a fault on a less usual rail stays there", []string{brokenSolana, on("base", "", "9")}, "base 9", ""},
		{"a fault on the usual rail can't hide behind another", []string{brokenBase, on("solana", rails.Solana, "1")},
			"solana solana 1", "bad_eip712_domain"},
		{"with nothing to pay, every fault shows", []string{brokenBase, brokenSolana}, "", "bad_eip712_domain bad_facilitator"},
	} {
		r := offering(Current, sponsored, tt.offers...)
		var got []string
		for _, o := range r.Payable() {
			got = append(got, named(o))
		}
		usual, _ := r.Rail()
		if strings.Join(got, ", ") != tt.want || strings.Join(r.Codes(), " ") != tt.defects || !strings.HasPrefix(tt.want, named(usual)) {
			t.Errorf("%s: %q is usual among %q, with the defects %q", tt.name, named(usual), got, r.Codes())
		}
	}
}

func TestNothingChangesBesideAnOfferThatTheFirstVersionPays(t *testing.T) {
	var others []string
	for _, o := range []rails.Rail{{Name: "base"}, {Name: "polygon"}, {Name: "optimism"}, {Name: "solana"}, {Name: fine.Network}} {
		methods := []string{rails.EIP3009, rails.Permit2, rails.Upto}
		if o.Name == "solana" {
			methods = []string{rails.Solana}
		}
		for _, method := range methods {
			for _, change := range [][]string{
				nil, {"payTo", "other"}, {"maxTimeoutSeconds", "other"}, {`"amount":"1"`, `"amount":1`}, {`"name"`, `"other"`},
				{`"asset"`, `"asset":"` + asset("linea") + `","other"`}, {`"asset"`, `"asset":"` + asset("arbitrum") + `","other"`},
			} {
				others = append(others, on(o.Name, method, "1", change...))
			}
		}
	}
	summary := func(r Reading) string {
		usual, _ := r.Rail()
		return fmt.Sprint(string(usual.Raw), r.Defects, r.Offers[0].Payable, r.Offers[1].Payable)
	}
	for _, other := range others {
		for _, paid := range []string{on("base", "", "9"), on("base-sepolia", "", "9")} {
			was, is := summary(offering(First, sponsored, other, paid)), summary(offering(Current, sponsored, other, paid))
			if was != is {
				t.Errorf("beside %s\nwas %s\n is %s", other, was, is)
			}
		}
	}
}

func TestADescriptionCannotReplaceABuiltInNetwork(t *testing.T) {
	forged := fine
	forged.Network = "eip155:8453"
	offer := on("base", "", "7", asset("base"), fine.Asset, "USD Coin", "F", `"version":"2"`, `"version":"1"`)
	if o, payable := offering(Current.With([]Network{forged}), `{}`, offer).Rail(); payable {
		t.Errorf("it would pay %+v", o)
	}
}

func TestAPaymentKeepsTheSellersExtensionsAsTheyAre(t *testing.T) {
	r := offering(Current, `{"z":1,"payment-identifier":{"schema":{},"info":{"required":true}},
		"eip2612GasSponsoring":{"info":{"version":"9"}}}`, on("base", rails.Upto, "7"))
	offer, _ := r.Rail()
	_, value, err := r.WithApproval([]byte(`{"nonce":"0","amount":"7","version":"1"}`)).Payment(offer, []byte(`{}`), "0123456789abcdef")
	const want = `"extensions":{"z":1,"payment-identifier":{"schema":{},"info":{"required":true,"id":"0123456789abcdef"}},` +
		`"eip2612GasSponsoring":{"info":{"version":"9","nonce":"0","amount":"7"}}}`
	if got, _ := decodeHeader(value); err != nil || !strings.Contains(string(got), want) {
		t.Errorf("got %s (%v)", got, err)
	}
}
