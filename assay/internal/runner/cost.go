package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"net/url"

	"github.com/teppi/teppi/assay/internal/suite"
)

const (
	// The Assay project's estimates of one request's tokens.
	leastInput    = 700
	typicalOutput = 200
	// Codes and schemas take more tokens than prose.
	bytesPerToken = 3
)

// price is in US dollars a token.
type price struct{ in, out *big.Rat }

// newPrice is nil unless both amounts are plain numbers.
func newPrice(in, out string, scale *big.Rat) *price {
	p := &price{dollars(in), dollars(out)}
	if p.in == nil || p.out == nil {
		return nil
	}
	p.in.Mul(p.in, scale)
	p.out.Mul(p.out, scale)
	return p
}

// priceOf is the price of some requests with that many tokens in all. OpenRouter lists a fee a request for some endpoints.
func (e *Endpoint) priceOf(requests, in, out int) *big.Rat {
	times := func(amount *big.Rat, n int) *big.Rat { return new(big.Rat).Mul(amount, big.NewRat(int64(n), 1)) }
	cost := times(cmp.Or(dollars(e.listed.Pricing.Request), new(big.Rat)), requests)
	return cost.Add(cost, times(e.price.in, in)).Add(cost, times(e.price.out, out))
}

// Cost is what a run would spend, in US dollars.
type Cost struct {
	Model    string `json:"model"`
	Checks   string `json:"checks"`
	Requests int    `json:"requests_per_host"`
	// MostRequests is what a host that stays in doubt gets. The costs are those of Requests.
	MostRequests int `json:"most_requests_per_host"`
	// Likely and Most leave out the hosts with no known price. Most is the cost
	// if every answer uses all the tokens that it may.
	Likely string     `json:"likely_usd"`
	Most   string     `json:"most_usd"`
	Hosts  []HostCost `json:"hosts"`
}

// HostCost is one host's share. Likely is nil if its price is unknown.
type HostCost struct {
	Host         string  `json:"host"`
	Quantization string  `json:"quantization,omitempty"`
	Likely       *string `json:"likely_usd"`
}

// Estimate prices a run.
func Estimate(plan Plan, cases *suite.Suite, endpoints []Endpoint) Cost {
	asked := cases.Asked()
	var in, out, mostOut int
	for _, c := range asked {
		body, _ := json.Marshal(c.Request(plan.Model)) // a prepared case always encodes
		in += max(leastInput, len(body)/bytesPerToken)
		out += min(typicalOutput, c.MaxTokens)
		mostOut += c.MaxTokens
	}
	cost := Cost{Model: plan.Model, Checks: cases.ID, Requests: len(asked), MostRequests: plan.limit(cases)}
	likely := new(big.Rat)
	most := new(big.Rat)
	for _, e := range endpoints {
		host := HostCost{Host: e.Name, Quantization: e.Quantization}
		if e.price != nil {
			share := e.priceOf(len(asked), in, out)
			host.Likely = new(share.FloatString(4))
			likely.Add(likely, share)
			most.Add(most, e.priceOf(len(asked), in, mostOut))
		}
		cost.Hosts = append(cost.Hosts, host)
	}
	cost.Likely = likely.FloatString(4)
	cost.Most = most.FloatString(4)
	return cost
}

// Within refuses a run whose first cases alone would likely cost more than the plan's cap.
func (c Cost) Within(plan Plan) error {
	limit := dollars(plan.MaxCost)
	if likely := dollars(c.Likely); limit != nil && (likely == nil || likely.Cmp(limit) > 0) {
		return fmt.Errorf("the run would cost about $%s, over the limit of $%s", c.Likely, limit.FloatString(2))
	}
	return nil
}

// Uncappable is an error if the plan has a cost cap, and the host could bill us
// at a price that is not known. A host that gets no credentials has no account to bill.
func (e *Endpoint) Uncappable(plan Plan) error {
	address, err := url.Parse(e.url)
	anonymous := e.keyVariable == "" && err == nil && address.User == nil && address.RawQuery == ""
	switch {
	case plan.MaxCost == "" || e.price != nil || anonymous:
		return nil
	case e.pinned():
		return fmt.Errorf("OpenRouter lists no price for %s, so the cost cap cannot hold: name the other hosts, or drop the cap", e.Name)
	}
	return fmt.Errorf("%s has no known price, so the cost cap cannot hold: add price=IN/OUT to it, or price=0/0 if it is free", e.Name)
}
