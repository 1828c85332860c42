package judge

import (
	"errors"
	"math/big"
	"net/http"
	"slices"

	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/internal/rules/transcript"
	"github.com/teppi/teppi/scoring"
)

// handshake is an observation with its unpaid reply read.
type handshake struct {
	Observation
	rules   *Rules
	status  int
	reading terms.Reading
	// unread is why the reply could not be read, if it could not.
	unread        string
	defects       []Defect
	rail          terms.Offer
	quote, listed *big.Int // nil with no rail
}

// ReadTerms reads the stored reply to an unpaid request. If there is nothing to
// read, it returns the reason instead: Unreachable, PastOurLimit, or an Ending
// that is ours.
func ReadTerms(ending Ending, stored []byte) (reading terms.Reading, unread string) {
	return ReadTermsWith(nil, ending, stored)
}

// ReadTermsWith is ReadTerms, with some networks that are not built in.
func ReadTermsWith(described []terms.Network, ending Ending, stored []byte) (reading terms.Reading, unread string) {
	r, _ := transcript.ParseResponse(stored)
	return current.readTerms(described, ending, r)
}

func (rules *Rules) readTerms(described []terms.Network, ending Ending, r transcript.Response) (terms.Reading, string) {
	if ending == OurFailure || ending == AddressRefused {
		return terms.Reading{}, string(ending)
	}
	// Any other status says all there is to know, whatever became of its body.
	if r.Status != 0 && r.Status != http.StatusPaymentRequired {
		return rules.terms.Read(r.Status, r.Header, nil), ""
	}
	if ending == TooLarge {
		return terms.Reading{}, PastOurLimit
	}
	body, err := r.Decoded()
	switch {
	case errors.Is(err, transcript.ErrTooLarge):
		return terms.Reading{}, PastOurLimit
	case ending != Complete, r.Status == 0:
		return terms.Reading{}, Unreachable
	}
	return rules.terms.With(described).Read(r.Status, r.Header, body), ""
}

func (rules *Rules) readHandshake(o Observation, read Source) (handshake, error) {
	last := o.Handshake[len(o.Handshake)-1]
	r, err := response(last, read)
	if err != nil {
		return handshake{}, err
	}
	h := handshake{Observation: o, rules: rules, status: r.Status, defects: []Defect{}}
	h.reading, h.unread = rules.readTerms(o.Described, last.Ending, r)
	if h.unread == Unreachable {
		h.defects = []Defect{{Unreachable, true, true}}
	}
	if rules.excusesChallenges && answer.IsChallenge(r) {
		h.unread = BotChallenge
	}
	_, payable := h.reading.Rail()
	for _, d := range h.reading.Defects {
		fault := d.SellersFault || d.Code == terms.InputRejected && h.sellersInput()
		h.defects = append(h.defects, Defect{d.Code, d.Blocks != terms.BlocksNone && !payable, fault})
	}
	var found bool
	networks := o.Networks
	if o.Network != "" {
		networks = []string{o.Network}
	}
	h.rail, found = h.reading.RailBy(o.Method, networks...)
	if !found {
		return h, nil
	}
	if h.quote, err = amount(h.rail.Amount); err != nil {
		return h, err
	}
	h.listed = h.quote
	if o.Listed != "" {
		h.listed, err = amount(o.Listed)
	}
	return h, err
}

func (o Observation) sellersInput() bool { return o.InputSource == "example" && !o.OurPath }

// freeEntry returns the entry, or why there is none.
func (h handshake) freeEntry() (*Entry, string) {
	e := h.newEntry(scoring.Liveness, "-free")
	// The free entry may be published while the wallet is still a secret.
	e.Observed.Purchase = nil
	gone := h.status == http.StatusNotFound || h.status == http.StatusGone
	switch {
	case h.unread == Unreachable:
		e.Liveness = score(false)
		e.SchemaConformance = score(false)
		e.Reasons = []string{Unreachable}
	case h.unread != "":
		return nil, h.unread
	case h.status == http.StatusPaymentRequired:
		clean := !slices.ContainsFunc(h.defects, func(d Defect) bool { return d.SellersFault })
		e.Liveness = score(true)
		e.SchemaConformance = score(clean)
		e.LatencyMS = latency(h.Handshake)
		e.Reasons = append([]string{Quoted}, h.reading.Codes()...)
		if h.quote != nil {
			e.PriceStability = stability(h.quote, h.listed)
		}
	case gone && h.OurPath:
		return nil, RefusedOurInput
	case gone, h.status/100 == 5:
		e.Liveness = score(false)
		e.SchemaConformance = score(false)
		e.Reasons = h.reading.Codes()
	case h.defects[0].Code == terms.InputRejected && h.sellersInput():
		e.Liveness = score(true)
		e.SchemaConformance = score(false)
		e.Reasons = h.reading.Codes()
	default:
		return nil, h.defects[0].Code
	}
	return e, ""
}
