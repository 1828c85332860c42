package main

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/net/dial"
)

// rejectionsShown is how many rejected lines a person is shown.
const rejectionsShown = 50

var webAddress = regexp.MustCompile(`(?i)^https?://`)

type importedCapability struct {
	capability.Address
	Name  string `json:"name"`
	Class string `json:"class"`
}

type importReport struct {
	Format       string               `json:"format"`
	Capabilities []importedCapability `json:"capabilities"`
	Rejected     []listing.Rejection  `json:"rejected"`
	// Partial says why nothing was delisted.
	Partial string `json:"partial,omitempty"`
	// Repeated counts the rows that a later page gave again.
	Repeated int `json:"repeated_rows,omitempty"`
	// Changes is absent from a dry run.
	Changes *catalog.Changes `json:"changes,omitempty"`
}

func catalogImportCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use: "import FILE_OR_URL", Short: "Import endpoints from a Bazaar, /.well-known/x402, OpenAPI, CSV or a list of URLs",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if dryRun {
				return importListing(cmd, args, nil)
			}
			return installed(importListing)(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the listing's endpoints and store nothing; needs no config or database")
	return cmd
}

// importListing changes nothing if there is no installation.
func importListing(cmd *cobra.Command, args []string, in *install.Installation) error {
	source := strings.TrimSpace(args[0])
	l, unread := readListing(cmd, source, in)
	if unread != nil {
		unread = fmt.Errorf("%s: %w", listing.Shown(source), unread)
		if l.Partial == "" {
			return catalogError(unread)
		}
		cli.Progress(cmd, "%v", unread)
	}
	for _, note := range l.Notes {
		cli.Progress(cmd, "%s", note)
	}
	report := importReport{
		Format: l.Format, Capabilities: []importedCapability{}, Rejected: cli.List(l.Rejected), Partial: l.Partial, Repeated: l.Repeated,
	}
	for _, e := range l.Entries {
		name, class := catalog.Shown(e)
		report.Capabilities = append(report.Capabilities, importedCapability{e.Address, name, class})
	}
	if in != nil {
		cli.Progress(cmd, "storing %d endpoints", len(l.Entries))
		timing := catalog.Timing{Now: in.Clock.Now(), Rates: in.Rates(), Random: draws.Unpredictable()}
		changes, err := catalog.Import(cmd.Context(), in.DB, l, timing)
		if err != nil {
			return err
		}
		report.Changes = &changes
	}
	switch err := cli.Print(cmd, report, report.show); {
	case err != nil:
		return err
	case unread != nil:
		return cli.ErrIncomplete
	case len(l.Rejected) > 0:
		return cli.ErrFinding
	}
	return nil
}

func readListing(cmd *cobra.Command, source string, in *install.Installation) (listing.Listing, error) {
	if !webAddress.MatchString(source) {
		l, err := listing.ReadFile(source)
		if path, ok := errors.AsType[*fs.PathError](err); ok {
			err = path.Err
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w, and a URL must start with https:// or http://", err)
		}
		return l, err
	}
	guard := dial.New(dial.Anywhere) // the operator typed the address
	if in != nil {
		guard.Connect = in.Dial.Connect // which may be a proxy
	}
	return listing.Fetcher{
		Client: guard.Client(listing.RequestTimeout), Clock: clock.System{},
		Progress: func(message string) { cli.Progress(cmd, "%s", message) },
	}.Fetch(cmd.Context(), source)
}

func (r importReport) show(p *cli.Page) {
	if r.Changes == nil && len(r.Capabilities) > 0 {
		p.Line("CATEGORY\tNAME\tMETHOD\tURL")
		for _, c := range r.Capabilities {
			p.Line("%s\t%.40s\t%s\t%s", c.Class, c.Name, c.Method, c.URL)
		}
		p.Line("")
	}
	for _, rejected := range r.Rejected[:min(len(r.Rejected), rejectionsShown)] {
		p.Line("Line %d: %s", rejected.Line, rejected.Why)
	}
	if more := len(r.Rejected) - rejectionsShown; more > 0 {
		p.Line("And %d more, which --json lists.", more)
	}
	p.Line("Read as %s: %d listed, %d rejected.", r.Format, len(r.Capabilities), len(r.Rejected))
	if c := r.Changes; c != nil {
		p.Line("%d added, %d updated, %d relisted, %d delisted.", c.Added, c.Updated, c.Relisted, c.Delisted)
		if c.Added > 0 {
			p.Line("While `teppi serve` runs, it sends each new endpoint an unpaid request at once, within each seller's pace.")
			p.Line("It pays only those that a [[catalog.pay]] rule in the config selects.")
		}
	}
	if r.Partial != "" {
		p.Line("This import delists nothing, because %s.", r.Partial)
	} else if r.Repeated > 0 {
		p.Line("The listing gave %d rows twice, so it may have skipped others. "+
			"Teppi delists only endpoints that the previous import also lacked.", r.Repeated)
	}
}
