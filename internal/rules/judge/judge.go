// Package judge turns what a probe saw into entries.
//
// Judging is a pure function of an Observation and the bytes it names, so a
// stranger who runs it gets the same entry. Two principles decide what the tables in
// docs/method.md do not: our failure never counts against a seller, and a seller is
// accused, or credited, only on proof.
//
// There is one judge. Each verifier version is a table of rules, in versions.go.
package judge

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/teppi/teppi/internal/rules/transcript"
	"github.com/teppi/teppi/scoring"
)

// Source returns the bytes with this hash.
type Source func(hash string) ([]byte, error)

// Verdict is what one probe adds to the record.
type Verdict struct {
	// Free and Paid are nil where the probe makes no entry in that tier.
	Free, Paid *Entry
	// Inconclusive is the reason, if the seller could not be judged. A paid
	// entry beside it says nothing of delivery or honesty.
	Inconclusive string
}

// Reason is the one code that says best how the probe came out, or "" if nothing was judged.
func (v Verdict) Reason() string {
	entries := v.Entries()
	if v.Inconclusive != "" || len(entries) == 0 {
		return v.Inconclusive
	}
	return entries[len(entries)-1].Reason()
}

// Entries returns the entries that there are.
func (v Verdict) Entries() []Entry {
	var entries []Entry
	for _, e := range []*Entry{v.Free, v.Paid} {
		if e != nil {
			entries = append(entries, *e)
		}
	}
	return entries
}

// Judge judges one probe of a capability that has once answered with terms. An
// error means that evidence is missing or the observation is malformed.
func Judge(o Observation, read Source) (Verdict, error) { return current.Judge(o, read) }

// Judge judges one probe under these rules.
func (rules *Rules) Judge(o Observation, read Source) (Verdict, error) {
	if len(o.Handshake) == 0 {
		return Verdict{}, errors.New("the observation has no handshake")
	}
	h, err := rules.readHandshake(o, read)
	if err != nil {
		return Verdict{}, err
	}
	var v Verdict
	v.Free, v.Inconclusive = h.freeEntry()
	if v.Free != nil && o.Purchase != nil {
		v.Paid, v.Inconclusive, err = h.paidEntry(*v.Free, read)
	}
	return v, err
}

// newEntry fills in what both tiers share. Every value starts null.
func (h handshake) newEntry(tier scoring.Tier, suffix string) *Entry {
	first, last := h.Handshake[0], h.Handshake[len(h.Handshake)-1]
	e := &Entry{
		Schema: EntrySchema, CapabilityID: h.CapabilityID, Tier: tier, VerifierVersion: h.rules.version,
		Sample:      scoring.Sample{ID: h.ProbeID + suffix, At: h.At, Contributor: h.At.UTC().Format("2006-01-02T15")},
		RequestHash: orNull(first.RequestHash), ResponseHash: orNull(last.ResponseHash),
		InputSource: h.InputSource, Defects: h.defects, Warnings: []string{}, Observed: h.Observation,
	}
	e.HandshakeRequestHash, e.HandshakeResponseHash = e.RequestHash, e.ResponseHash
	if h.rules.describesProbe {
		e.Trigger = cmp.Or(h.Trigger, Scheduled)
		if schema := h.reading.OutputSchema; schema != nil {
			e.SchemaHash = fmt.Sprintf("sha256:%x", sha256.Sum256(schema.Raw()))
		}
	}
	if h.quote != nil {
		e.Offer = &Offer{Network: h.rail.Network, Asset: h.rail.Asset, PayTo: h.rail.PayTo, Method: h.rail.Method, Decimals: h.rail.Decimals}
		e.Quote = new(h.quote.String())
		e.Listed = new(h.listed.String())
	}
	return e
}

// response reads an exchange's answer. Its status is 0 if there was none.
func response(x Exchange, read Source) (transcript.Response, error) {
	if x.ResponseHash == "" {
		return transcript.Response{}, nil
	}
	stored, err := read(x.ResponseHash)
	if err != nil {
		return transcript.Response{}, err
	}
	return transcript.ParseResponse(stored)
}

func latency(exchanges []Exchange) *float64 {
	var total float64
	for _, x := range exchanges {
		total += x.WaitedMS + x.ElapsedMS
	}
	return new(math.Round(total*10) / 10)
}

func amount(digits string) (*big.Int, error) {
	n, ok := new(big.Int).SetString(digits, 10)
	if !ok || n.Sign() < 0 {
		return nil, fmt.Errorf("%q is not an amount", digits)
	}
	return n, nil
}

// shortOf is 1 - min(1, part / whole).
func shortOf(part, whole *big.Int) *float64 {
	if part.Cmp(whole) >= 0 {
		return new(0.0)
	}
	rest, _ := new(big.Rat).SetFrac(new(big.Int).Sub(whole, part), whole).Float64()
	return &rest
}

func stability(price, listed *big.Int) *float64 {
	gap := new(big.Int).Sub(price, listed)
	return shortOf(gap.Abs(gap), listed)
}
