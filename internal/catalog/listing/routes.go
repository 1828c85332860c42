package listing

import (
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/rules/terms"
)

// route gives an item its input, and lists it under its route's template, so that
// a route is graded once however many of its URLs were bought. A wildcard is no route.
func (c *collector) route(item Entry, r terms.Reading) Entry {
	declared := func(address capability.Address, r terms.Reading) Entry {
		e := item
		e.Address = address
		// The path values in a listing are an earlier buyer's, whoever serves it.
		sellersOwn := isSellersSite(c.base, address) && len(address.Parameters()) == 0
		e.declare(inputs.Listed(inputs.FromTerms(r, address, nil), sellersOwn))
		return e
	}
	template, r := generalise(item.Address, r)
	e := declared(template, r)
	if len(template.Parameters()) == 0 {
		return e
	}
	address := item.Address
	if address == template && e.Declared.Input != nil {
		target, _ := template.Expand(capability.Input{Path: e.Declared.Input.Path})
		address, _ = capability.Parse(template.Method, target)
	}
	if address == template || address.URL == "" {
		return e
	}
	concrete := declared(address, r)
	if template.HasWildcard() {
		return concrete
	}
	e.concrete = &concrete
	return e
}

// generalise returns the template that covers a URL, with terms whose path values
// are the URL's own segments. With no such template it changes nothing.
func generalise(a capability.Address, r terms.Reading) (capability.Address, terms.Reading) {
	if !strings.HasPrefix(r.RouteTemplate, "/") || strings.ContainsAny(r.RouteTemplate, "?#") || len(a.Parameters()) > 0 {
		return a, r
	}
	template, err := capability.Parse(a.Method, a.Origin()+r.RouteTemplate+strings.TrimPrefix(a.URL, a.Origin()+a.Path()))
	if err != nil || len(template.Parameters()) == 0 || !template.Covers(a) {
		return a, r
	}
	values, segments := map[string]string{}, strings.Split(a.Path(), "/")
	for i, segment := range strings.Split(template.Path(), "/") {
		if segment != segments[i] {
			values[segment[1:]] = segments[i]
		}
	}
	example := loose.Parse(r.Input.Example).Fields()
	example["pathParams"] = loose.Encode(values)
	r.Input.Example = loose.Encode(example)
	return template, r
}

// splitByPrice replaces each template whose URLs differ in price by those URLs,
// since one capability has one listed price.
func (c *collector) splitByPrice() {
	entries := c.Entries
	c.Entries = make([]Entry, 0, len(entries))
	clear(c.index)
	for _, e := range entries {
		items := c.merged[e.Address]
		if !pricesDiffer(items) {
			items = []Entry{e}
		}
		for _, item := range items {
			c.add(item)
		}
	}
}

func pricesDiffer(items []Entry) bool {
	first := slices.IndexFunc(items, func(e Entry) bool { return e.Price != nil })
	return slices.ContainsFunc(items, func(e Entry) bool { return e.Price != nil && e.Price.Cmp(*items[first].Price) != 0 })
}
