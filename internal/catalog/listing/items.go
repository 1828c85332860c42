package listing

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/rules/terms"
)

// listKeys are where documents keep their entries. /.well-known/x402 is only a convention.
var listKeys = []string{"items", "resources", "endpoints", "routes", "services", "capabilities"}

var itemSeed = maphash.MakeSeed()

// page is what a Bazaar's answer says of the whole listing. A figure that it leaves out is -1.
type page struct {
	paged                bool
	limit, offset, total int
	// items identifies each item by its bytes.
	items []uint64
}

// continues reports whether the listing is longer than this page.
func (p page) continues() bool {
	return p.paged && (p.offset > 0 || p.total > len(p.items) || p.total < 0 && len(p.items) >= p.limit)
}

func (c *collector) json(text []byte) (page, error) {
	document := loose.Parse(text)
	if !document.Present() {
		return page{}, whyNotJSON(text)
	}
	top := loose.NewRefs(document)
	get := func(key string) loose.Value { return top.Find("#/" + key) }
	list := document
	if document.IsObject() {
		i := slices.IndexFunc(listKeys, func(key string) bool { return get(key).IsList() || get(key).IsObject() })
		switch {
		case get("openapi").IsText() && get("paths").Present() || i < 0 && get("openapi").Or(get("swagger")).Present():
			return page{}, c.openAPI(document, &lines{text: text})
		case i < 0:
			return page{}, invalid("it is JSON but no listing: it has no openapi, and none of %s", strings.Join(listKeys, ", "))
		}
		list = get(listKeys[i])
	}
	p := readPagination(get("pagination"))
	c.Format = "well-known"
	if p.paged || get("items").Present() {
		c.Format = "bazaar"
	}
	base := c.base
	if named, err := url.Parse(get("baseUrl").Or(get("base_url")).Text()); err == nil && named.Host != "" {
		base = named
	}
	for range entries(list) {
		if err := c.count(); err != nil {
			return page{}, err
		}
	}
	at := &lines{text: text}
	for key, item := range entries(list) {
		p.items = append(p.items, maphash.String(itemSeed, item.String()))
		if e, err := c.item(key, item, base); err != nil {
			c.reject(at.of(item.Offset()), "item %d: %v", max(p.offset, 0)+len(p.items), err)
		} else {
			c.add(e)
		}
	}
	return p, nil
}

func whyNotJSON(text []byte) error {
	var nothing struct{}
	err := json.Unmarshal(text, &nothing)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return invalid("line %d: it is not valid JSON: %v", (&lines{text: text}).of(int(syntax.Offset)-1), syntax)
	}
	return invalid("it is not valid JSON")
}

func readPagination(v loose.Value) page {
	figure := func(key string) int {
		if n, err := strconv.ParseInt(v.Get(key).String(), 10, 32); err == nil && n >= 0 {
			return int(n)
		}
		return -1
	}
	return page{paged: v.IsObject(), limit: figure("limit"), offset: figure("offset"), total: figure("total")}
}

// entries yields a list's items, or an object's with their keys.
func entries(list loose.Value) iter.Seq2[string, loose.Value] {
	if list.IsObject() {
		return list.Members()
	}
	return func(yield func(string, loose.Value) bool) {
		for item := range list.Items() {
			if !yield("", item) {
				return
			}
		}
	}
}

// item reads a URL, "POST /path", or an object that has one.
func (c *collector) item(key string, item loose.Value, base *url.URL) (Entry, error) {
	index := loose.NewRefs(item)
	get := func(key string) loose.Value { return index.Find("#/" + key) }
	if get("type").Text() == "mcp" {
		return Entry{}, errors.New("it is an MCP tool, and only HTTP routes are probed")
	}
	resource := get("resource")
	metadata := get("metadata")
	bazaar := get("extensions").Get("bazaar")
	var offer loose.Value
	for offer = range get("accepts").Items() {
		break
	}
	if !strings.Contains(key, "/") {
		key = ""
	}
	written := cmp.Or(key, item.Text(), resource.Text(), resource.Get("url").Text(), get("url").Text(), get("endpoint").Text(),
		get("path").Text(), offer.Get("resource").Text())
	example := bazaar.Get("info", "input")
	fields := offer.Get("outputSchema", "input")
	method := cmp.Or(get("method").Text(), example.Get("method").Text(), fields.Get("method").Text(), metadata.Get("method").Text())
	if words := strings.Fields(written); len(words) == 2 && !strings.Contains(words[0], "/") {
		method, written = words[0], words[1]
	}
	if method == "" && example.Get("bodyType").Present() {
		method = http.MethodPost
	}
	target, err := absolute(written, base)
	if err != nil {
		return Entry{}, err
	}
	e, err := newEntry(method, target)
	if err != nil {
		return Entry{}, err
	}
	reading := terms.Reading{RouteTemplate: bazaar.Get("routeTemplate").Text(), Input: terms.Input{
		Method: strings.ToUpper(example.Or(fields).Get("method").Text()), Example: example.Raw(), Schema: bazaar.Get("schema").Raw(),
		Fields: fields.Raw(),
	}}
	e.Name = nameOf(get("name"), get("title"), metadata.Any("name", "title"), get("description"), resource.Get("description"),
		metadata.Get("description"), offer.Get("description"), get("serviceName"))
	e.Class = classOf(item, metadata, resource, bazaar, bazaar.Get("info"))
	e.Description = descriptionOf(get("description"), resource.Get("description"), metadata.Get("description"), offer.Get("description"),
		offer.Get("extra", "description"), get("summary"))
	e.Tags = tagsOf(item, metadata, resource, bazaar, bazaar.Get("info"), offer.Get("extra"))
	e.Price = c.price(get("accepts"))
	return c.route(e, reading), nil
}

func absolute(written string, base *url.URL) (string, error) {
	switch written = strings.TrimSpace(written); {
	case written == "":
		return "", errors.New("it has no URL: expected a string, or an object with resource, url or path")
	case !strings.HasPrefix(written, "/"):
		return written, nil
	case base == nil:
		return "", fmt.Errorf("%q has no host: import the document from its URL", written)
	}
	return base.Scheme + "://" + base.Host + written, nil
}

// declare takes in a declaration. What the URL left unfilled stays missing unless the input has it.
func (e *Entry) declare(d capability.Declared) {
	for _, name := range e.Declared.Missing {
		if (d.Input == nil || d.Input.Query[name] == nil) && !slices.Contains(d.Missing, name) {
			d.Missing = append(d.Missing, name)
		}
	}
	e.Declared = d
}

// price is that of the offer which the prober would choose.
func (c *collector) price(accepts loose.Value) *money.Amount {
	// The rest of an offer, its schemas above all, is costly to read and changes nothing.
	var offers []string
	for offer := range accepts.Items() {
		var kept []string
		for key, value := range offer.Members() {
			switch key {
			case "scheme", "network", "asset", "amount", "maxAmountRequired", "payTo", "extra":
				kept = append(kept, `"`+key+`":`+cmp.Or(string(value.Raw()), "null"))
			}
		}
		offers = append(offers, "{"+strings.Join(kept, ",")+"}")
	}
	body := `{"x402Version":2,"accepts":[` + strings.Join(offers, ",") + `]}`
	price, known := c.prices[body]
	if !known {
		if rail, ok := terms.Read(http.StatusPaymentRequired, nil, []byte(body)).Rail(); ok {
			amount, _ := money.Parse(rail.Amount) // a payable offer's amount is sound
			price = &amount
		}
		c.prices[body] = price
	}
	return price
}
