package suite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Each city has one English spelling, so that a sound model has no choice.
var (
	cities = strings.Fields(`Accra Adelaide Amman Bergen Bilbao Bristol Busan Calgary Cork Dakar Denver Durban Graz Halifax Hobart Jaipur
		Kigali Leeds Lima Lusaka Manila Nagoya Nantes Osaka Perth Quito Riga Sapporo Tallinn Tampere Utrecht Windhoek`)
	airports = strings.Fields(`AKL AMS ARN ATH BKK BOG CDG CPT DOH DUB EZE FRA GRU HEL HND ICN IST JFK LIS MAD MEX
		NBO OSL SCL SIN SYD VIE WAW YVR ZRH`)
	currencies = strings.Fields(`AUD BRL CAD CHF CZK DKK EUR GBP HKD MXN NOK NZD PLN SEK SGD THB USD ZAR`)
	accented   = strings.Fields(`crème Größe señal Łódź İzmir naïve smörgås 東京 서울 Ελλάδα привет`)
	words      = strings.Fields(`anvil badger canyon dolphin falcon glacier harbor iguana jasmine kettle lantern marble nectar orchid
		pebble quartz
		raven saddle tundra umbrella velvet walnut yogurt zebra acorn bamboo cactus dynamo fossil goblet hammock igloo jigsaw kayak lagoon mango`)
)

func enumCase(d dice) Case {
	city := pick(d, cities...)
	days := d.between(2, 14)
	unit := pick(d, "Celsius", "Fahrenheit", "Kelvin")
	prompt := fmt.Sprintf(pick(d,
		"What will the weather be in %[1]s over the next %[2]d days? I think in degrees %[3]s.",
		"I need %[2]d days of weather for %[1]s, with temperatures in %[3]s.",
		"Using %[3]s, check the weather in %[1]s for the coming %[2]d days.",
	), city, days, unit)
	c := d.calling(weatherTool, prompt, object(struct {
		Days int    `json:"days"`
		Unit string `json:"unit"`
	}{days, strings.ToLower(unit)}))
	c.Expect.Contains = map[string]string{"city": city}
	return c
}

func fieldsCase(d dice) Case {
	route := some(d, 2, airports)
	passengers := d.between(2, 9)
	day := time.Date(2031, 1, d.between(1, 1400), 0, 0, 0, 0, time.UTC)
	prompt := fmt.Sprintf(pick(d,
		"Which flights go from %[1]s to %[2]s on %[3]s? We are %[4]d passengers.",
		"Look up flights to %[2]s from %[1]s for %[4]d passengers, leaving on %[3]s.",
		"On %[3]s I have %[4]d passengers to get from %[1]s to %[2]s. Show me the flights.",
	), route[0], route[1], day.Format(pick(d, time.DateOnly, "2 January 2006", "January 2, 2006")), passengers)
	return d.calling(flightTool, prompt, object(struct {
		Origin      string `json:"origin"`
		Destination string `json:"destination"`
		Date        string `json:"date"`
		Passengers  int    `json:"passengers"`
	}{route[0], route[1], day.Format(time.DateOnly), passengers}))
}

func numberCase(d dice) Case {
	pair := some(d, 2, currencies)
	thousands := d.between(1, 999)
	units := d.between(0, 999)
	cents := d.between(1, 99)
	amount := fmt.Sprintf("%d%s%03d.%02d", thousands, pick(d, "", ","), units, cents)
	prompt := fmt.Sprintf(pick(d,
		"Convert %s %s to %s at today's rate.",
		"At today's rate, how much is %s %s in %s?",
		"A client sent me %s %s. Turn that into %s at today's rate.",
	), amount, pair[0], pair[1])
	return d.calling(currencyTool, prompt, object(struct {
		Amount float64 `json:"amount"`
		Source string  `json:"source"`
		Target string  `json:"target"`
	}{float64(thousands*100_000+units*100+cents) / 100, pair[0], pair[1]}))
}

