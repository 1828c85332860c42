package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/gate"
	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/gradepage"
	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/reader"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/assay/internal/verifier"
)

const (
	// Reference is the lab's endpoint.
	Reference = "openrouter:lab"

	prompt        = "What is 19 plus 23?"
	anchorTimeout = 2 * time.Minute
)

// Tour is what the demo did and saw.
type Tour struct {
	Upstreams string `json:"upstreams"`
	Host      string `json:"host"`
	Prompt    string `json:"prompt"`

	Receipt  receipt.Saved  `json:"receipt"`
	CosignTx common.Hash    `json:"cosign_tx"`
	Checks   receipt.Checks `json:"checks"`
	// Altered is the same checks once the answer has been changed.
	Altered receipt.Checks `json:"altered_checks"`

	Hosts    []Standing        `json:"hosts"`
	Recount  *bundle.Recounted `json:"recount"`
	Notices  []verifier.Notice `json:"notices"`
	Verifier common.Address    `json:"verifier"`

	// The files last until the demo's folder is removed.
	ReceiptFile string `json:"-"`
	GradesFile  string `json:"-"`
}

// Standing is a host's grade, and what a reader's gate makes of the chain and the evidence.
type Standing struct {
	verifier.Grade
	Status gate.Status `json:"status"`
}

// Tour asks, anchors, co-signs, verifies, grades and reads the statuses.
func (d *Demo) Tour(ctx context.Context) (*Tour, error) {
	t := &Tour{Upstreams: "scripted", Host: d.Host.Name, Prompt: prompt, Verifier: d.Verifier.Wallet.Address}
	if err := d.showReceipt(ctx, t); err != nil {
		return nil, err
	}
	return t, d.showGrades(ctx, t)
}

func (d *Demo) showReceipt(ctx context.Context, t *Tour) error {
	passkey, err := hostkey.Generate()
	if err != nil {
		return err
	}
	client := reader.Client{URL: d.Host.URL}
	answer, err := client.Ask(ctx, reader.Prompt(prompt), new(passkey.Hash()))
	if err != nil {
		return fmt.Errorf("ask: %w", err)
	}
	t.Receipt = answer.Saved
	waiting, cancel := context.WithTimeout(ctx, anchorTimeout)
	defer cancel()
	if err := client.Await(waiting, &t.Receipt); err != nil {
		return fmt.Errorf("anchor: %w", err)
	}
	if t.CosignTx, err = client.Cosign(ctx, passkey, answer.Receipt.Hash); err != nil {
		return fmt.Errorf("co-sign: %w", err)
	}
	if _, err := d.Verifier.Chain.Wait(ctx, t.CosignTx); err != nil {
		return fmt.Errorf("co-sign: %w", err)
	}
	if t.Checks, err = reader.Verify(ctx, t.Receipt, d.Chain.Config); err != nil {
		return fmt.Errorf("verify: %w", err)
	}
	altered := t.Receipt
	altered.Output = new(*altered.Output + "0")
	t.Altered = receipt.Verify(altered)

	t.ReceiptFile = filepath.Join(d.dir, "receipt.json")
	saved, err := json.MarshalIndent(t.Receipt, "", "  ")
	return errors.Join(err, os.WriteFile(t.ReceiptFile, saved, 0o600))
}

func (d *Demo) showGrades(ctx context.Context, t *Tour) error {
	sealed, err := d.grade(ctx, "today", d.Host.Name,
		"openrouter:thinker", "openrouter:busy", "openrouter:small-model", "openrouter:unstoppable", "openrouter:dodger", "openrouter:floats")
	if err != nil {
		return fmt.Errorf("grade: %w", err)
	}
	t.Recount = sealed.Recount(nil)
	if t.GradesFile, err = sealed.Save(d.dir); err != nil {
		return err
	}
	if t.Notices, err = d.Verifier.Notices(ctx); err != nil {
		return err
	}
	grades, err := d.Verifier.Grades(ctx, sealed.Grades.Evidence)
	if err != nil {
		return err
	}
	site := httptest.NewServer((&gradepage.Site{Verifier: d.Verifier, Log: d.log}).Handler())
	defer site.Close()
	for _, g := range grades {
		status, err := d.status(ctx, g.Result.Host, site.URL+"/evidence")
		if err != nil {
			return fmt.Errorf("status: %w", err)
		}
		t.Hosts = append(t.Hosts, Standing{g, status})
	}
	return nil
}

// grade runs the suite and posts what may be posted. Its seed is fixed, so that
// the demo's outcome does not rest on luck, and it asks only the first cases, to be quick.
func (d *Demo) grade(ctx context.Context, seed string, hosts ...string) (*bundle.Sealed, error) {
	r, plan := d.runner(), runner.Plan{Model: scripted.Model, Reference: Reference, Hosts: hosts, MaxCases: suite.Size(suite.DefaultRounds)}
	cases, err := plan.Cases(seed)
	if err != nil {
		return nil, err
	}
	endpoints, err := r.Resolve(ctx, plan)
	for _, e := range endpoints {
		err = errors.Join(err, e.Unusable())
	}
	if err != nil {
		return nil, err
	}
	run, err := r.Run(ctx, plan, cases, endpoints)
	if err != nil {
		return nil, err
	}
	sealed, err := run.Seal()
	if err != nil {
		return nil, err
	}
	vetted, err := verifier.Vet(sealed, d.clock.Now())
	if err != nil {
		return nil, err
	}
	// The sandbox makes no block unasked, and no grade may be later than the newest.
	if err := errors.Join(d.Chain.Seal(), d.Verifier.Record(ctx, vetted)); err != nil {
		return nil, err
	}
	return sealed, d.Verifier.Post(ctx)
}

func (d *Demo) status(ctx context.Context, host, evidence string) (gate.Status, error) {
	g, err := gate.New(ctx, gate.Config{
		RPC: d.Chain.Config.RPC, Registry: d.Chain.Config.Verifiers.Hex(), Verifiers: []string{d.Verifier.Wallet.Address.Hex()},
		Model: scripted.Model, Host: host, Reference: Reference, Evidence: evidence,
	})
	if err != nil {
		return "", err
	}
	defer g.Close()
	return g.Status(ctx)
}
