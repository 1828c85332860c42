// Package verify recomputes a card from an instance's public routes.
//
// It believes nothing that it can check, and assumes that the instance holds the
// signing key and may lie with it. Transcripts go through package judge and
// samples through package scoring: the code that made the card. What cannot be
// checked is reported as incomplete, and never as the same.
package verify

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/remote"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/internal/leading"
	"github.com/teppi/teppi/scoring"
)

// ErrNoCard means that the options name no card that the instance has.
var ErrNoCard = errors.New("no scorecard to verify")

// Options say which card to verify, and how far.
type Options struct {
	// Origin is the instance's public address.
	Origin string
	// Tier picks that tier's current card, and CardHash any card, past or current.
	// With neither, it is the leading card.
	Tier     scoring.Tier
	CardHash string
	// RPC holds a JSON-RPC URL for each network. With none, the chain is not asked.
	RPC []string
	// All replays the whole log. Without it, the instance is believed when it lists
	// the capability's leaves and the members of its class.
	All bool
	// CacheDir, if set, is a folder in which All keeps what it downloads of this origin, so that a later run downloads
	// only what is new. Nothing in it is trusted, and it may be deleted at any time.
	CacheDir string
	// Progress, if set, is told how far All has come with the log's leaves, and then with other endpoints' scorecards.
	Progress func(what string, done, total int64)
	// Remembered is the Checkpoint of an earlier report on this origin, if any.
	Remembered string
	// Witnesses are the verifier keys of witnesses that the reader trusts. Quorum of them,
	// or all if that is 0, must have cosigned the log with the card in it.
	Witnesses []string
	Quorum    int
	// WitnessMaxAge, if set, is the age beyond which a cosignature does not count.
	WitnessMaxAge time.Duration
	// LogName, if set, is the name that the log must have. Witnesses vouch for one history under each name.
	LogName string
}

// run is one verification. Each step leaves what later ones need.
type run struct {
	Options
	id       string
	instance *remote.Instance
	chains   pay.Readers
	// undescribed holds the RPC URLs of networks that are not built in, until a probe result describes their token.
	undescribed map[string]string
	keys        scorecard.Keys

	witnesses []logdoc.Witness
	logName   string

	document []byte // the card in its RFC 8785 form
	card     scorecard.Card
	tree     tlog.Tree
	class    *scorecard.Class // nil if it could not be read
	// leaves are the capability's, in the order of the log.
	leaves []logdoc.Leaf
	// peers are the tier's current cards when the class was listed. All fills it.
	peers map[string]logdoc.Leaf
	// entries are those that the card should rest on; whole is false if some are unknown.
	entries []*entry
	whole   bool
	// others are the further entries on which the defects rest.
	others []*entry

	withheld withholdings
	cache    cache

	mu     sync.Mutex
	report Report
	small  map[string][]byte
}

var capabilityID = regexp.MustCompile(`^cap_[0-9a-f]{16}$`)

// Card verifies one card of a capability. An error means that verifying could not
// begin. Whatever goes wrong after that is in the report.
func Card(ctx context.Context, id string, o Options) (Report, error) {
	r := &run{Options: o, id: strings.ToLower(strings.TrimSpace(id)), chains: pay.Readers{}, small: map[string][]byte{}}
	r.cache.dir = o.CacheDir
	if err := r.readOptions(); err != nil {
		return Report{}, fmt.Errorf("%w: %w", ErrNoCard, err)
	}
	defer r.instance.Close()
	defer r.chains.Close()
	if err := r.openChains(ctx); err != nil {
		return Report{}, err
	}
	if err := r.fetchCard(ctx); err != nil {
		return Report{}, err
	}

	type step struct {
		name string
		run  func(context.Context, *Check) error
	}
	steps := []step{
		{"signature", r.checkSignature}, {"history", r.checkHistory}, {"log", r.checkLog}, {"coverage", r.checkCoverage},
		{"verdicts", r.checkVerdicts}, {"class", r.checkClass}, {"figures", r.checkFigures},
		{"defects", r.checkDefects}, {"chain", r.checkChain},
	}
	if r.LogName != "" {
		steps = slices.Insert(steps, 2, step{"name", r.checkName})
	}
	if len(r.witnesses) > 0 {
		steps = append(steps, step{"witnesses", r.checkWitnesses})
	}
	var stopped error
	for _, step := range steps {
		c := Check{Name: step.name, Result: Same, Problems: []string{}}
		if stopped != nil {
			c.Result, c.Says = Incomplete, "not reached"
		} else if stopped = step.run(ctx, &c); stopped != nil {
			c.Says = "stopped"
			r.note(&c, Incomplete, "%v", stopped)
		}
		slices.Sort(c.Problems)
		c.Problems = slices.Compact(c.Problems)
		r.report.Checks = append(r.report.Checks, c)
		r.report.Result = worse(r.report.Result, c.Result)
	}
	return r.report, ctx.Err()
}

func (r *run) readOptions() (err error) {
	if !capabilityID.MatchString(r.id) {
		return fmt.Errorf("a capability id is cap_ and 16 hex digits, not %.100q; /v1/check?url= finds one by its URL", r.id)
	}
	if r.Tier != "" && !slices.Contains(leading.Tiers, r.Tier) {
		return fmt.Errorf("the tier must be one of %s, not %.40q", leading.Tiers, r.Tier)
	}
	if r.CardHash != "" {
		var ok bool
		if r.CardHash, ok = digest.Parse(strings.TrimSpace(r.CardHash)); !ok {
			return errors.New("a scorecard's hash is 64 hex digits, with or without sha256: before them")
		}
	}
	if err := r.readWitnesses(); err != nil {
		return err
	}
	r.instance, err = remote.Open(r.Origin)
	return err
}

// each does the work for every item, a few at a time.
func each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(remote.AtOnce)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}
