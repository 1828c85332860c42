package grade_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/grade/gradetest"
)

func TestIntervalMatchesPublishedRows(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(gradetest.Vectors(t), "wilson_sample.json"))
	if err != nil {
		t.Fatal(err)
	}
	var rows [][4]uint32
	if err := json.Unmarshal(data, &rows); err != nil || len(rows) == 0 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for _, row := range rows {
		if low, high := grade.Interval(row[0], row[1]); uint32(low) != row[2] || uint32(high) != row[3] {
			t.Errorf("%v: got %d to %d", row, low, high)
		}
	}
}

// With the exact percentile in place of 1.96, thousands of these are one off.
func TestIntervalUsesAssaysZ(t *testing.T) {
	const z = 1.96
	for total := uint32(1); total <= 600; total++ {
		for passed := range total + 1 {
			p, n := float64(passed)/float64(total), float64(total)
			centre, margin := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
			wantLow := math.Floor((centre-margin)/(1+z*z/n)*1e4 + 5e-10)
			wantHigh := math.Ceil((centre+margin)/(1+z*z/n)*1e4 - 5e-10)
			if low, high := grade.Interval(passed, total); float64(low) != wantLow || float64(high) != wantHigh {
				t.Fatalf("%d of %d: got %d to %d, want %v to %v", passed, total, low, high, wantLow, wantHigh)
			}
		}
	}
}

func TestStatus(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	of := func(passed, total uint32, age time.Duration) *grade.Grade {
		g := &grade.Grade{Passed: passed, Total: total, T: uint64(now.Add(-age).Unix())}
		g.CiLowBps, g.CiHighBps = grade.Interval(passed, total)
		return g
	}
	tests := []struct {
		name               string
		g, reference       *grade.Grade
		published, floored grade.Status
	}{
		{"no grade", nil, of(40, 40, 0), grade.Unknown, grade.Unknown},
		{"seven days to the second", of(40, 40, grade.Life), nil, grade.Pass, grade.Pass},
		{"a second older", of(0, 40, grade.Life+time.Second), of(40, 40, 0), grade.Unknown, grade.Unknown},
		{"below the reference", of(20, 40, 0), of(40, 40, 0), grade.Fail, grade.Fail},
		{"failing comes before too few", of(0, 4, 0), of(40, 40, 0), grade.Fail, grade.Fail},
		{"touching intervals pass", of(32, 40, 0), &grade.Grade{CiLowBps: 8951}, grade.Pass, grade.Pass},
		{"29 samples", of(29, 29, 0), nil, grade.Warn, grade.Warn},
		{"30 samples", of(30, 30, 0), nil, grade.Pass, grade.Pass},
		{"0 of 40 alone", of(0, 40, 0), nil, grade.Pass, grade.Fail},
		{"astride the floor", of(32, 40, 0), nil, grade.Pass, grade.Warn},
		{"a reference replaces the floor", of(20, 40, 0), of(20, 40, 0), grade.Pass, grade.Pass},
	}
	for _, tt := range tests {
		published, floored := grade.StatusOf(tt.g, tt.reference, now), grade.StatusAbove(grade.DefaultFloor, tt.g, tt.reference, now)
		if published != tt.published || floored != tt.floored {
			t.Errorf("%s: got %s and %s, want %s and %s", tt.name, published, floored, tt.published, tt.floored)
		}
	}
}

func TestHostKey(t *testing.T) {
	const key = "0x86cbfee7b8932227e5fa898eeb64b928ac8c4c61a9e65d575bc41622ac813234"
	for _, host := range []string{"erc8004:143:10278", key} {
		if got, err := grade.HostKey(host); err != nil || got.Hex() != key {
			t.Errorf("%s: got %s, %v", host, got, err)
		}
	}
	for _, host := range []string{"", "deepinfra/fp8", "erc8004:143", "erc8004:143:010278", "direct:", "openrouter:a b", key[:65]} {
		if _, err := grade.HostKey(host); err == nil {
			t.Errorf("%q was accepted", host)
		}
	}
}
