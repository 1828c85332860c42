package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/scorecard"
)

type offer struct {
	PayTo             string      `json:"payTo"`
	Asset             string      `json:"asset"`
	Amount            json.Number `json:"amount"`
	MaxAmountRequired json.Number `json:"maxAmountRequired"`
}

var errNoTerms = errors.New("no x402 terms")

// vet returns x402 terms with only the offers that may be paid, since a payer
// may choose any. Terms that lose none come back as they are. If none is left,
// the error is the first offer's refusal.
func vet(a *scorecard.Answer, terms []byte) ([]byte, error) {
	envelope, err := members(text.TrimBOM(terms))
	if errors.Is(err, errNoTerms) {
		return nil, err
	} else if err != nil {
		return nil, refuse(a, BadTerms, "Its terms %v.", err)
	}
	var listed, kept []json.RawMessage
	var list string
	for name := range envelope {
		if strings.EqualFold(name, "accepts") {
			list = name
		}
	}
	if json.Unmarshal(envelope[list], &listed) != nil || len(listed) == 0 {
		return nil, errNoTerms
	}
	var first error
	for _, raw := range listed {
		var o offer
		if _, err = members(raw); err != nil || json.Unmarshal(raw, &o) != nil {
			err = refuse(a, BadTerms, "An offer can't be read, or can be read in two ways.")
		} else if err = judgeOffer(a, o); err == nil {
			kept = append(kept, raw)
		}
		first = cmp.Or(first, err)
	}
	switch len(kept) {
	case 0:
		return nil, first
	case len(listed):
		return terms, nil
	}
	if envelope[list], err = json.Marshal(kept); err != nil {
		return nil, err
	}
	return json.Marshal(envelope)
}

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
