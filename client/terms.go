package client

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/net/fetch"
)

const maxTermsBytes = 4 << 20

var (
	termsHeaders = []string{"Payment-Required", "X-Payment-Required"}
	errNoTerms   = errors.New("no x402 terms")
)

// terms are one copy of a 402's terms, from a header or from the body.
type terms struct {
	// fault says why they can't be read, if they can't.
	fault  string
	offers []offer
	// keep puts them back in the response with only these offers.
	keep func([]offer) error
}

// offer is one way to pay that a 402 offers.
type offer struct {
	Scheme            label       `json:"scheme"`
	Network           label       `json:"network"`
	PayTo             string      `json:"payTo"`
	Asset             string      `json:"asset"`
	Amount            json.Number `json:"amount"`
	MaxAmountRequired json.Number `json:"maxAmountRequired"`
	// The official Python client also takes two names in snake case.
	SnakePayTo  *string     `json:"pay_to"`
	SnakeAmount json.Number `json:"max_amount_required"`

	raw json.RawMessage
	// readable is false for an offer that can't be read, or can be read in two ways.
	readable bool
}

// label is a string that reads any other JSON value as empty.
type label string

func (l *label) UnmarshalJSON(value []byte) error {
	if value[0] != '"' {
		return nil
	}
	return json.Unmarshal(value, (*string)(l))
}

// prices are those of the offer's names that it uses. Which one a payer reads depends on the version of x402.
func (o offer) prices() (all []string) {
	for _, price := range []json.Number{o.Amount, o.MaxAmountRequired, o.SnakeAmount} {
		if price != "" {
			all = append(all, string(price))
		}
	}
	return all
}

// readTerms returns each copy of a 402's terms, and leaves the body as if unread.
func readTerms(response *http.Response) (copies []terms, err error) {
	for _, name := range termsHeaders {
		for i := range response.Header[name] {
			copies = append(copies, readHeader(name, &response.Header[name][i]))
		}
	}
	inBody, err := readBody(response)
	if errors.Is(err, errNoTerms) {
		return copies, nil
	}
	return append(copies, inBody), err
}

func readHeader(name string, value *string) terms {
	// Sellers also send base64url, and bare JSON.
	document, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(*value, "=")))
	if err != nil {
		document = []byte(*value)
	}
	found, err := parse(document, func(kept []byte) {
		if !bytes.Equal(kept, document) {
			*value = base64.StdEncoding.EncodeToString(kept)
		}
	})
	if err != nil {
		return terms{fault: fmt.Sprintf("Its %s header can't be read.", name)}
	}
	return found
}

func readBody(response *http.Response) (terms, error) {
	var taken bytes.Buffer
	source := io.TeeReader(response.Body, &taken)
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&taken, response.Body), response.Body}

	var err error
	switch encoding := strings.ToLower(response.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		if source, err = gzip.NewReader(io.LimitReader(source, maxTermsBytes)); err != nil {
			return terms{fault: "The 402's body is not gzip, as it claims."}, nil //nolint:nilerr // the fault is the seller's
		}
	default:
		return terms{fault: fmt.Sprintf("The 402's body is encoded as %.20q: accept only gzip.", encoding)}, nil
	}
	body, err := fetch.Read(source, maxTermsBytes)
	if errors.Is(err, fetch.ErrTooLarge) {
		return terms{fault: fmt.Sprintf("The 402's body is over %d bytes.", maxTermsBytes)}, nil
	} else if err != nil {
		return terms{}, err
	}
	return parse(body, func(kept []byte) { replaceBody(response, kept) })
}

func replaceBody(response *http.Response, body []byte) {
	response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.ContentLength = int64(len(body))
	response.Header.Del("Content-Encoding")
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
}

// parse reads x402 terms, or returns errNoTerms. Terms that lose no offer are written back as they are.
func parse(document []byte, write func([]byte)) (terms, error) {
	envelope, err := members(text.TrimBOM(document))
	if errors.Is(err, errNoTerms) {
		return terms{}, err
	} else if err != nil {
		return terms{fault: fmt.Sprintf("Its terms %v.", err)}, nil
	}
	var list string
	for name := range envelope {
		if strings.EqualFold(name, "accepts") {
			list = name
		}
	}
	var listed []json.RawMessage
	if json.Unmarshal(envelope[list], &listed) != nil || len(listed) == 0 {
		return terms{}, errNoTerms
	}
	found := terms{keep: func(kept []offer) (err error) {
		if len(kept) < len(listed) {
			if envelope[list], err = json.Marshal(kept); err != nil {
				return err
			}
			if document, err = json.Marshal(envelope); err != nil {
				return err
			}
		}
		write(document)
		return nil
	}}
	for _, raw := range listed {
		found.offers = append(found.offers, readOffer(raw))
	}
	return found, nil
}

func readOffer(raw json.RawMessage) offer {
	o := offer{raw: raw, readable: true}
	if _, err := members(raw); err != nil || json.Unmarshal(raw, &o) != nil || o.SnakePayTo != nil && *o.SnakePayTo != o.PayTo {
		return offer{raw: raw}
	}
	return o
}

// MarshalJSON gives the offer as the seller wrote it.
func (o offer) MarshalJSON() ([]byte, error) { return o.raw, nil }

// members splits a JSON object. It refuses a name that is repeated in any letter
// case: parsers disagree on which counts, so we might vet one and the payer sign the other.
func members(object []byte) (map[string]json.RawMessage, error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return nil, errNoTerms
	}
	all, seen := map[string]json.RawMessage{}, map[string]bool{}
	for decoder.More() {
		token, err := decoder.Token()
		name, isName := token.(string)
		var value json.RawMessage
		if err != nil || !isName || decoder.Decode(&value) != nil {
			return nil, errNoTerms
		}
		folded := strings.ToLower(strings.ToUpper(name))
		if seen[folded] {
			return nil, fmt.Errorf("repeat the name %.40q", name)
		}
		all[name], seen[folded] = value, true
	}
	return all, nil
}
