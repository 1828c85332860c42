package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/net/fetch"
	"github.com/teppi/teppi/scorecard"
)

const (
	defaultCallTimeout = time.Minute
	maxResultBytes     = 64 << 20
)

var (
	// ErrNotDelivered means that PayBest ran out of sellers or of money. Its Outcome says what was tried and spent.
	ErrNotDelivered = errors.New("no seller delivered")
	// ErrBypassed ends a Purchase whose payer may have paid some other way, which the Outcome does not count.
	ErrBypassed = errors.New("the payer sent nothing through the transport that Pay was given, so the budget can't be kept")
)

// Purchase tells PayBest what to buy. Budget, Request and Pay are required.
type Purchase struct {
	// Find selects the candidates. Its MaxPrice also holds for the price that a seller really asks.
	Find scorecard.FindQuestion
	// Budget is the most to spend on all candidates together, in dollars, such as "0.05".
	Budget string
	// Request returns the request to send to a candidate, or nil to pass it over.
	Request func(scorecard.FindItem) (*http.Request, error)
	// Pay wraps a transport in your x402 client. The result must send every request through the transport that it was given.
	Pay func(http.RoundTripper) http.RoundTripper

	// Accept says whether a response is what you paid for. By default, any 2xx is.
	Accept func(response *http.Response, body []byte) bool
	// Recheck asks Teppi to probe a seller that was sent a payment and did not deliver.
	Recheck bool
	// Timeout is how long each candidate has; a minute if zero.
	Timeout time.Duration
	// Base reaches the sellers; http.DefaultTransport if nil.
	Base http.RoundTripper
}

// Outcome is what came of a Purchase.
type Outcome struct {
	// Response is the accepted one, which is the last attempt's, or nil. Its body is in memory, and at most 64 MiB.
	Response *http.Response
	// Spent is the most that can have been taken, in dollars, such as "0.012". It includes the calls that failed.
	Spent    string
	Attempts []Attempt
}

// Attempt is one candidate that PayBest called, or ruled out by its listing.
type Attempt struct {
	Item scorecard.FindItem
	// Spent is its part of the Outcome's, and "0" unless a payment was sent.
	Spent string
	// Err is why it did not deliver, and nil if it did. It may hold a *Refusal.
	Err error
	// Recheck is Teppi's reply, if a recheck was asked for and taken.
	Recheck *scorecard.Recheck
}

// PayBest finds sellers, and buys from the best one that the client's policy allows. If that fails, it goes on to the next one on
// another host. It sends no host and no payee a second payment. The Outcome is valid even with an error.
func (c *Client) PayBest(ctx context.Context, p Purchase) (Outcome, error) {
	outcome := Outcome{Spent: "0"}
	funds, err := p.purse()
	if err != nil {
		return outcome, err
	}
	found, err := c.Find(ctx, p.Find)
	if err != nil {
		return outcome, err
	}
	called := map[string]bool{}
	for _, item := range found.Items {
		address, err := url.Parse(item.URL)
		if err != nil || called[hostOf(address)] || len(item.Offers) == 0 {
			continue
		}
		v := &visit{purse: funds, listed: item.Offers}
		attempt := Attempt{Item: item, Spent: "0"}
		var request *http.Request
		if attempt.Err = v.vetListing(); attempt.Err == nil {
			request, attempt.Err = p.Request(item)
		}
		if attempt.Err == nil && request == nil {
			continue
		}
		if attempt.Err == nil {
			called[hostOf(address)] = true
			attempt.Err = c.buy(ctx, p, v, request, &outcome)
		}
		if v.charged {
			attempt.Spent, outcome.Spent = decimal(v.cost), decimal(funds.spent)
		}
		if v.charged && attempt.Err != nil && p.Recheck {
			attempt.Recheck = c.report(ctx, item)
		}
		outcome.Attempts = append(outcome.Attempts, attempt)
		if attempt.Err == nil || errors.Is(attempt.Err, ErrBypassed) {
			return outcome, attempt.Err
		}
		if ctx.Err() != nil {
			return outcome, ctx.Err()
		}
	}
	return outcome, fmt.Errorf("%w: %d found, %d tried, $%s spent", ErrNotDelivered, len(found.Items), len(outcome.Attempts), outcome.Spent)
}

func (p Purchase) purse() (*purse, error) {
	if p.Request == nil || p.Pay == nil {
		return nil, errors.New("a Purchase needs both Request and Pay")
	}
	budget, err := money.ParseDollars(p.Budget)
	if err != nil {
		return nil, fmt.Errorf("the budget: %w", err)
	}
	most, err := money.ParseDollars(cmp.Or(p.Find.MaxPrice, p.Budget))
	if err != nil {
		return nil, fmt.Errorf("the maximum price: %w", err)
	}
	return &purse{budget: budget, most: most, paid: map[string]bool{}}, nil
}

// buy makes one call, and puts the response in the outcome if it is accepted.
func (c *Client) buy(ctx context.Context, p Purchase, v *visit, request *http.Request, outcome *Outcome) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(p.Timeout, defaultCallTimeout))
	defer cancel()
	payer := &http.Client{Transport: p.Pay(c.transport(p.Base, v))}
	response, err := payer.Do(request.WithContext(ctx))
	if err == nil {
		defer response.Body.Close()
	}
	if used := v.end(); !used {
		return errors.Join(ErrBypassed, err)
	} else if err != nil {
		return err
	}
	body, err := fetch.Read(response.Body, maxResultBytes)
	if err != nil {
		return fmt.Errorf("read its answer: %w", err)
	}
	if p.Accept == nil && response.StatusCode/100 != 2 || p.Accept != nil && !p.Accept(response, body) {
		return fmt.Errorf("its answer, with status %d, was not accepted", response.StatusCode)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	outcome.Response = response
	return nil
}

// report asks for a recheck. The purchase goes on without one.
func (c *Client) report(ctx context.Context, item scorecard.FindItem) *scorecard.Recheck {
	reply, err := c.Recheck(ctx, scorecard.RecheckRequest{URL: item.URL, Method: item.Method})
	if err != nil {
		c.o.Log.Warn("could not ask for a recheck", "url", item.URL, "error", err)
		return nil
	}
	return &reply
}
