package check

import (
	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// addFigures copies a scorecard's figures, which are scoring.Figures as JSON, into an answer. json.Unmarshal would take
// nearly as long as the signature does. A test checks that both read the same values.
func addFigures(a *scorecard.Answer, figures []byte) {
	for name, value := range gjson.ParseBytes(figures).ForEach {
		if value.Type == gjson.Null {
			continue
		}
		switch name.Str {
		case "band":
			a.Band = scoring.Band(value.Str)
		case "composite":
			a.Composite = new(value.Num)
		case "ceiling":
			a.Ceiling = new(value.Num)
		case "sample_count":
			a.SampleCount = int(value.Int())
		case "flags":
			for _, flag := range value.ForEach {
				a.Flags = append(a.Flags, flag.Str)
			}
		case "components":
			a.Components = readComponents(value)
		}
	}
}

func readComponents(object gjson.Result) (all scoring.Components) {
	for name, value := range object.ForEach {
		switch c := readComponent(value); name.Str {
		case "correctness":
			all.Correctness = c
		case "honesty":
			all.Honesty = c
		case "schema_conformance":
			all.SchemaConformance = c
		case "liveness":
			all.Liveness = c
		case "latency_p95":
			all.LatencyP95 = c
		case "price_stability":
			all.PriceStability = c
		}
	}
	return all
}

func readComponent(object gjson.Result) *scoring.Component {
	if object.Type == gjson.Null {
		return nil
	}
	var c scoring.Component
	for name, value := range object.ForEach {
		switch name.Str {
		case "method":
			c.Method = value.Str
		case "weight":
			c.Weight = value.Num
		case "samples":
			c.Samples = int(value.Int())
		case "effective_samples":
			c.EffectiveSamples = value.Num
		case "point":
			c.Point = value.Num
		case "lower":
			c.Lower = value.Num
		}
	}
	return &c
}
