package check

import (
	"encoding/json"
	"math/rand"
	"reflect"
	"testing"

	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

func TestFiguresAreReadAsTheyWereWritten(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 300 {
		var f scoring.Figures
		fill(reflect.ValueOf(&f).Elem(), random)
		data, err := json.Marshal(f)
		if err != nil {
			t.Fatal(err)
		}
		// An answer has its figures under the same names.
		got, want := scorecard.Answer{Flags: []string{}}, scorecard.Answer{}
		addFigures(&got, data)
		if err := json.Unmarshal(data, &want); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("from %s\ngot  %+v\nwant %+v (%v)", data, got, want, err)
		}
	}
}
