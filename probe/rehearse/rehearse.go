// Package rehearse judges a seller's paid answers with no money, for the seller's own tests.
//
// It serves a stand-in facilitator on loopback, and pays with a key that is made
// for the run and never stored. It needs no database, chain or config.
package rehearse

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/pay/standin"
	"github.com/teppi/teppi/internal/prober/check"
)

const askSellerEvery = 250 * time.Millisecond

// Options say what to rehearse.
type Options struct {
	// Facilitator is the loopback address and port at which the stand-in is served.
	Facilitator string
	// Target is the URL of an endpoint or of a listing, or the path of a listing's file.
	Target string
	// Method and Body are as for probe.Check. InputsFile, in place of Body, is the path of a list of inputs.
	// With any of them, Target must be an endpoint.
	Method, Body, InputsFile string
	// Wait is how long the seller is given to start.
	Wait  time.Duration
	Clock clock.Clock
	// Progress is told what is being waited for.
	Progress func(format string, args ...any)
}

// Call is one request, and what came of it.
type Call struct {
	// Checked is the probe. Its verdict takes a payment that the stand-in settled as charged.
	*check.Checked
	// Input is the input's place in InputsFile, from 1, or 0 without that file.
	Input int
	// NotPaid says why no payment was sent, and is nil if one was.
	NotPaid error
	Payment standin.Payment
}

// InvalidError means that the options, or a file that they name, can't be used.
type InvalidError struct{ error }

// Run makes each call in turn. It also returns why each bad entry of a listing was left out.
func Run(ctx context.Context, o Options) (calls []Call, rejected []string, err error) {
	requests, rejected, err := o.plan()
	if err != nil {
		return nil, nil, err
	}
	key, err := crypto.GenerateKey()
	if err != nil {
		return nil, nil, err
	}
	facilitator, err := standin.Start(o.Facilitator, crypto.PubkeyToAddress(key.PublicKey), o.Clock)
	if errors.Is(err, standin.ErrAddress) {
		return nil, nil, InvalidError{err}
	} else if err != nil {
		return nil, nil, err
	}
	defer facilitator.Close()
	o.Progress("The stand-in facilitator is at %s. No money moves.", facilitator.URL)
	r := rehearsal{Options: o, money: check.PlayMoney{Key: key, Facilitator: facilitator, Clock: o.Clock}, startBy: o.Clock.Now().Add(o.Wait)}

	if calls, err = r.callAll(ctx, requests); err != nil {
		return nil, nil, err
	}
	// An address that serves a document for nothing may be a listing.
	if isURL(o.Target) && !o.namesARequest() && calls[0].Status == http.StatusOK && calls[0].Reading.Version == 0 {
		if requests, rejected, err = o.fetchListing(ctx); err == nil && len(requests) > 0 {
			calls, err = r.callAll(ctx, requests)
		}
	}
	return calls, rejected, err
}

type rehearsal struct {
	Options
	money   check.PlayMoney
	startBy time.Time
}

func (r rehearsal) callAll(ctx context.Context, requests []request) ([]Call, error) {
	var calls []Call
	for _, request := range requests {
		checked, err := r.unpaid(ctx, request.Request)
		if err != nil {
			return nil, err
		}
		call := Call{Checked: checked, Input: request.input}
		call.Payment, err = check.Rehearse(ctx, checked, r.money, request.expected)
		if errors.Is(err, check.ErrNotPaid) {
			call.NotPaid = err
		} else if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}

// unpaid makes the unpaid request, and repeats it while the seller may be starting.
//
// The official middleware asks its facilitator for /supported when it starts. If the stand-in was not
// up yet, it fails one request and then asks again. So any request that gets no terms has a second try.
func (r rehearsal) unpaid(ctx context.Context, request check.Request) (*check.Checked, error) {
	for try, answered := 1, 0; ; try++ {
		c, err := check.Unpaid(ctx, request)
		if err != nil || c.Reading.Version != 0 {
			return c, err
		}
		if c.Status != 0 {
			answered++
		}
		starting := (c.Status == 0 || c.Status >= http.StatusInternalServerError) && r.Clock.Now().Before(r.startBy)
		if !starting && (c.Status == 0 || answered > 1) {
			return c, ctx.Err()
		}
		if starting && try == 1 {
			r.Progress("Waiting for %s to start.", request.Address.Origin())
		}
		if err := r.Clock.Wait(ctx, askSellerEvery); err != nil {
			return nil, err
		}
	}
}
