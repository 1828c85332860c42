package recordtest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/teppi/teppi/internal/base/rails"
)

// SolanaPayee is the usual payee on Solana.
const SolanaPayee = "9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM"

// Offer is one of several in a 402.
type Offer struct {
	// Network is a short name, and Method is as in package rails. On Solana it may be left out.
	Network, Method string
	// PayTo is the usual payee, and Amount 1000, unless set.
	PayTo  string
	Amount int
}

func (o Offer) complete() (Offer, rails.Rail) {
	on, _ := rails.Find(o.Network)
	if on.Family() == rails.SolanaFamily {
		o.Method, o.PayTo = rails.Solana, cmp.Or(o.PayTo, SolanaPayee)
	}
	o.PayTo, o.Amount = cmp.Or(o.PayTo, Payee), cmp.Or(o.Amount, 1000)
	return o, on
}

// Terms is the Payment-Required header of a 402, with the same output schema as the usual one.
func Terms(url string, offers ...Offer) string {
	var accepts []string
	for _, o := range offers {
		o, on := o.complete()
		scheme, extra := "exact", fmt.Sprintf(`"name":%q,"version":%q`, on.TokenName, on.TokenVersion)
		switch o.Method {
		case rails.Solana:
			extra = `"feePayer":"2wKupLR9q6wXYppw8Gr2NvWxKBUqm4PPJKkQfoxHDBg4"`
		case rails.Permit2:
			extra += `,"assetTransferMethod":"permit2"`
		case rails.Upto:
			scheme = "upto"
			extra += `,"facilitatorAddress":"0x00000000000000000000000000000000000000fa"`
		}
		accepts = append(accepts, fmt.Sprintf(`{"scheme":%q,"network":%q,"amount":"%d","payTo":%q,"asset":%q,"maxTimeoutSeconds":60,`+
			`"extra":{%s},"outputSchema":%s}`, scheme, on.Network, o.Amount, o.PayTo, on.Asset, extra, outputSchema))
	}
	terms := fmt.Sprintf(`{"x402Version":2,"resource":{"url":%q},"accepts":[%s],"extensions":{"eip2612GasSponsoring":{}}}`,
		url, strings.Join(accepts, ","))
	return base64.StdEncoding.EncodeToString([]byte(terms))
}
