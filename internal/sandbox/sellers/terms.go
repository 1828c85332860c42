package sellers

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/teppi/teppi/internal/sandbox/wire"
)

// Demand answers 402 with the terms for c.Quote, which the seller will then honour.
func (c *Call) Demand(reason string) {
	c.stall.ledger.noteQuote(c.Quote)
	terms := wire.Terms{Version: c.Seller.Version, Error: reason, Accepts: []wire.Offer{c.offer()}}
	if c.Seller.Version == 1 {
		c.Respond(http.StatusPaymentRequired, jsonType, encode(terms))
		return
	}
	resource := c.resource()
	terms.Resource, terms.Extensions = &resource, c.bazaar()
	c.Header().Set("Payment-Required", base64.StdEncoding.EncodeToString(encode(terms)))
	c.Respond(http.StatusPaymentRequired, jsonType, []byte("{}"))
}

func (c *Call) resource() wire.Resource {
	return wire.Resource{
		URL:         "http://" + c.Request.Host + c.Request.URL.EscapedPath(),
		Description: "The sandbox seller " + c.Seller.Name,
		MimeType:    c.Seller.MimeType,
	}
}

func (c *Call) offer() wire.Offer {
	o := wire.NewOffer(c.Seller.Version, c.Quote.Price, c.Quote.PayTo, c.Seller.Timeout)
	if c.Seller.Version == 1 {
		r := c.resource()
		o.Resource, o.Description, o.MimeType = r.URL, r.Description, r.MimeType
		o.OutputSchema = encode(struct {
			Input  exampleInput    `json:"input"`
			Output json.RawMessage `json:"output,omitempty"`
		}{c.Seller.exampleInput(), c.publishedSchema()})
	}
	return o
}

func (c *Call) publishedSchema() json.RawMessage {
	if c.Quote.Schema {
		return c.Seller.Schema
	}
	return nil
}

// exampleInput is the example request, under the names that each version uses.
type exampleInput struct {
	Type         string `json:"type"`
	Method       string `json:"method"`
	Discoverable bool   `json:"discoverable,omitempty"` // v1
	PathParams   Input  `json:"pathParams,omitempty"`
	QueryParams  Input  `json:"queryParams,omitempty"`
	BodyType     string `json:"bodyType,omitempty"`
	BodyFields   Input  `json:"bodyFields,omitzero"` // v1
	Body         Input  `json:"body,omitzero"`       // v2
}

func (s Seller) exampleInput() exampleInput {
	e := exampleInput{Type: "http", Method: s.Method, Discoverable: s.Version == 1, PathParams: Input{}}
	rest := Input{}
	for _, p := range s.Params {
		switch {
		case p.Example == "":
		case s.inPath(p.Name):
			e.PathParams[p.Name] = p.Example
		default:
			rest[p.Name] = p.Example
		}
	}
	switch {
	case s.Method == http.MethodGet:
		e.QueryParams = rest
	case s.Version == 1:
		e.BodyType, e.BodyFields = "json", rest
	default:
		e.BodyType, e.Body = "json", rest
	}
	return e
}

// schema is the little of JSON Schema that describing the input needs.
type schema struct {
	Dialect    string                     `json:"$schema,omitempty"`
	Type       string                     `json:"type"`
	Default    string                     `json:"default,omitempty"`
	Properties map[string]json.RawMessage `json:"properties,omitempty"`
	Required   []string                   `json:"required,omitempty"`
}

func object() *schema { return &schema{Type: "object", Properties: map[string]json.RawMessage{}} }

func (s *schema) with(name string, property json.RawMessage, required bool) *schema {
	s.Properties[name] = property
	if required {
		s.Required = append(s.Required, name)
	}
	return s
}

var anyString = encode(schema{Type: "string"})

func (s Seller) inputSchema() *schema {
	path := object()
	rest := object()
	for _, p := range s.Params {
		place := rest
		if s.inPath(p.Name) {
			place = path
		}
		place.with(p.Name, encode(schema{Type: "string", Default: p.Default}), p.Required)
	}
	input := object().with("type", anyString, true).with("method", anyString, true)
	if len(path.Properties) > 0 {
		input.with("pathParams", encode(path), false)
	}
	if s.Method == http.MethodGet {
		return input.with("queryParams", encode(rest), false)
	}
	return input.with("bodyType", anyString, true).with("body", encode(rest), true)
}

// bazaar writes the v2 discovery extension, laid out as the official SDKs do.
func (c *Call) bazaar() json.RawMessage {
	type output struct {
		Type    string          `json:"type"`
		Example json.RawMessage `json:"example"`
	}
	var extensions struct {
		Bazaar struct {
			Info struct {
				Input  exampleInput `json:"input"`
				Output *output      `json:"output,omitempty"`
			} `json:"info"`
			Schema        *schema `json:"schema"`
			RouteTemplate string  `json:"routeTemplate,omitempty"`
		} `json:"bazaar"`
	}
	s, b := c.Seller, &extensions.Bazaar
	b.Info.Input = s.exampleInput()
	b.Schema = object().with("input", encode(s.inputSchema()), true)
	b.Schema.Dialect = "https://json-schema.org/draft/2020-12/schema"
	if s.Example != nil {
		answer := c.publishedSchema()
		if answer == nil {
			answer = encode(object())
		}
		b.Info.Output = &output{"json", s.Example}
		b.Schema.with("output", encode(object().with("type", anyString, true).with("example", answer, false)), false)
	}
	if strings.Contains(s.Path, "/:") {
		b.RouteTemplate = s.Path
	}
	return encode(extensions)
}
