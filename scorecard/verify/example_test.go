package verify_test

import (
	"context"
	"fmt"
	"log"

	"github.com/teppi/teppi/scorecard/verify"
	"github.com/teppi/teppi/scoring"
)

func ExampleCard() {
	// This serves a recorded instance. A real program gives an address such as https://teppi.example.
	instance, capabilityID, err := serveFrozen("testdata/verifier-2026.12.1-weights-2026.09.2.json.gz")
	if err != nil {
		log.Fatal(err)
	}
	defer instance.Close()

	report, err := verify.Card(context.Background(), capabilityID, verify.Options{Origin: instance.URL, Tier: scoring.Outcome, All: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.URL, report.Result)
	for _, check := range report.Checks {
		fmt.Println(check.Name, check.Result)
	}
	// Output:
	// https://seller.example/price same
	// signature same
	// history same
	// log same
	// coverage same
	// verdicts same
	// class same
	// figures same
	// defects skipped
	// chain skipped
}
