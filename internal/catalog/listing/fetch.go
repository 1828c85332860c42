package listing

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/net/fetch"
)

const (
	// RequestTimeout is for the client that a Fetcher is given.
	RequestTimeout = 2 * time.Minute
	// maxTotalBytes is the most that the pages of one listing may hold together.
	maxTotalBytes = 1 << 30
	// maxWait is the longest Retry-After that is waited out.
	maxWait = 5 * time.Minute
	// maxAttempts is for one page.
	maxAttempts = 6
	// pageSize is the largest limit that the specification allows.
	pageSize = 100
	// fewRepeats, or one row in a hundred, may come twice in a whole listing. A Bazaar's
	// order shifts while it is read, so most scans repeat a few rows at the edges of pages.
	fewRepeats = 10
)

// Fetcher reads listings over HTTP.
type Fetcher struct {
	Client *http.Client
	Clock  clock.Clock
	// Progress, if set, is told of each page and each wait.
	Progress func(message string)
}

// Fetch reads the listing at a URL, every page of it. If a later page fails, the
// error comes with a partial listing of those before.
func (f Fetcher) Fetch(ctx context.Context, source string) (Listing, error) {
	address, err := url.Parse(source)
	if err != nil {
		return Listing{}, invalid("it is not a URL: %w", errors.Unwrap(err))
	}
	text, from, err := f.get(ctx, address)
	if err != nil {
		return Listing{}, err
	}
	c := newCollector(from)
	first, err := c.document(text)
	if err != nil {
		return Listing{}, err
	}
	c.Source = source
	if !first.continues() {
		return c.finish()
	}
	// The first answer had the server's own page size. A server that snaps the
	// offset to a page boundary would skip entries if the size changed on the way.
	whole := newCollector(from)
	err = f.pages(ctx, whole, *address)
	if _, refused := errors.AsType[InvalidError](err); refused {
		return Listing{}, err
	}
	if len(whole.Entries) > len(c.Entries) || err == nil && whole.Partial == "" {
		c = whole
	}
	c.Source = source
	c.Partial = whole.Partial
	if err != nil {
		c.Partial = "a page could not be read"
		c.splitByPrice()
		return c.Listing, err
	}
	return c.finish()
}

// pages reads a Bazaar from its start, advancing by the limit that comes back.
func (f Fetcher) pages(ctx context.Context, c *collector, address url.URL) error {
	query := address.Query()
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil || limit < 1 {
		limit = pageSize
	}
	seen := map[uint64]bool{}
	for offset, total, distinct, size := 0, -1, 0, 0; ; {
		query.Set("limit", strconv.Itoa(limit))
		query.Set("offset", strconv.Itoa(offset))
		address.RawQuery = query.Encode()
		text, from, err := f.get(ctx, &address)
		size += len(text)
		if size > maxTotalBytes {
			return invalid("its pages hold more than the limit of %d MiB", maxTotalBytes>>20)
		}
		var p page
		if err == nil {
			c.base = from // any page may have been redirected to another site
			p, err = c.json(text)
		}
		if errors.Is(err, errTooMany) || p.total > MaxEntries {
			return errTooMany
		} else if err != nil {
			// Not wrapped: one bad page does not make the others invalid.
			return fmt.Errorf("the page at offset %d: %s", offset, err.Error())
		}
		before := distinct
		for _, item := range p.items {
			if seen[item] {
				c.Repeated++
			} else {
				distinct++
			}
		}
		for _, item := range p.items {
			seen[item] = true
		}
		limit = p.limit
		if limit < 1 {
			limit = len(p.items)
		}
		if p.paged && p.offset >= 0 {
			offset = p.offset
		}
		// The largest total seen: if the listing shrank, an entry slid into a page already read.
		offset, total = offset+limit, max(total, p.total)
		f.report(progress(distinct, total))
		ended := p.paged && (total >= 0 && offset >= total || total < 0 && len(p.items) < max(limit, 1))
		if !ended && distinct > before {
			continue
		}
		if !ended || distinct+c.Repeated < total || distinct < total && c.Repeated > max(fewRepeats, total/100) {
			c.Partial = "its pages did not add up to the whole: " + progress(distinct, total)
		}
		return nil
	}
}

func progress(read, total int) string {
	if total < 0 {
		return fmt.Sprintf("read %d entries", read)
	}
	return fmt.Sprintf("read %d of %d entries", read, total)
}

func (f Fetcher) report(message string) {
	if f.Progress != nil {
		f.Progress(message)
	}
}

// get returns a document and the URL that it came from in the end. It asks again
// when the server says that it is busy.
func (f Fetcher) get(ctx context.Context, address *url.URL) ([]byte, *url.URL, error) {
	for attempt := 1; ; attempt++ {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
		if err != nil {
			return nil, nil, err
		}
		// Go's own user agent would tell a seller that its listing is being read for probes.
		request.Header = http.Header{"Accept": {"application/json, */*;q=0.8"}, "User-Agent": {"node"}}
		response, err := f.Client.Do(request)
		if err != nil {
			return nil, nil, errors.Unwrap(err) // the wrapper repeats the URL, which may hold a key
		}
		text, err := body(response)
		if !isBusy(response.StatusCode) {
			return text, response.Request.URL, err
		}
		wait, named := fetch.RetryAfter(response.Header, f.Clock.Now())
		if !named {
			wait = time.Second << (attempt - 1)
		}
		if wait > maxWait {
			return nil, nil, fmt.Errorf("%w and asks for a wait of %s: try again then", err, wait)
		} else if attempt == maxAttempts {
			return nil, nil, fmt.Errorf("%w, %d times in a row", err, attempt)
		}
		f.report(fmt.Sprintf("%v: waiting %s", err, wait))
		if err := f.Clock.Wait(ctx, wait); err != nil {
			return nil, nil, err
		}
	}
}

func body(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusPaymentRequired:
		return nil, invalid("it asks for payment, so it is an endpoint and not a listing: use `teppi catalog add`")
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the server answered %d", response.StatusCode)
	case response.ContentLength > MaxBytes:
		return nil, errTooLarge
	}
	return readText(response.Body)
}

func isBusy(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
}

// Shown is a source without the query and the password, which may be secret.
func Shown(source string) string {
	u, err := url.Parse(source)
	if err != nil || u.Host == "" {
		return source
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}
