package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/teppi/teppi/client"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// network stands in for the internet, with a Teppi instance that gives one seller this grade.
func network(grade scoring.Band) (http.RoundTripper, client.Options) {
	w := &world{
		answer: func(a *scorecard.Answer) { a.Band = grade },
		keys:   []scorecard.Key{listed("check", scorecard.ForChecks, "active")},
		seller: inHeader(terms(usual)),
	}
	return w, client.Options{HTTP: &http.Client{Transport: w}, Now: func() time.Time { return start }}
}

func ExampleClient_Check() {
	_, options := network(scoring.A) // a real program can pass client.Options{}
	teppi, err := client.New("https://teppi.example", options)
	if err != nil {
		log.Fatal(err)
	}
	answer, err := teppi.Check(context.Background(), scorecard.Question{URL: "https://seller.example/tides"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Band, len(answer.Defects), answer.Observed.Advertised.Atomic)
	// Output: A 0 1000
}

// Put the transport under the HTTP client that your x402 library uses. A bad seller's 402 then never reaches the code that pays.
func ExampleClient_Transport() {
	base, options := network(scoring.F) // a real program can pass nil and client.Options{}
	teppi, err := client.New("https://teppi.example", options)
	if err != nil {
		log.Fatal(err)
	}
	buyer := &http.Client{Transport: teppi.Transport(base)}
	response, err := buyer.Get("https://seller.example/tides")
	if refusal, refused := errors.AsType[*client.Refusal](err); refused {
		fmt.Println("refused:", refusal.Reason)
		return
	} else if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	fmt.Println("safe to pay")
	// Output: refused: low_band
}
