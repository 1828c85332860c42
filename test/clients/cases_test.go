package clients

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/teppi/teppi/client"
	registry "github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/scorecard"
)

// testCase is one purchase. testdata/cases.yaml explains its fields.
type testCase struct {
	Name           string
	Policy         policy
	Fault, Signer  string
	Pin, Query     string
	Sellers        []seller
	Find           scorecard.FindQuestion
	Purchase       purchase
	Want           outcome
	Asked, Shown   []string
	Status         int
	Says, Response string
}

type outcome struct {
	Error    string   `json:",omitempty"`
	Warned   bool     `json:",omitempty"`
	Paid     []string `json:",omitempty"`
	Spent    string   `json:",omitempty"`
	Attempts []string `json:",omitempty"`
}

func readCases(t *testing.T) []testCase {
	// YAML resolves the anchors, and JSON knows the names of the API's fields.
	var file struct{ Cases []map[string]any }
	check(t, yaml.Unmarshal([]byte(source(t, "test/clients/testdata/cases.yaml")), &file))
	decoder := json.NewDecoder(bytes.NewReader(encode(file.Cases)))
	decoder.DisallowUnknownFields()
	var cases []testCase
	check(t, decoder.Decode(&cases))
	return cases
}

func (w *world) testCases(t *testing.T) {
	for _, c := range readCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			w.set(t, c)
			w.play(t, c)
			if c.Asked != nil {
				equal(t, "Teppi was asked", append([]string{}, w.asked...), c.Asked)
			}
		})
		if c.Fault+c.Signer+c.Pin+c.Purchase.Budget != "" {
			continue
		}
		t.Run(c.Name+", from a snapshot", func(t *testing.T) {
			w.set(t, c)
			w.expect(t, "loading", command{Do: "load_snapshot", File: w.issue(start)}, "")
			w.fault, w.served = "down", nil
			w.play(t, c)
			equal(t, "Teppi was sent", w.served, nil)
		})
	}
}

func (w *world) set(t *testing.T, c testCase) {
	var pinned *scorecard.Keys
	if c.Pin != "" {
		pinned = &scorecard.Keys{Keys: []scorecard.Key{key(c.Pin, scorecard.ForChecks, "active")}}
	}
	w.begin(t, c.Policy, pinned, c.Sellers...)
	w.fault, w.signer = c.Fault, cmp.Or(c.Signer, w.signer)
}

func (w *world) play(t *testing.T, c testCase) {
	do := command{Do: "buy", URL: w.url(c.Sellers[0]) + c.Query, Find: c.Find, Purchase: c.Purchase}
	if c.Purchase.Budget != "" {
		do.Do = "pay_best"
		do.Purchase.Skip = w.url(seller{Host: c.Purchase.Skip, Path: c.Sellers[0].Path})
	}
	r := w.do(t, do)
	equal(t, "the outcome "+r.Says, outcome{r.Error, r.Warned, w.paid, r.Spent, describe(r.Attempts)}, c.Want)
	if c.Shown != nil {
		equal(t, "the wallet was shown", w.shown, c.Shown)
	}
	if !strings.Contains(r.Says, c.Says) {
		t.Errorf("%q does not say %q", r.Says, c.Says)
	}
	delivered := r.Error == "" && (do.Do == "buy" || slices.ContainsFunc(r.Attempts, func(a attempt) bool { return a.Error == "" }))
	switch got := r.Response; {
	case c.Status != 0:
		equal(t, "the response", got, response{c.Status, got.Body, "settled"})
		equal(t, "it holds "+c.Response+": "+got.Body, strings.Contains(got.Body, c.Response), true)
	case delivered != (got.Status == 200 && strings.HasPrefix(got.Body, "goods of ")):
		t.Errorf("the response is %+v", got)
	}
}

// describe gives each attempt as its seller, what it cost, and how it ended.
func describe(attempts []attempt) (lines []string) {
	for _, a := range attempts {
		address, _ := url.Parse(a.URL)
		line := fmt.Sprintf("%s $%s %s", strings.TrimSuffix(address.Hostname(), ".localhost"), a.Spent, cmp.Or(a.Error, "delivered"))
		if a.Rechecked {
			line += " rechecked"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestEveryRefusalHasACase(t *testing.T) {
	tested := map[client.Reason]bool{}
	for _, c := range readCases(t) {
		for _, line := range append(c.Want.Attempts, c.Want.Error) {
			if _, rest, refused := strings.Cut(line, "refused "); refused {
				tested[client.Reason(strings.Fields(rest)[0])] = true
			}
		}
	}
	var documented []client.Reason
	for _, refusal := range registry.Refusals {
		documented = append(documented, client.Reason(refusal.Code))
	}
	slices.Sort(documented)
	equal(t, "the codes that are tested", slices.Sorted(maps.Keys(tested)), documented)
}
