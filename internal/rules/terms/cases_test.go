package terms

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/teppi/teppi/internal/base/rails"
)

type summary struct {
	Payable bool `json:"payable"`
	Version int  `json:"x402_version"`
	Rail    struct {
		Scheme, Network, Asset, Amount string
		PayTo                          string `json:"pay_to"`
	}
	HasOutputSchema bool `json:"has_output_schema"`
	Defects         []string
}

type sample struct {
	name  string
	Reply struct {
		Status  int
		Headers map[string]string
		Body    string
	}
	Expect summary
}

func samples(t testing.TB) (all []sample) {
	paths, _ := filepath.Glob("testdata/cases/*.json")
	for _, path := range paths {
		s := sample{name: filepath.Base(path)}
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &s)
		}
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	if len(all) == 0 {
		t.Fatal("no cases")
	}
	return all
}

func (s sample) header() http.Header {
	header := http.Header{}
	for name, value := range s.Reply.Headers {
		header.Add(name, value)
	}
	return header
}

func TestCases(t *testing.T) {
	for _, s := range samples(t) {
		t.Run(s.name, func(t *testing.T) {
			r := Read(s.Reply.Status, s.header(), []byte(s.Reply.Body))
			rail, ok := r.Rail()
			got := summary{Payable: ok, Version: r.Version, HasOutputSchema: r.OutputSchema != nil, Defects: r.Codes()}
			got.Rail.Scheme, got.Rail.Network, got.Rail.Asset = rail.Scheme, rail.Network, rail.Asset
			got.Rail.Amount, got.Rail.PayTo = rail.Amount, rail.PayTo
			if !reflect.DeepEqual(got, s.Expect) {
				t.Errorf("got  %+v\nwant %+v", got, s.Expect)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range samples(f) {
		value := s.header().Get(termsHeader)
		f.Add(s.Reply.Status, value, []byte(s.Reply.Body))
		if decoded, _ := decodeHeader(value); len(decoded) > 0 {
			f.Add(s.Reply.Status, "", decoded) // mutations of base64 seldom stay JSON
		}
	}
	f.Fuzz(func(t *testing.T, status int, value string, body []byte) {
		header := http.Header{}
		if value != "" {
			header.Set(termsHeader, value)
		}
		r := Read(status, header, body)
		if again := Read(status, header, body); !reflect.DeepEqual(r.Defects, again.Defects) || !reflect.DeepEqual(r.Offers, again.Offers) {
			t.Errorf("two readings differ: %+v and %+v", r, again)
		}
		if codes := r.Codes(); !slices.IsSorted(codes) || len(slices.Compact(codes)) != len(r.Defects) {
			t.Errorf("codes %v", r.Codes())
		}
		rail, payable := r.Rail()
		for _, d := range r.Defects {
			if d.Fix == "" || len(d.Says) > 5000 || strings.ContainsFunc(d.Says, unicode.IsControl) || payable && d.Blocks == BlocksReply {
				t.Errorf("defect %+v, payable %t", d, payable)
			}
		}
		if payable {
			_, _, err := r.Payment(rail, []byte(`{}`), "0123456789abcdef")
			isAddress := rails.FamilyOf(rail.Network).IsAddress
			if err != nil || !isAddress(rail.PayTo) || !isAddress(rail.Asset) || !isDigits(rail.Amount) || rail.Amount[0] == '0' {
				t.Errorf("rail %+v: %v", rail, err)
			}
		}
		if r.OutputSchema != nil {
			if a, b := r.OutputSchema.Validate(r.OutputExample), r.OutputSchema.Validate(r.OutputExample); !reflect.DeepEqual(a, b) {
				t.Errorf("two validations differ: %v and %v", a, b)
			}
		}
	})
}
