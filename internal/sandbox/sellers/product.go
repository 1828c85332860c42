package sellers

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"
)

const jsonType = "application/json"

// Input is a request's parameters by name, wherever they came from.
type Input map[string]string

// Param is one string that a product takes: in the path if Path has :name,
// else in the query of a GET or the JSON body of a POST.
type Param struct {
	Name     string
	Example  string // published as the example, unless empty
	Default  string // published only in the input schema, unless empty
	Required bool   // a paid request without it gets an uncharged 400
}

// Product is what a seller sells.
type Product struct {
	Method   string // GET by default
	Path     string // may be a template, such as /ports/:id
	Params   []Param
	MimeType string          // JSON by default
	Schema   json.RawMessage // of the answer
	Example  json.RawMessage // of the answer
	Answer   func(in Input, now time.Time) []byte
}

// Weather is a GET with an optional query, whose answer is not all ASCII.
var Weather = Product{
	Method: http.MethodGet,
	Path:   "/weather",
	Params: []Param{{Name: "city", Example: "Reykjavík"}},
	Schema: json.RawMessage(`{"type":"object","required":["city","temperature","unit","at"],"properties":{` +
		`"city":{"type":"string"},"temperature":{"type":"number"},"unit":{"const":"°C"},"at":{"type":"string"}}}`),
	Example: json.RawMessage(`{"city":"Reykjavík","temperature":4.5,"unit":"°C","at":"2020-01-01T00:00:00Z"}`),
	Answer: func(in Input, now time.Time) []byte {
		city := cmp.Or(in["city"], "Zürich")
		return encode(struct {
			City        string  `json:"city"`
			Temperature float64 `json:"temperature"`
			Unit        string  `json:"unit"`
			At          string  `json:"at"`
		}{city, float64(reading(city, now, 400)-100) / 10, "°C", now.Format(time.RFC3339)})
	},
}

// Rates is a GET with an optional query.
var Rates = Product{
	Method: http.MethodGet,
	Path:   "/rate",
	Params: []Param{{Name: "pair", Example: "EUR-USD"}},
	Schema: json.RawMessage(`{"type":"object","required":["pair","rate","at"],"properties":{` +
		`"pair":{"type":"string"},"rate":{"type":"number","exclusiveMinimum":0},"at":{"type":"string"}}}`),
	Example: json.RawMessage(`{"pair":"EUR-USD","rate":1.12,"at":"2020-01-01T00:00:00Z"}`),
	Answer: func(in Input, now time.Time) []byte {
		pair := cmp.Or(in["pair"], "GBP-USD")
		return encode(struct {
			Pair string  `json:"pair"`
			Rate float64 `json:"rate"`
			At   string  `json:"at"`
		}{pair, float64(10_000+reading(pair, now, 3000)) / 10_000, now.Format(time.RFC3339)})
	},
}

// WordCount is a POST that needs its body, of which it publishes an example.
var WordCount = Product{
	Method: http.MethodPost,
	Path:   "/count",
	Params: []Param{{Name: "text", Example: "Þetta reddast, ça ira", Required: true}},
	Schema: json.RawMessage(`{"type":"object","required":["words","characters","at"],"properties":{` +
		`"words":{"type":"integer","minimum":0},"characters":{"type":"integer","minimum":0},"at":{"type":"string"}}}`),
	Example: json.RawMessage(`{"words":4,"characters":21,"at":"2020-01-01T00:00:00Z"}`),
	Answer: func(in Input, now time.Time) []byte {
		return encode(struct {
			Words      int    `json:"words"`
			Characters int    `json:"characters"`
			At         string `json:"at"`
		}{len(strings.Fields(in["text"])), utf8.RuneCountInString(in["text"]), now.Format(time.RFC3339)})
	},
}

// Ports is a GET on a route template, with an example for its path.
var Ports = Product{
	Method: http.MethodGet,
	Path:   "/ports/:id",
	Params: []Param{{Name: "id", Example: "7", Required: true}},
	Schema: json.RawMessage(`{"type":"object","required":["port","ships","at"],"properties":{` +
		`"port":{"type":"string"},"ships":{"type":"integer","minimum":0},"at":{"type":"string"}}}`),
	Example: json.RawMessage(`{"port":"7","ships":12,"at":"2020-01-01T00:00:00Z"}`),
	Answer: func(in Input, now time.Time) []byte {
		return encode(struct {
			Port  string `json:"port"`
			Ships int    `json:"ships"`
			At    string `json:"at"`
		}{in["id"], reading(in["id"], now, 90), now.Format(time.RFC3339)})
	},
}

// Taking returns the same product with other parameters.
func (p Product) Taking(params ...Param) Product {
	p.Params = params
	return p
}

func (p Product) inPath(name string) bool { return strings.Contains(p.Path+"/", "/:"+name+"/") }

// reading makes up a number below limit that depends on the subject and the time.
func reading(subject string, now time.Time, limit uint32) int {
	return int(crc32.ChecksumIEEE([]byte(subject+now.Format(time.RFC3339))) % limit)
}

// encode is for values that can always be written as JSON.
func encode[T any](v T) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return b
}
