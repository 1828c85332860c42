package rehearse

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputfile"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/prober/check"
)

// request is a call that is yet to be made.
type request struct {
	check.Request
	expected check.Expected
	input    int
}

func invalid(format string, args ...any) error { return InvalidError{fmt.Errorf(format, args...)} }

func isURL(target string) bool { return strings.Contains(target, "://") }

func (o Options) namesARequest() bool { return o.Method != "" || o.Body != "" || o.InputsFile != "" }

// plan reads the options and their files. It makes no request.
func (o Options) plan() (requests []request, rejected []string, err error) {
	switch {
	case o.Body != "" && o.InputsFile != "":
		return nil, nil, invalid("give --body or --inputs, not both: an input in the file can have a body")
	case !isURL(o.Target) && o.namesARequest():
		return nil, nil, invalid("--method, --body and --inputs need an endpoint's full URL, and %q is not one", o.Target)
	case !isURL(o.Target):
		return o.readListing()
	}
	one, err := check.NewRequest(o.Method, o.Target, o.Body)
	if err != nil {
		return nil, nil, InvalidError{err}
	}
	if o.InputsFile == "" {
		return []request{{Request: one}}, nil, nil
	}
	requests, err = o.readInputs(one)
	return requests, nil, err
}

func (o Options) readInputs(each check.Request) ([]request, error) {
	file, err := os.Open(o.InputsFile)
	if err != nil {
		return nil, InvalidError{err}
	}
	defer file.Close()
	inputs, err := inputfile.Read(file)
	if err != nil {
		return nil, invalid("%s: %w", o.InputsFile, err)
	} else if len(inputs) == 0 {
		return nil, invalid("%s lists no input", o.InputsFile)
	}
	if each.GuessMethod && slices.ContainsFunc(inputs, func(in inputfile.Input) bool { return in.Body != "" }) {
		each.Address.Method = http.MethodPost
		each.GuessMethod = false
	}
	var requests []request
	for i, in := range inputs {
		if err := in.Check(each.Address); err != nil {
			return nil, invalid("%s: input %d: %w", o.InputsFile, i+1, err)
		}
		each.Input = in.Input
		requests = append(requests, request{Request: each, expected: check.Expected{Assertions: in.Expect}, input: i + 1})
	}
	return requests, nil
}

func (o Options) readListing() ([]request, []string, error) {
	l, err := listing.ReadFile(o.Target)
	if err != nil {
		return nil, nil, invalid("%q is neither a full URL nor a listing's file: %w", o.Target, err)
	}
	for _, e := range l.Entries {
		if !dial.IsLoopback(e.Host()) {
			return nil, nil, invalid("%s lists %s, which is not on this machine: "+
				"list loopback addresses, or give the URL at which the seller under test serves the listing", o.Target, e.URL)
		}
	}
	requests, rejected := o.listed(l)
	return requests, rejected, nil
}

// fetchListing returns nothing if the target is not a listing.
func (o Options) fetchListing(ctx context.Context) ([]request, []string, error) {
	site, err := capability.Parse("", o.Target)
	if err != nil {
		return nil, nil, err
	}
	fetcher := listing.Fetcher{Client: dial.New(dial.Anywhere).Client(listing.RequestTimeout), Clock: o.Clock}
	l, err := fetcher.Fetch(ctx, o.Target)
	if errors.As(err, new(listing.InvalidError)) || err == nil && len(l.Entries) == 0 {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", o.Target, err)
	}
	for i, e := range l.Entries {
		l.Entries[i].Address = underTest(e.Address, site)
	}
	requests, rejected := o.listed(l)
	return requests, rejected, nil
}

// underTest returns where a listed route is called. A seller's listing usually names its public
// host, and the seller under test is the site that served the listing.
func underTest(route, site capability.Address) capability.Address {
	if !dial.IsLoopback(route.Host()) || !dial.IsLoopback(site.Host()) {
		route.URL = site.Origin() + strings.TrimPrefix(route.URL, route.Origin())
	}
	return route
}

func (o Options) listed(l listing.Listing) (requests []request, rejected []string) {
	for _, note := range l.Notes {
		o.Progress("%s", note)
	}
	if l.Partial != "" {
		o.Progress("The listing may have more routes, because %s.", l.Partial)
	}
	for _, e := range l.Entries {
		in := capability.Input{Source: capability.NoInput}
		if call.Usable(e.Address, e.Declared) {
			in = *e.Declared.Input
		} else if e.Declared.Input != nil {
			in = capability.Input{Source: capability.FromSchema, Path: e.Declared.Input.Path}
		}
		requests = append(requests, request{
			Request:  check.Request{Address: e.Address, Input: in, GuessMethod: !e.MethodNamed},
			expected: check.Expected{OutputSchema: e.Declared.OutputSchema, Price: e.Price},
		})
	}
	for _, r := range l.Rejected {
		rejected = append(rejected, fmt.Sprintf("line %d: %s", r.Line, r.Why))
	}
	return requests, rejected
}
