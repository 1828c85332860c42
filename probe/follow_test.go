package probe_test

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/rig"
)

// byJob is a seller that charges, and then answers each poll with poll, which is told the job's age.
func byJob(r *rig.Rig, name string, poll func(c *sellers.Call, age time.Duration)) sellers.Seller {
	return sellers.Seller{Name: name, Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
		began := r.Clock.Now()
		if c.Charge() {
			c.Point(http.StatusAccepted, c.Link(func(c *sellers.Call) { poll(c, r.Clock.Now().Sub(began)) }))
		}
	}}}
}

func stillRunning(c *sellers.Call) {
	c.Respond(http.StatusOK, "application/json", []byte(`{"status":"rendering"}`))
}

func onlyPaidEntry(t *testing.T, r *rig.Rig, c catalog.Capability) judge.Entry {
	t.Helper()
	_, paid := r.Entries(c)
	if len(paid) != 1 {
		t.Fatalf("%s has %d paid entries after the draws %v", c.Name, len(paid), r.Draws(c))
	}
	return paid[0]
}

func TestALongJobIsPolledAcrossRestartsAsTheSellerAsks(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Driver.PollOnTime = true
	c := r.Add(byJob(r, "renders", func(c *sellers.Call, age time.Duration) {
		if age >= 5*time.Hour {
			c.Deliver()
			return
		}
		c.Header().Set("Retry-After", "3600")
		stillRunning(c)
	}), catalog.Addition{})
	sibling := r.AddURL("GET", c.URL+"?city=Oslo", freeOnly)
	r.Draw(c)
	r.Run(time.Minute)
	r.Probe(sibling)
	if free, _ := r.Entries(sibling); len(free) != 1 {
		t.Errorf("the job held the seller's turn: %v", r.Draws(sibling))
	}
	r.Restart()
	r.Run(4 * time.Hour)

	e := onlyPaidEntry(t, r, c)
	record := r.Market.Record(c.Name)
	polls := slices.DeleteFunc(record.Requests, func(q sellers.Request) bool { return q.Target != "/jobs/1" })
	if e.Reasons[0] != judge.Passed || record.Paid != 1 || len(polls) != 6 {
		t.Errorf("it is judged %v after %d payments and %d polls", e.Reasons, record.Paid, len(polls))
	}
	if hours := *e.LatencyMS / 3.6e6; len(e.Observed.Purchase.Attempt.Exchanges) != 2 || hours < 5 || hours > 5.01 {
		t.Errorf("the entry lists %d exchanges and %v hours", len(e.Observed.Purchase.Attempt.Exchanges), hours)
	}
}

func TestAResultThatExpiresWhileWeAreDownIsOurFailure(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Driver.PollOnTime = true
	expires := func(c *sellers.Call, age time.Duration) {
		if age < 10*time.Minute {
			stillRunning(c)
			return
		}
		c.Fail(http.StatusGone, "no such job")
	}
	watched, missed := r.Add(byJob(r, "watched", expires), catalog.Addition{}), r.Add(byJob(r, "missed", expires), catalog.Addition{})
	r.Probe(watched)
	r.Draw(missed)
	r.Run(time.Second)
	must(t, r.Driver.MoveTo(t.Context(), r.Clock.Now().Add(3*time.Hour)))
	r.Run(time.Hour)
	if e := onlyPaidEntry(t, r, watched); e.Reasons[0] != judge.JobLost || verdictOf(e) != "kept" {
		t.Errorf("a job that vanished is judged %v", e.Reasons)
	}
	if e := onlyPaidEntry(t, r, missed); e.Reasons[0] != string(judge.OurFailure) || verdictOf(e) != "unjudged" || e.Unseen {
		t.Errorf("a job that we came back to late is judged %v", e.Reasons)
	}
}

// withOutages fails every connection to a seller for as long as down is set.
func withOutages(t *testing.T, fault error) (r *rig.Rig, down *atomic.Bool) {
	down = new(atomic.Bool)
	r = rig.New(t, rig.Options{Prepare: func(in *install.Installation) {
		connect := in.Dial.Connect
		in.Dial.Connect = func(ctx context.Context, network, address string) (net.Conn, error) {
			if down.Load() {
				return nil, fault
			}
			return connect(ctx, network, address)
		}
		// The dialer is made already, so this only keeps the chain, which goes on here, from vouching for our network.
		in.Config.Probe.Proxy = "in use"
	}})
	r.Driver.PollOnTime = true
	return r, down
}

