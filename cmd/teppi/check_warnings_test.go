package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/app/standalone"
)

func TestCheckWarns(t *testing.T) {
	const required = `"queryParams":{"port":{"type":"string","required":true}}`
	for _, tt := range []struct {
		name, description, input, want string
		price                          int
	}{
		{name: "at both limits", description: strings.Repeat("é", 500), price: 1000},
		{name: "a long description", description: strings.Repeat("a", 501), price: 1000, want: "description_too_long"},
		{name: "a low price", price: 999, want: "price_too_low"},
		{name: "input with no example", price: 1000, input: required, want: "no_input_example"},
		{name: "input with an example", price: 1000, input: `"queryParams":{"port":"Aldport"}`},
		{name: "optional input", price: 1000, input: `"queryParams":{"port":{"type":"string"}}`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			seller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusPaymentRequired)
				fmt.Fprintf(w, `{"x402Version":1,"accepts":[{"scheme":"exact","network":"base-sepolia","maxAmountRequired":"%d",
					"resource":"/","asset":"0x036CbD53842c5426634e7929541eC2318f3dCF7e","payTo":"0x%040d","maxTimeoutSeconds":30,
					"extra":{"name":"USDC","version":"2"},"description":%q,"outputSchema":{"input":{%s}}}]}`,
					tt.price, 1, tt.description, tt.input)
			}))
			defer seller.Close()
			report := teppiJSON[standalone.CheckReport](t, 0, "check", "--strict", seller.URL)
			if strings.Join(report.Warnings, " ") != tt.want || report.Warnings == nil || len(report.Defects) > 0 {
				t.Errorf("warnings %q, defects %q", report.Warnings, report.Defects)
			}
			if tt.want != "" {
				says(t, teppi(t, "check", seller.URL).stdout, "Warning "+tt.want)
			}
		})
	}
}
