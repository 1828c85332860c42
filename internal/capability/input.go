package capability

import "encoding/json"

// Source says who chose a request's input, which decides who is to blame when
// the seller rejects it.
type Source string

// The sources of an input, in order of preference.
const (
	FromOperator Source = "operator"
	FromExample  Source = "example" // the seller's own
	FromSchema   Source = "schema"  // values that the seller's input schema supplies
	NoInput      Source = "none"
)

// Input is what a request carries beyond its method and URL.
type Input struct {
	Source      Source              `json:"source"`
	Path        map[string]string   `json:"path,omitempty"` // values for the URL's :parameters
	Query       map[string][]string `json:"query,omitempty"`
	Headers     map[string]string   `json:"headers,omitempty"`
	ContentType string              `json:"content_type,omitempty"`
	Body        string              `json:"body,omitempty"`
}

// Declared is what a listing says of a capability beyond its address. The
// live 402 overrides it.
type Declared struct {
	// Input is the listing's example, or values that its schema supplies.
	Input *Input `json:"input,omitempty"`
	// Missing names the required inputs for which the listing has no value.
	Missing []string `json:"missing,omitempty"`
	// OutputSchema is the JSON Schema of the paid response.
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
}
