package check

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/teppi/teppi/scoring"
)

func TestFiguresAreReadAsTheyWereWritten(t *testing.T) {
	rated := scoring.Figures{Band: scoring.B, Composite: new(0.812345), Ceiling: new(0.9), SampleCount: 61, Flags: []string{"low_diversity", "stale"}}
	// By reflection, so that a component that is added later can't be forgotten.
	components := reflect.ValueOf(&rated.Components).Elem()
	for i := range components.NumField() {
		components.Field(i).Set(reflect.ValueOf(&scoring.Component{Method: "wilson", Weight: 0.35, Samples: i + 1, EffectiveSamples: 12.5, Point: 1, Lower: 1e-6}))
	}
	for _, want := range []scoring.Figures{rated, {Band: scoring.Unrated, Flags: []string{}}} {
		text, _ := json.Marshal(want)
		if got := readFigures(string(text)); !reflect.DeepEqual(*got, want) {
			t.Errorf("got %+v from %s", got, text)
		}
	}
}