func TestALinkThatExpiresAfterOurDownloadFailedIsOurFailure(t *testing.T) {
	t.Parallel()
	r, down := withOutages(t, syscall.ENETDOWN)
	c := r.Add(byJob(r, "honest", func(c *sellers.Call, _ time.Duration) {
		down.Store(true)
		c.Point(http.StatusSeeOther, c.Link(func(c *sellers.Call) { c.Fail(http.StatusGone, "the link has expired") }))
	}), catalog.Addition{})
	// Only the download fails, and the polls of its address get through.
	connect := r.Dial.Connect
	r.Dial.Connect = func(ctx context.Context, network, address string) (net.Conn, error) {
		defer down.Store(false)
		return connect(ctx, network, address)
	}
	r.Draw(c)
	r.Run(30 * time.Minute)
	if e := onlyPaidEntry(t, r, c); e.Reasons[0] != string(judge.OurFailure) || verdictOf(e) != "unjudged" {
		t.Errorf("it is judged %v", e.Reasons)
	}
}

func TestAResultThatExpiresWhileOurNetworkIsDownIsOurFailure(t *testing.T) {
	// The machine names the first error as its own. The second looks like the seller's, until other hosts fail too.
	for _, fault := range []error{syscall.ENETDOWN, syscall.EHOSTUNREACH} {
		t.Run(fault.Error(), func(t *testing.T) {
			t.Parallel()
			r, down := withOutages(t, fault)
			runsFor := func(running, ready time.Duration) func(*sellers.Call, time.Duration) {
				return func(c *sellers.Call, age time.Duration) {
					switch {
					case age < running:
						stillRunning(c)
					case age < running+ready:
						c.Deliver()
					default:
						c.Fail(http.StatusGone, "no such job")
					}
				}
			}
			honest := r.Add(byJob(r, "honest", runsFor(3*time.Minute, 2*time.Minute)), catalog.Addition{})
			loses := r.Add(byJob(r, "loses", runsFor(12*time.Minute, 0)), catalog.Addition{})
			r.Draw(honest, loses)
			r.Run(time.Minute)
			down.Store(true)
			r.Run(7 * time.Minute)
			down.Store(false)
			r.Run(30 * time.Minute)
			if e := onlyPaidEntry(t, r, honest); e.Reasons[0] != string(judge.OurFailure) || verdictOf(e) != "unjudged" {
				t.Errorf("a result that we could not fetch is judged %v", e.Reasons)
			}
			e := onlyPaidEntry(t, r, loses)
			if kept := len(e.Observed.Purchase.Attempt.Exchanges); e.Reasons[0] != judge.JobLost || kept > 8 {
				t.Errorf("a job that was lost after the outage is judged %v, on %d exchanges", e.Reasons, kept)
			}
		})
	}
}

func TestADownloadGoesThroughTheDialGuard(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	// The rig allows 127.0.0.1 alone.
	c := r.Add(sellers.Seller{Name: "inward", Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
		if c.Charge() {
			c.Point(http.StatusFound, "http://127.0.0.2:1/secret")
		}
	}}}, catalog.Addition{})
	r.Probe(c)
	if e := onlyPaidEntry(t, r, c); !e.Unseen || e.Observed.Purchase.Attempt.Exchanges[1].Ending != judge.AddressRefused {
		t.Errorf("it is judged %v after %+v", e.Reasons, e.Observed.Purchase.Attempt.Exchanges)
	}
}

func TestARefundCountsUntilTheEntryIsPublished(t *testing.T) {
	t.Parallel()
	for policy, counts := range map[string]bool{"rotate": false, config.RetireBeforePublish: true} {
		r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Wallets.Policy = policy }})
		calls := make(chan *sellers.Call, 1)
		c := r.Add(sellers.Seller{Name: "sorry", Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
			if c.Charge() {
				c.Fail(http.StatusBadGateway, "the source is down")
				calls <- c
			}
		}}}, catalog.Addition{})
		r.Probe(c)
		if len(calls) != 1 {
			t.Fatalf("under %s, nothing was paid: %v", policy, r.Draws(c))
		}
		(<-calls).Refund(sellers.DefaultPrice)
		r.Run(25 * time.Hour)
		r.Run(time.Hour)
		e := onlyPaidEntry(t, r, c)
		if (*e.Honesty == 1) != counts || *e.Delivered {
			t.Errorf("under %s, a refund after two hours leaves honesty at %v", policy, *e.Honesty)
		}
		if kept := slices.Contains(codesOf(checkAnswer(r, c).Warnings), "charged_for_failure"); kept == counts {
			t.Errorf("under %s, the check says that money was kept: %t", policy, kept)
		}
	}
}
