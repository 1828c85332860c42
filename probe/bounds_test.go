package probe_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/rules/transcript"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

func holdsOf(t *testing.T, r *rig.Rig, c catalog.Capability) []catalog.Hold {
	t.Helper()
	holds, err := catalog.Holds(t.Context(), r.DB, c.Seller(), r.Clock.Now())
	must(t, err)
	return holds
}

func TestOnlyA429OrA503HoldsASeller(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	for status, held := range map[int]bool{402: false, 403: false, 500: false, 429: true, 503: true} {
		c := r.Add(sellers.Seller{Name: fmt.Sprint("says", status), Behaviour: sellers.Behaviour{Unpaid: func(c *sellers.Call) {
			c.Header().Set("Retry-After", "86400")
			if status != http.StatusPaymentRequired {
				c.Fail(status, "not now")
			}
		}}}, freeOnly)
		ends := r.Clock.Now().Add(24 * time.Hour)
		r.Probe(c)
		r.Probe(c)
		holds := holdsOf(t, r, c)
		_, page := r.Get("/sellers/" + c.Seller())
		shown := bytes.Contains(page, fmt.Append(nil, ends.Format("on hold until 2 Jan 2006, 15:04 UTC. It answered "), status))
		probedAgain := len(r.Market.Record(c.Name).Requests) > 1
		if shown != held || probedAgain == held || (len(holds) == 1 && holds[0].Until.Equal(ends)) != held {
			t.Errorf("%d: holds %+v, shown %t, probed again %t", status, holds, shown, probedAgain)
		}
	}
	r.Run(24 * time.Hour)
	if holds, err := catalog.Holds(t.Context(), r.DB, "", r.Clock.Now()); err != nil || len(holds) > 0 {
		t.Errorf("a day later: %+v, %v", holds, err)
	}
}

func TestAHugeUnpaidReplyIsCutAndBlamesNobody(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	huge := bytes.Repeat([]byte("a"), 15<<20)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(huge)
	must(t, packer.Close())
	for encoding, body := range map[string][]byte{"identity": huge, "gzip": packed.Bytes()} {
		c := r.Add(sellers.Seller{Name: encoding}, catalog.Addition{})
		r.Probe(c)
		r.Market.Add(sellers.Seller{Name: encoding, Behaviour: sellers.Behaviour{Unpaid: func(c *sellers.Call) {
			c.Header().Set("Content-Encoding", encoding)
			c.Respond(http.StatusPaymentRequired, "application/json", body)
		}}})
		r.Probe(c)
		wantResults(t, r, c, passed, result{outcome: "no_rail", inconclusive: "past_our_limit"})
		kept := pgtest.Value[int](t, r.DB, `SELECT bytes_kept FROM sellers WHERE seller = $1`, c.Seller())
		if free, _ := r.Entries(c); len(free) != 1 || kept > transcript.MaxUnpaidBodyBytes+16<<10 {
			t.Errorf("%s: %d free entries, and %d bytes kept", encoding, len(free), kept)
		}
	}
}

func TestASpentAllowanceHoldsASellerUntilMidnight(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Probe.SellerMBPerDay = 1 }})
	c := r.Add(sellers.Seller{Name: "wordy", Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
		if c.Charge() {
			c.Respond(http.StatusOK, "application/json", append(c.Goods(), strings.Repeat(" ", 600_000)...))
		}
	}}}, catalog.Addition{})
	midnight := r.Clock.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)
	for range 3 {
		r.Probe(c)
	}
	if holds := holdsOf(t, r, c); len(holds) != 1 || !holds[0].Until.Equal(midnight) || !strings.Contains(holds[0].Because, "1 MB") {
		t.Errorf("holds: %+v", holds)
	}
	r.Run(24 * time.Hour)
	r.Probe(c)
	// The answer that passed the allowance was kept whole.
	wantResults(t, r, c, passed, passed, result{outcome: "missed"}, passed)
	if holds := holdsOf(t, r, c); len(holds) > 0 {
		t.Errorf("on the next day: %+v", holds)
	}
}

func TestAJobWithALargeTicketIsFollowed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	c := r.Add(sellers.Seller{Name: "padded", Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
		c.Charge()
		c.Header().Set("Location", c.Link(func(poll *sellers.Call) {
			if poll.N < 3 {
				poll.Respond(http.StatusAccepted, "application/json", []byte(`{"status":"running"}`))
			} else {
				poll.Deliver()
			}
		}))
		c.Respond(http.StatusAccepted, "application/json", []byte(`{"status":"queued"}`+strings.Repeat(" ", 1<<20)))
	}}}, catalog.Addition{})
	r.Probe(c)
	if _, paid := r.Entries(c); len(paid) != 1 || paid[0].Reasons[0] != "passed" {
		t.Errorf("paid entries: %+v", paid)
	}
}

func liveMegabytes() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc / 1e6)
}

func TestStalledLargeAnswersHoldNoMemory(t *testing.T) {
	const stalled = 40
	r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Wallets.Size = 2 * stalled }})
	body := bytes.Repeat([]byte("a"), 15<<20)
	sent, hangUp := make(chan struct{}, stalled), make(chan struct{})
	var all []catalog.Capability
	for i := range stalled {
		all = append(all, r.Add(sellers.Seller{Name: fmt.Sprint("stalls", i), Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
			c.Charge()
			c.Respond(http.StatusOK, "application/json", body)
			sent <- struct{}{}
			select {
			case <-hangUp:
			case <-t.Context().Done():
			}
			c.Drop()
		}}}, catalog.Addition{}))
	}
	before := liveMegabytes()
	r.Draw(all...)
	chore(t, r, jobs.Dispatch{})
	deadline := time.After(2 * time.Minute)
	for range stalled {
		select {
		case <-sent:
		case <-deadline:
			t.Fatal("not every seller was paid")
		}
	}
	if grown := liveMegabytes() - before; grown > 64 {
		t.Errorf("the stalled answers hold %d MB", grown)
	}

	honest := r.Add(sellers.Seller{Name: "large", Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
		if c.Charge() {
			c.Respond(http.StatusOK, "application/json", append(c.Goods(), strings.Repeat(" ", 4<<20)...))
		}
	}}}, catalog.Addition{})
	r.Draw(honest)
	chore(t, r, jobs.Dispatch{})
	for !pgtest.Value[bool](t, r.DB, `SELECT EXISTS (SELECT FROM probes WHERE capability_id = $1 AND weight > 0)`, honest.ID) {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-deadline:
			t.Fatal("the stalled sellers kept another's large answer from being stored")
		}
	}
	close(hangUp)
	must(t, r.Driver.Dispatch(t.Context()))
	r.Run(2 * time.Hour)
	wantResults(t, r, honest, passed)
	for _, c := range all {
		wantResults(t, r, c, result{reason: "no_whole_answer", values: sellerDown, charged: "10000"})
	}
}
