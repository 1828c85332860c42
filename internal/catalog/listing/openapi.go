package listing

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/rules/loose"
)

// operation is one method of one path.
type operation struct {
	loose.Value
	method, path string
	// item is the path's object, which holds what its operations share.
	item loose.Value
	refs *loose.Refs
	// work counts the bytes that references have led to, in the whole document.
	work *int
}

func (o operation) follow(v loose.Value) loose.Value {
	if *o.work > maxOpenAPIWork {
		return loose.Value{}
	}
	v = o.refs.Follow(v)
	*o.work += v.Size()
	return v
}

// maxOpenAPIWork keeps references to one large object from multiplying the work.
const maxOpenAPIWork = 8 * maxOpenAPIBytes

func (c *collector) openAPI(document loose.Value, at *lines) error {
	c.Format = "openapi"
	if document.Size() > maxOpenAPIBytes {
		return invalid("it is larger than the limit of %d MiB for OpenAPI", maxOpenAPIBytes>>20)
	}
	root := operation{refs: loose.NewRefs(document), work: new(int)}
	if root.refs.Find("#/swagger").Present() {
		return invalid("it is Swagger 2, and only OpenAPI 3 is read")
	}
	for path, item := range root.refs.Find("#/paths").Members() {
		item = root.follow(item)
		for method, value := range item.Members() {
			if !slices.Contains([]string{"get", "post", "put", "patch", "delete", "head", "options"}, strings.ToLower(method)) {
				continue
			}
			o := operation{value, method, path, item, root.refs, root.work}
			payment := o.follow(o.Get("x-payment-info").Or(item.Get("x-payment-info")))
			if !payment.Present() {
				continue
			}
			if err := c.count(); err != nil {
				return err
			}
			if e, err := o.entry(payment, c.base); err != nil {
				c.reject(at.of(o.Offset()), "%s %s: %v", strings.ToUpper(method), path, err)
			} else {
				c.add(e)
			}
		}
		if *root.work > maxOpenAPIWork {
			return invalid("its references expand past the limit of %d MiB", maxOpenAPIWork>>20)
		}
	}
	if c.read == 0 {
		return invalid("it is OpenAPI, but no operation has x-payment-info")
	}
	return nil
}

func (o operation) entry(payment loose.Value, base *url.URL) (Entry, error) {
	if !takesX402(payment.Get("protocols")) {
		return Entry{}, errors.New("x402 is not among its protocols")
	}
	server, err := o.server(base)
	if err != nil {
		return Entry{}, err
	}
	e, err := newEntry(o.method, strings.TrimSuffix(server, "/")+"/"+strings.TrimPrefix(o.path, "/"))
	if err != nil {
		return Entry{}, err
	}
	e.Name = nameOf(o.Get("summary"), o.Get("operationId"), o.Get("description"))
	e.Class = classOf(payment, o.Value)
	e.Description = descriptionOf(o.Get("description"), o.Get("summary"))
	e.Tags = tagsOf(payment, o.Value)
	e.Price = fixedPrice(payment)
	e.declare(inputs.Listed(o.request().Declare(e.Address), isSellersSite(base, e.Address)))
	// A seller is held only to its own word, or to the operator's file.
	if base == nil || isSellersSite(base, e.Address) {
		e.Declared.OutputSchema = o.outputSchema()
	}
	return e, nil
}

// takesX402 reads a list of names or of objects keyed by name. No list leaves it to the 402.
func takesX402(protocols loose.Value) bool {
	for _, p := range slices.AppendSeq([]loose.Value{protocols}, protocols.Items()) {
		for key := range p.Members() {
			if strings.EqualFold(key, "x402") {
				return true
			}
		}
		if strings.EqualFold(p.Text(), "x402") {
			return true
		}
	}
	return protocols.Empty() && !protocols.IsText()
}

// server prefers the one that the document came from, since others may be for development.
func (o operation) server(base *url.URL) (string, error) {
	var found []string
	for server := range o.follow(o.Get("servers").Or(o.item.Get("servers")).Or(o.refs.Find("#/servers"))).Items() {
		address := server.Get("url").Text()
		for name, variable := range server.Get("variables").Members() {
			if value := variable.Get("default").String(); len(address) <= capability.MaxURLBytes && len(value) <= capability.MaxURLBytes {
				address = strings.ReplaceAll(address, "{"+name+"}", value)
			}
		}
		u, err := url.Parse(address)
		if err != nil {
			continue
		}
		if base != nil {
			u = base.ResolveReference(u)
			if strings.EqualFold(u.Host, base.Host) && address != "" {
				return u.String(), nil
			}
		}
		if u.Host != "" && address != "" {
			found = append(found, u.String())
		}
	}
	switch secure := slices.IndexFunc(found, func(s string) bool { return strings.HasPrefix(s, "https://") }); {
	case len(found) > 0:
		return found[max(secure, 0)], nil
	case base != nil:
		return base.Scheme + "://" + base.Host, nil
	}
	return "", errors.New("servers has no full URL: add one, or import the document from its URL")
}

// fixedPrice reads decimal dollars. A price that varies is left to the quote.
func fixedPrice(payment loose.Value) *money.Amount {
	price := payment.Get("price")
	mode := price.Get("mode").Or(payment.Get("pricingMode")).Text()
	currency := strings.ToUpper(price.Get("currency").Text())
	amount, err := money.ParseDollars(price.Get("amount").Or(price).String())
	if err != nil || amount.IsZero() || mode != "" && mode != "fixed" || !slices.Contains([]string{"", "USD", "USDC"}, currency) {
		return nil
	}
	return &amount
}
