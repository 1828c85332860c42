// Package listing reads lists of things for sale: a Bazaar discovery listing,
// /.well-known/x402, OpenAPI, CSV, or plain URLs.
//
// The format is told from the content. A bad entry is rejected with its line and
// never spoils the others, and a listing that may lack entries says so.
package listing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/net/fetch"
	"github.com/teppi/teppi/internal/rules/loose"
)

// The limits. Past one, the whole listing is refused.
const (
	// MaxBytes is the largest file or page, after decompression.
	MaxBytes = 256 << 20
	// MaxEntries is the most entries in a listing, rejected ones included.
	MaxEntries = 250_000
	// maxOpenAPIBytes is the largest OpenAPI document, once its aliases are expanded.
	maxOpenAPIBytes = 32 << 20
)

// Entry is one thing for sale.
type Entry struct {
	capability.Address
	// MethodNamed is false where GET was taken for want of a method.
	MethodNamed bool
	// Name, Class, Description, Tags and Price are empty where the listing has none.
	Name, Class, Description string
	Tags                     []string
	Price                    *money.Amount
	Declared                 capability.Declared
	// concrete is the same item under its own URL, if the entry is a template that was given one.
	concrete *Entry
}

// Rejection is an entry that was left out.
type Rejection struct {
	// Line counts from 1, within the file or the page.
	Line int    `json:"line"`
	Why  string `json:"why"`
}

// Listing is what one source names.
type Listing struct {
	// Source is the URL, or file:// and the absolute path.
	Source string
	// Format is "bazaar", "well-known", "openapi", "csv" or "urls".
	Format string
	// Entries keeps the source's order, and has no repeats.
	Entries  []Entry
	Rejected []Rejection
	// Partial says why the source may name more than Entries, or is "".
	Partial string
	// Repeated counts the rows that a later page gave again. Each may have taken
	// the place of an entry that is still listed.
	Repeated int
	// Notes say what was passed over.
	Notes []string
}

// InvalidError means that the source was read, and is no listing within the limits.
type InvalidError struct{ error }

func invalid(format string, args ...any) error { return InvalidError{fmt.Errorf(format, args...)} }

var (
	errTooLarge = invalid("it is larger than the limit of %d MiB: split it", MaxBytes>>20)
	errTooMany  = invalid("it has more than the limit of %d entries: split it", MaxEntries)

	jsonStart = regexp.MustCompile(`^\s*(?:\{|\[\s*(?:["{\[\]]|$))`)
	// An unfilled part of a path, and a query value that stands for one.
	unfilledPath  = regexp.MustCompile(`%7B.*%7D|%3C.*%3E|/\*(?:/|$)`)
	unfilledValue = regexp.MustCompile(`^(?:%7B[\w-]+%7D|%3C[\w-]+%3E)$`)
)

// ReadFile reads the listing in a file.
func ReadFile(path string) (Listing, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return Listing{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return Listing{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Listing{}, err
	}
	if info.Size() > MaxBytes {
		return Listing{}, errTooLarge
	}
	l, err := Read(file)
	if err != nil {
		return Listing{}, err
	}
	l.Source = "file://" + absolute
	if !info.Mode().IsRegular() {
		l.Partial = "it came through a pipe, whose name says nothing of the listing"
	}
	return l, nil
}

// Read reads one document. The listing has no Source.
func Read(r io.Reader) (Listing, error) {
	text, err := readText(r)
	if err != nil {
		return Listing{}, err
	}
	c := newCollector(nil)
	first, err := c.document(text)
	if err != nil {
		return Listing{}, err
	}
	if first.continues() {
		c.Partial = "it is one page of a longer listing"
	}
	return c.finish()
}

func readText(r io.Reader) ([]byte, error) {
	text, err := fetch.Read(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), MaxBytes)
	if errors.Is(err, fetch.ErrTooLarge) {
		return nil, errTooLarge
	}
	return text, err
}

// collector builds a listing from one document or from several pages.
type collector struct {
	Listing
	// base is where the document was fetched from, or nil for a file.
	base  *url.URL
	index map[capability.Address]int
	// read counts entries, repeated and rejected ones too.
	read int
	// prices holds the price of each set of offers met, since many listings share one.
	prices map[string]*money.Amount
	// merged holds the items that each template stands for, under their own URLs.
	merged map[capability.Address][]Entry
}

