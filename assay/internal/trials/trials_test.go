package trials_test

import (
	"slices"
	"testing"

	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/assay/internal/trials"
)

func TestGrossDefectsAreCaughtAndSoundHostsAreNot(t *testing.T) {
	report, err := trials.Run(t.Context(), "test", 1, suite.DefaultRounds, func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	for _, host := range report.Hosts {
		t.Log(host.Name, host.Below, host.BelowFixed)
		gross := slices.Contains([]string{"small-model", "memoriser", "no-parser", "floats", "dodger"}, host.Name)
		if host.Equal && host.Below+host.BelowFixed > 0 || gross && host.Below == 0 {
			t.Errorf("%+v", host)
		}
		if (host.Refusing > 0) != (host.Name == "dodger") || host.MeanCases < 300 || host.MeanCases > report.ReferenceMeanCases {
			t.Errorf("%+v", host)
		}
		if host.Name == "memoriser" && host.BelowFixed > 0 {
			t.Error("fixed prompts caught a host that has learnt them")
		}
	}
}
