package capability

import "encoding/json"

// Source says who chose a request's input, which decides who is to blame when
// the seller rejects it.
type Source string

// The sources of an input, in order of preference.
const (
	FromOperator Source = "operator"
	FromExample  Source = "example" // the seller's own, from its 402 or its own site, sent unchanged
	FromSchema   Source = "schema"  // any other published values, such as a schema's or a stranger's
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

// HasFields reports whether the input carries anything beside path values.
func (in Input) HasFields() bool { return len(in.Query)+len(in.Headers)+len(in.Body) > 0 }

// Declared is what a listing says of a capability beyond its address. The
// live 402 overrides it.
type Declared struct {
	// Input is the listing's example, or values that its schema supplies. Beside
	// Missing, it holds only the values that are known.
	Input *Input `json:"input,omitempty"`
	// Missing names the required inputs for which the listing has no value.
	Missing []string `json:"missing,omitempty"`
	// Draft is the request as far as it is known, beside Missing.
	Draft *Draft `json:"draft,omitempty"`
	// Vetted is false for what the first release stored, which took any listing's
	// example for the seller's own and left path values escaped.
	Vetted bool `json:"vetted,omitempty"`
	// OutputSchema is the JSON Schema of the paid response.
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
}

// Draft is a request in which some fields have no value. The operator's values for field names can complete it.
type Draft struct {
	Path      []DraftField      `json:"path,omitempty"`
	Query     []DraftField      `json:"query,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	MediaType string            `json:"media_type,omitempty"`
	Body      []DraftField      `json:"body,omitempty"`
	// WholeBody is a body that is not made of fields, such as plain text.
	WholeBody string `json:"whole_body,omitempty"`
}

// DraftField has a value, or else the schema that a value must fit. Both are JSON texts.
type DraftField struct {
	Name   string `json:"name"`
	Value  string `json:"value,omitempty"`
	Schema string `json:"schema,omitempty"`
}