func newCollector(base *url.URL) *collector {
	return &collector{
		base: base, index: map[capability.Address]int{}, prices: map[string]*money.Amount{}, merged: map[capability.Address][]Entry{},
	}
}

// isSellersSite reports whether a document came, after redirects, from the seller of an address. A file has no site.
func isSellersSite(base *url.URL, address capability.Address) bool {
	if base == nil {
		return false
	}
	site, err := capability.Parse("", base.Scheme+"://"+base.Host)
	return err == nil && site.Seller() == address.Seller()
}

// document reads a document of any format. The page is zero unless it is a Bazaar's.
func (c *collector) document(text []byte) (page, error) {
	firstLine, _, _ := bytes.Cut(text, []byte("\n"))
	switch {
	case jsonStart.Match(text):
		return c.json(text)
	case bytes.IndexByte(firstLine, 0) >= 0:
		return page{}, invalid("it is not text: unpack it, or save a workbook as CSV UTF-8")
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")):
		return page{}, invalid("it is a web page or XML, not a listing: " +
			"give the address of /.well-known/x402, /openapi.json or /discovery/resources")
	case isYAML(text):
		document, err := yamlToJSON(text)
		if err != nil {
			return page{}, err
		}
		return page{}, c.openAPI(loose.Parse(document), &lines{text: document})
	}
	return page{}, c.table(string(text))
}

// count notes one more entry.
func (c *collector) count() error {
	c.read++
	if c.read > MaxEntries {
		return errTooMany
	}
	return nil
}

func (c *collector) reject(line int, format string, args ...any) {
	c.Rejected = append(c.Rejected, Rejection{line, strings.Clone(shorten(fmt.Sprintf(format, args...)))})
}

// shorten cuts the middle out of a message that quotes a long value.
func shorten(why string) string {
	const keep = 150
	if len(why) <= 2*keep {
		return why
	}
	return strings.ToValidUTF8(why[:keep]+"…"+why[len(why)-keep:], "")
}

// add keeps the first of repeated entries, and returns the one kept.
func (c *collector) add(e Entry) Entry {
	if e.concrete != nil {
		c.merged[e.Address] = append(c.merged[e.Address], *e.concrete)
		e.concrete = nil
	}
	i, repeated := c.index[e.Address]
	if !repeated {
		i = len(c.Entries)
		c.index[e.Address] = len(c.Entries)
		c.Entries = append(c.Entries, e)
	}
	c.Entries[i].MethodNamed = c.Entries[i].MethodNamed || e.MethodNamed
	return c.Entries[i]
}

func (c *collector) finish() (Listing, error) {
	if c.read == 0 {
		return Listing{}, invalid("it names nothing for sale")
	}
	c.splitByPrice()
	return c.Listing, nil
}

// newEntry normalises an address. A query parameter whose value is a placeholder,
// such as {city}, is taken out of the URL and declared missing.
func newEntry(method, rawURL string) (e Entry, err error) {
	e.MethodNamed = strings.TrimSpace(method) != ""
	if e.Address, err = capability.Parse(strings.Clone(method), rawURL); err != nil {
		return e, err
	}
	if unfilledPath.MatchString(e.Path()) {
		return e, errors.New("the path has a wildcard, or a parameter that is not a whole segment such as /ports/:id: " +
			"list a URL with a value there")
	}
	base, query, _ := strings.Cut(e.URL, "?")
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		if !unfilledValue.MatchString(value) {
			return false
		}
		name, _ = url.QueryUnescape(name)
		e.Declared.Missing = append(e.Declared.Missing, name)
		return true
	})
	if e.Declared.Missing != nil {
		e.URL = strings.TrimSuffix(base+"?"+strings.Join(kept, "&"), "?")
	}
	return e, nil
}

// lines finds the line of an offset. It is quick for offsets that rise.
type lines struct {
	text           []byte
	offset, breaks int
}

func (l *lines) of(offset int) int {
	offset = min(offset, len(l.text))
	if offset < l.offset {
		l.offset, l.breaks = 0, 0
	}
	l.breaks += bytes.Count(l.text[l.offset:offset], []byte("\n"))
	l.offset = offset
	return l.breaks + 1
}
