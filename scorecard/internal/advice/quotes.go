package advice

import (
	"context"
	"slices"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/scorecard/internal/byrail"
	"github.com/teppi/teppi/scoring"
)

// Quotes are the offers of the last unpaid requests, the newest first. They are stored with the advice, so that
// each 402 is read once, and an old one never has to come back from the bucket.
type Quotes []quotes

// quotes is a run of unpaid requests that were offered the same.
type quotes struct {
	// Entries are the ends of their hashes.
	Entries []string `json:"entries"`
	byrail.Terms
}

func (e Entry) shortHash() string { return e.Hash[len(e.Hash)-16:] }

// Recall gives the entries the offers that are already known, and returns those whose offers ReadOffers must read.
func (stored Quotes) Recall(entries []Entry) (unread []*Entry) {
	for _, i := range byrail.Quoting(resultsOf(entries)) {
		e := &entries[i]
		if n := slices.IndexFunc(stored, func(q quotes) bool { return slices.Contains(q.Entries, e.shortHash()) }); n >= 0 {
			e.Terms = stored[n].Terms
		} else {
			unread = append(unread, e)
		}
	}
	return unread
}

// ReadOffers reads the 402s of entries that have been read whole.
func ReadOffers(ctx context.Context, q postgres.Querier, entries []*Entry) error {
	var hashes []string
	entries = slices.DeleteFunc(entries, func(e *Entry) bool { return e.Whole == nil || byrail.ResponseOf(e.Whole) == "" })
	for _, e := range entries {
		hashes = append(hashes, byrail.ResponseOf(e.Whole))
	}
	if len(hashes) == 0 {
		return nil
	}
	responses, err := evidence.GetAll(ctx, q, hashes)
	if err != nil {
		return err
	}
	for i, e := range entries {
		e.Terms = byrail.TermsOf(e.Whole, responses[hashes[i]])
	}
	return nil
}

func quotesOf(entries []Entry, results []byrail.Result) Quotes {
	all := Quotes{}
	for _, i := range byrail.Quoting(results) {
		if len(all) == 0 || !all[len(all)-1].Equal(entries[i].Terms) {
			all = append(all, quotes{Terms: entries[i].Terms})
		}
		run := &all[len(all)-1]
		run.Entries = append(run.Entries, entries[i].shortHash())
	}
	return all
}

func resultsOf(entries []Entry) []byrail.Result {
	results := make([]byrail.Result, len(entries))
	for i, e := range entries {
		results[i] = byrail.Result{
			At: e.At, Trigger: e.Trigger, Unpaid: e.Tier == scoring.Liveness, Priced: e.PriceStability != nil, Terms: e.Terms,
			Network: e.PaidOn, Method: e.PaidBy, PayTo: e.PayTo, NoAccount: e.NoAccount,
			Delivered: e.Delivered, Honesty: e.Honesty, ShareTaken: e.ShareTaken, Unseen: e.Unseen,
		}
	}
	return results
}