func nestedCase(d dice) Case {
	type item struct {
		SKU      string `json:"sku"`
		Quantity int    `json:"quantity"`
	}
	var order struct {
		Items    []item `json:"items"`
		Shipping struct {
			Express bool `json:"express"`
			Address struct {
				City     string `json:"city"`
				Postcode string `json:"postcode"`
			} `json:"address"`
		} `json:"shipping"`
	}
	var lines []string
	for range d.between(2, 4) {
		it := item{d.code(), d.between(2, 60)}
		order.Items = append(order.Items, it)
		lines = append(lines, fmt.Sprintf("%d of %s", it.Quantity, it.SKU))
	}
	speed, address := pick(d, "express", "standard"), &order.Shipping.Address
	order.Shipping.Express = speed == "express"
	address.City = pick(d, cities...)
	address.Postcode = strconv.Itoa(d.between(1000, 99999))
	prompt := fmt.Sprintf(pick(d,
		"Order %[1]s. Send it to %[2]s, postcode %[3]s, by %[4]s shipping.",
		"Place an order now, with %[4]s shipping to %[2]s, postcode %[3]s: %[1]s.",
		"Our shop needs %[1]s. Order them with %[4]s shipping to %[2]s, postcode %[3]s.",
	), strings.Join(lines, ", "), address.City, address.Postcode, speed)
	return d.calling(orderTool, prompt, object(order))
}

// verbatimCase needs escapes and characters that span tokens to survive the
// host's parsing of the call.
func verbatimCase(d dice) Case {
	plain := some(d, 3, words)
	foreign := some(d, 2, accented)
	text := fmt.Sprintf(pick(d,
		`%s said "%s" at %s & %s, see D:\%s\%d`,
		`{"%s": "%s"} means %s, not %s\%s %d`,
		`%s "%s" (%s) = %s\%s #%d`,
	), plain[0], foreign[0], foreign[1], plain[1], plain[2], d.between(100, 9999))
	prompt := pick(d,
		"Save the next line as a note, character for character:",
		"Keep this note for me. Copy the line below exactly.",
	) + "\n" + text
	return d.calling(noteTool, prompt, object(struct {
		Text string `json:"text"`
	}{text}))
}

type parcel struct {
	TrackingCode string `json:"tracking_code"`
}

// contextCase puts the answer early in a long system message, where a host
// that trims prompts or drops that role loses it.
func contextCase(d dice) Case {
	rows := d.between(150, 250)
	sought := d.between(0, rows/4)
	invoice := d.between(10000, 80000)
	var ledger strings.Builder
	var c Case
	ledger.WriteString("You help a shop's customers. These parcels have been sent.\n")
	for row := range rows {
		invoice += d.between(1, 40)
		code := d.code()
		fmt.Fprintf(&ledger, "Invoice %d: tracking code %s\n", invoice, code)
		if row == sought {
			c.Prompt = fmt.Sprintf(pick(d, "Where is the parcel for invoice %d right now?", "Track the parcel of invoice %d."), invoice)
			c.Expect.Arguments = object(parcel{code})
		}
	}
	c.Messages, c.Prompt = []Message{{Role: "system", Content: ledger.String()}, {Role: "user", Content: c.Prompt}}, ""
	// Looking the invoice up would be a sound first step too, so that tool is not offered.
	tools, names := d.offer(parcelTool, invoiceTool)
	c.Tools, c.Expect.Tool = slices.DeleteFunc(tools, func(t Tool) bool { return t.Function.Name == names[1] }), names[0]
	return c
}

// followUpCase needs the result of an earlier call to reach the model.
func followUpCase(d dice) Case {
	tools, names := d.offer(parcelTool, invoiceTool)
	invoice := d.between(10000, 99999)
	code := d.code()
	id := fmt.Sprintf("call%05d", d.between(0, 99999)) // some APIs insist on nine letters and digits
	return Case{
		Messages: []Message{
			{
				Role:    "user",
				Content: fmt.Sprintf(pick(d, "Find invoice %d, then track its parcel.", "Where is the parcel for invoice %d right now?"), invoice),
			},
			{
				Role: "assistant", ToolCalls: []Call{
					{ID: id, Type: "function", Function: Invocation{names[1], fmt.Sprintf(`{"invoice":%d}`, invoice)}},
				},
			},
			{Role: "tool", ToolCallID: id, Content: fmt.Sprintf(`{"invoice":%d,"paid":true,"tracking_code":%q}`, invoice, code)},
		},
		Tools:  tools,
		Expect: Expect{Tool: names[0], Arguments: object(parcel{code})},
	}
}
