package check

import (
	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/scoring"
)

// readFigures reads the figures that an answer repeats. encoding/json would take
// as long over them as the signature does.
func readFigures(text string) *scoring.Figures {
	f := &scoring.Figures{Flags: []string{}}
	for name, value := range gjson.Parse(text).ForEach {
		switch name.Str {
		case "band":
			f.Band = scoring.Band(value.Str)
		case "composite":
			f.Composite = readNumber(value)
		case "ceiling":
			f.Ceiling = readNumber(value)
		case "sample_count":
			f.SampleCount = int(value.Num)
		case "flags":
			for _, flag := range value.Array() {
				f.Flags = append(f.Flags, flag.Str)
			}
		case "components":
			c := &f.Components
			places := map[string]**scoring.Component{
				"correctness": &c.Correctness, "honesty": &c.Honesty, "schema_conformance": &c.SchemaConformance,
				"liveness": &c.Liveness, "latency_p95": &c.LatencyP95, "price_stability": &c.PriceStability,
			}
			for name, component := range value.ForEach {
				if place := places[name.Str]; place != nil && component.IsObject() {
					*place = readComponent(component)
				}
			}
		}
	}
	return f
}

func readNumber(value gjson.Result) *float64 {
	if value.Type != gjson.Number {
		return nil
	}
	return new(value.Num)
}

func readComponent(object gjson.Result) *scoring.Component {
	c := new(scoring.Component)
	for name, value := range object.ForEach {
		switch name.Str {
		case "method":
			c.Method = value.Str
		case "weight":
			c.Weight = value.Num
		case "samples":
			c.Samples = int(value.Num)
		case "effective_samples":
			c.EffectiveSamples = value.Num
		case "point":
			c.Point = value.Num
		case "lower":
			c.Lower = value.Num
		}
	}
	return c
}
