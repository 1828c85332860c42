// Package dispute builds a seller's counter-probe from what an instance publishes. It needs no database.
// The package counterprobe is the instance's side, which takes it in.
package dispute

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/remote"
	"github.com/teppi/teppi/internal/rules/judge"
)

// WhereResultsAre tells someone who gave the wrong hash where to find the right one.
const WhereResultsAre = "a scorecard lists its probe results in evidence_hashes"

// ErrNotAResult means that a hash names some other kind of evidence.
var ErrNotAResult = errors.New("not a probe result")

// Target is the probe result that a seller answers, and the request that repeats its probe.
type Target struct {
	judge.Entry
	Address capability.Address
	URL     string
	// Input has the headers and the body, if the instance's operator chose them.
	Input capability.Input
	hash  string
}

// ReadTarget reads a probe result from an instance.
func ReadTarget(ctx context.Context, instance *remote.Instance, hash string) (e Target, err error) {
	e.hash = hash
	data, err := instance.Evidence(ctx, hash)
	if err != nil {
		return e, err
	}
	if json.Unmarshal(data, &e.Entry) != nil || e.Schema != judge.EntrySchema {
		return e, fmt.Errorf("%s is %w: %s", hash, ErrNotAResult, WhereResultsAre)
	}
	card, err := remote.JSON[struct{ Method, URL string }](ctx, instance, "/v1/trust/"+e.CapabilityID)
	if err != nil {
		return e, err
	}
	if e.Address, err = capability.Parse(card.Method, card.URL); err != nil || e.Address.ID() != e.CapabilityID {
		return e, errors.New("the instance's scorecard is not of the probe result's endpoint")
	}
	// Any other input comes from the seller's own terms, as it did for the prober.
	e.URL, e.Input.Source = e.Address.URL, capability.NoInput
	if e.InputSource != string(capability.FromOperator) || e.HandshakeRequestHash == nil {
		return e, nil
	}
	request, err := instance.Evidence(ctx, *e.HandshakeRequestHash)
	if refusal, ok := errors.AsType[*remote.Refusal](err); ok && refusal.Status == http.StatusGone {
		return e, nil
	} else if err != nil {
		return e, err
	}
	head, body, _ := bytes.Cut(request, []byte("\r\n\r\n"))
	_, target, _ := strings.Cut(string(head), " ")
	target, _, _ = strings.Cut(target, " ")
	if again, err := capability.Parse(e.Address.Method, e.Address.Origin()+target); err != nil || !e.Address.Covers(again) {
		return e, errors.New("the probe result's request is not to its endpoint")
	}
	e.URL = e.Address.Origin() + target
	e.Input = capability.Input{Source: capability.FromOperator, Headers: wire.HeadersOf(string(head)), Body: string(body)}
	return e, nil
}

// Paid reports whether the probe result is of a paid call.
func (e Target) Paid() bool { return isPaid(e.Entry) }

func isPaid(e judge.Entry) bool {
	return e.Observed.Purchase != nil && e.Observed.Purchase.Attempt != nil
}

// NewlyAnswersPaidWithUnpaid reports whether a filing would publish an unpaid request as the answer to a paid call.
// It is false for one that is public already, and for one that the instance will refuse anyway.
func NewlyAnswersPaidWithUnpaid(ctx context.Context, instance *remote.Instance, data []byte) (bool, error) {
	var filing logdoc.Filing
	var own, theirs judge.Entry
	wellFormed := json.Unmarshal(data, &filing) == nil && json.Unmarshal(filing.Entry, &own) == nil
	answers, isHash := digest.Parse(filing.Answers)
	if !wellFormed || !isHash || isPaid(own) {
		return false, nil
	}
	if _, err := instance.Evidence(ctx, digest.Of(data)); !isNotFound(err) {
		return false, err
	}
	disputed, err := instance.Evidence(ctx, answers)
	if isNotFound(err) {
		return false, nil
	}
	return err == nil && json.Unmarshal(disputed, &theirs) == nil && isPaid(theirs), err
}

func isNotFound(err error) bool {
	refusal, refused := errors.AsType[*remote.Refusal](err)
	return refused && refusal.Status == http.StatusNotFound
}

// Answer returns the filing of the seller's own probe. If the response is too large to file, it is left out and whole is false.
func (e Target) Answer(own *judge.Entry, transcripts map[string][]byte) (data []byte, whole bool, err error) {
	// An input in the URL does not make it another endpoint.
	own.CapabilityID, own.Observed.CapabilityID = e.CapabilityID, e.CapabilityID
	message := func(hash *string) []byte {
		if hash == nil {
			return []byte{}
		}
		return transcripts[*hash]
	}
	entry, err := json.Marshal(own)
	if err != nil {
		return nil, false, err
	}
	filing := logdoc.Filing{Answers: e.hash, Entry: entry, Request: message(own.RequestHash), Response: message(own.ResponseHash)}
	data, err = digest.Canonical(filing)
	if err != nil || len(data) <= logdoc.MaxFilingBytes {
		return data, true, err
	}
	filing.Response = []byte{}
	data, err = digest.Canonical(filing)
	return data, false, err
}
