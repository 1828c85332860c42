package clients

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/teppi/teppi/client"
	"github.com/teppi/teppi/scorecard"
)

// loopback reaches every host name at 127.0.0.1.
var loopback = &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(address)
	return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
}}

type goDriver struct {
	teppi *client.Client
	now   time.Time
	log   bytes.Buffer
	late  []func()
}

func (d *goDriver) do(t *testing.T, c command) (r result) {
	d.now = c.Now
	d.log.Reset()
	if err := d.run(t.Context(), c, &r); err != nil {
		r = result{Error: kindOf(err), Says: err.Error()}
	}
	r.Warned = d.log.Len() > 0
	return r
}

func (d *goDriver) run(ctx context.Context, c command, r *result) (err error) {
	switch p := c.Policy; c.Do {
	case "new":
		d.teppi, err = client.New(c.Origin, client.Options{
			MinBand: p.MinBand, MinTier: p.MinTier, RefuseUnrated: p.RefuseUnrated, RefuseStale: p.RefuseStale, AllowUnseen: p.AllowUnseen,
			AllowRotatingPayee: p.AllowRotatingPayee, AllowPaidPayees: p.AllowPaidPayees, RefuseUnreachable: p.RefuseUnreachable,
			SendQuery: p.SendQuery, Keys: c.Keys, Now: func() time.Time { return d.now }, Log: slog.New(slog.NewTextHandler(&d.log, nil)),
		})
	case "check":
		r.Answer, err = d.teppi.Check(ctx, c.Question)
	case "find":
		r.Found, err = d.teppi.Find(ctx, c.Find)
	case "recheck":
		r.Recheck, err = d.teppi.Recheck(ctx, scorecard.RecheckRequest{URL: c.Question.URL, Method: c.Question.Method})
	case "fetch_snapshot":
		r.File, err = d.teppi.FetchSnapshot(ctx)
	case "load_snapshot":
		err = d.teppi.LoadSnapshot(ctx, c.File)
	case "buy":
		bought, err := (&http.Client{Transport: goPayer{d, c, d.teppi.Transport(loopback)}}).Get(c.URL)
		if err != nil {
			return err
		}
		defer bought.Body.Close()
		r.Response = read(bought)
	default:
		err = d.payBest(ctx, c, r)
	}
	return err
}

func (d *goDriver) payBest(ctx context.Context, c command, r *result) error {
	p := client.Purchase{
		Find: c.Find, Budget: c.Purchase.Budget, Recheck: c.Purchase.Recheck, Base: loopback,
		Timeout: time.Duration(c.Purchase.TimeoutMS) * time.Millisecond,
		Pay:     func(guarded http.RoundTripper) http.RoundTripper { return goPayer{d, c, guarded} },
		Request: func(item scorecard.FindItem) (*http.Request, error) {
			if item.URL == c.Purchase.Skip {
				return nil, nil
			}
			return http.NewRequest(item.Method, item.URL, nil)
		},
	}
	if c.Purchase.Accept != "" {
		p.Accept = func(_ *http.Response, body []byte) bool { return bytes.Contains(body, []byte(c.Purchase.Accept)) }
	}
	d.late = nil
	outcome, err := d.teppi.PayBest(ctx, p)
	for _, pay := range d.late {
		pay()
	}
	if err == nil {
		r.Response = read(outcome.Response)
	} else if !errors.Is(err, client.ErrNotDelivered) {
		return err
	}
	r.Spent = outcome.Spent
	for _, a := range outcome.Attempts {
		r.Attempts = append(r.Attempts, attempt{a.Item.URL, a.Spent, kindOf(a.Err), a.Recheck != nil})
	}
	return nil
}

func read(r *http.Response) response {
	return response{r.StatusCode, text(r.Body), r.Header.Get("Payment-Response")}
}

func kindOf(err error) string {
	refusal, refused := errors.AsType[*client.Refusal](err)
	switch {
	case err == nil:
		return ""
	case errors.Is(err, client.ErrBypassed):
		return "bypassed"
	case refused:
		return fmt.Sprint("refused ", refusal.Reason)
	case errors.Is(err, client.ErrUntrusted):
		return "untrusted"
	case errors.Is(err, client.ErrUnreachable):
		return "unreachable"
	}
	return "failed"
}

// goPayer is an x402 client that has the test's wallet sign.
type goPayer struct {
	*goDriver
	command
	base http.RoundTripper
}

func (p goPayer) RoundTrip(request *http.Request) (*http.Response, error) {
	pay := func(ctx context.Context, signature string) (*http.Response, error) {
		paid := request.Clone(ctx)
		paid.Header["PAYMENT-SIGNATURE"] = []string{signature} // Some payers keep the spelling of the protocol.
		return p.base.RoundTrip(paid)
	}
	switch p.Purchase.Payer {
	case "unprompted":
		return pay(request.Context(), "e30=")
	case "bypasses":
		p.base = loopback
	}
	demand, err := p.base.RoundTrip(request)
	if err != nil || demand.StatusCode != http.StatusPaymentRequired {
		return demand, err
	}
	signature, err := p.sign(demand)
	if err != nil {
		return nil, err
	}
	if p.Purchase.Payer == "late" {
		p.late = append(p.late, func() {
			if paid, err := pay(context.Background(), signature); err == nil {
				paid.Body.Close()
			}
		})
		return nil, errors.New("the wallet is slow")
	}
	paid, err := pay(request.Context(), signature)
	if err == nil && p.Purchase.Payer == "retries" && paid.StatusCode != http.StatusOK {
		paid.Body.Close()
		return pay(request.Context(), signature)
	}
	return paid, err
}

func (p goPayer) sign(demand *http.Response) (string, error) {
	request, err := http.NewRequest(http.MethodPost, p.Wallet, demand.Body)
	if err != nil {
		return "", err
	}
	request.Header.Set("Payment-Required", demand.Header.Get("Payment-Required"))
	signed, err := loopback.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer signed.Body.Close()
	return text(signed.Body), nil
}
