package suite

import (
	"encoding/json"
	"slices"
)

// toolShape is a tool before its name is drawn. Its schema keeps to keywords
// that every major API accepts.
type toolShape struct {
	names       []string
	description string
	parameters  string
}

var (
	weatherTool = &toolShape{
		[]string{"get_forecast", "weather_outlook", "lookup_weather"}, "Gives the weather forecast for a city.",
		`{"type":"object","properties":{"city":{"type":"string"},"days":{"type":"integer"},` +
			`"unit":{"type":"string","enum":["celsius","fahrenheit","kelvin"]}},"required":["city","days","unit"],"additionalProperties":false}`,
	}
	flightTool = &toolShape{
		[]string{"find_flights", "flight_search", "list_departures"}, "Lists flights between two airports on one day.",
		`{"type":"object","properties":{"origin":{"type":"string","description":"IATA code"},` +
			`"destination":{"type":"string","description":"IATA code"},` +
			`"date":{"type":"string","description":"YYYY-MM-DD"},"passengers":{"type":"integer"}},` +
			`"required":["origin","destination","date","passengers"],"additionalProperties":false}`,
	}
	currencyTool = &toolShape{
		[]string{"exchange_money", "fx_quote", "convert_amount"}, "Converts an amount between currencies at today's rate.",
		`{"type":"object","properties":{"amount":{"type":"number"},"source":{"type":"string","description":"ISO 4217 code"},` +
			`"target":{"type":"string","description":"ISO 4217 code"}},"required":["amount","source","target"],"additionalProperties":false}`,
	}
	orderTool = &toolShape{
		[]string{"place_order", "create_order", "submit_purchase"}, "Orders goods. List the items in the order given.",
		`{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"sku":{"type":"string"},` +
			`"quantity":{"type":"integer"}},"required":["sku","quantity"],"additionalProperties":false}},` +
			`"shipping":{"type":"object","properties":{"express":{"type":"boolean"},"address":{"type":"object","properties":{` +
			`"city":{"type":"string"},"postcode":{"type":"string"}},"required":["city","postcode"],"additionalProperties":false}},` +
			`"required":["express","address"],"additionalProperties":false}},"required":["items","shipping"],"additionalProperties":false}`,
	}
	noteTool = &toolShape{
		[]string{"save_note", "store_text", "add_memo"}, "Saves a note exactly as given.",
		`{"type":"object","properties":{"text":{"type":"string"}},"required":["text"],"additionalProperties":false}`,
	}
	parcelTool = &toolShape{
		[]string{"track_parcel", "parcel_status", "locate_shipment"}, "Tells where a parcel is now, from its tracking code.",
		`{"type":"object","properties":{"tracking_code":{"type":"string"}},"required":["tracking_code"],"additionalProperties":false}`,
	}
	invoiceTool = &toolShape{
		[]string{"find_invoice", "invoice_details", "get_invoice"}, "Gives an invoice's details, with its parcel's tracking code.",
		`{"type":"object","properties":{"invoice":{"type":"integer"}},"required":["invoice"],"additionalProperties":false}`,
	}

	shapes = []*toolShape{weatherTool, flightTool, currencyTool, orderTool, noteTool, parcelTool, invoiceTool}
)

// offer hides the needed tools among others, and returns the names that they drew.
func (d dice) offer(needed ...*toolShape) (tools []Tool, names []string) {
	others := slices.DeleteFunc(slices.Clone(shapes), func(s *toolShape) bool { return slices.Contains(needed, s) })
	for _, shape := range slices.Concat(needed, some(d, d.between(2, 4), others)) {
		name := pick(d, shape.names...)
		names = append(names, name)
		tools = append(tools, Tool{Type: "function", Function: Function{
			Name: name, Description: shape.description, Parameters: json.RawMessage(shape.parameters),
		}})
	}
	return some(d, len(tools), tools), names[:len(needed)]
}

// calling is a case whose prompt must lead to one call of shape.
func (d dice) calling(shape *toolShape, prompt string, arguments json.RawMessage) Case {
	tools, names := d.offer(shape)
	return Case{Prompt: prompt, Tools: tools, Expect: Expect{Tool: names[0], Arguments: arguments}}
}
