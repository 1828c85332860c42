package money_test

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/base/money"
)

func TestDollars(t *testing.T) {
	for _, tt := range []struct{ text, units, printed string }{
		{"0.05", "50000", "$0.05"},
		{" $12 ", "12000000", "$12.00"},
		{".5", "500000", "$0.50"},
		{"0.000001", "1", "$0.000001"},
		{"0.0100000000", "10000", "$0.01"},
		{"010", "10000000", "$10.00"},
		{"0", "0", "$0.00"},
		{"999999999999999999.999999", "999999999999999999999999", "$999999999999999999.999999"},
	} {
		got, err := money.ParseDollars(tt.text)
		if err != nil || got.String() != tt.units || got.Dollars() != tt.printed {
			t.Errorf("%q gave %s, printed %s (%v)", tt.text, got, got.Dollars(), err)
		}
	}
	for _, text := range []string{"", "$", ".", "-1", "1,50", "1,000", "1e3", "0.0000001", "0x10", "1 2", "٣", "NaN"} {
		if got, err := money.ParseDollars(text); err == nil {
			t.Errorf("%q gave %s", text, got)
		}
	}
	if got := money.Units(-50_000).Dollars(); got != "-$0.05" {
		t.Errorf("a shortfall is printed %s", got)
	}
}

func TestAmountsOfAnySizeSurviveJSONAndSQL(t *testing.T) {
	text := `"` + strings.Repeat("9", 78) + `"`
	var read, scanned money.Amount
	if err := json.Unmarshal([]byte(text), &read); err != nil {
		t.Fatal(err)
	}
	value, _ := read.Value()
	if err := scanned.Scan(value); err != nil {
		t.Fatal(err)
	}
	if written, _ := json.Marshal(scanned); string(written) != text {
		t.Errorf("got %s", written)
	}
	for _, bad := range []string{`"1.0000000000001"`, `"1e6"`, `""`, `"+1"`, `1`, `"9` + text[1:]} {
		if json.Unmarshal([]byte(bad), &read) == nil {
			t.Errorf("%s was read as %s", bad, read)
		}
	}
	if scanned.Scan(nil) == nil {
		t.Error("NULL was read as a sum")
	}
}

func TestArithmeticChangesNoOperand(t *testing.T) {
	source := big.NewInt(7)
	seven, zero := money.FromBig(source), money.Amount{}
	source.SetInt64(1)
	seven.Big().SetInt64(1)
	var got []string
	for _, a := range []money.Amount{
		seven.Add(seven), zero.Sub(seven), seven.Times(3), seven.Div(2), money.Min(seven, zero, seven), money.Max(zero, seven), seven,
	} {
		got = append(got, a.String())
	}
	if want := "14 -7 21 3 0 7 7"; strings.Join(got, " ") != want || seven.Exceeds(seven) || !seven.Sub(seven).IsZero() {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestTokensWithMoreDecimalsAddUpExactly(t *testing.T) {
	cent, _ := money.ParseAtomic("10000000000000001", 18)
	sum := cent.Add(money.Units(5000))
	var stored money.Amount
	if err := stored.Scan(sum.String()); err != nil || stored.Cmp(sum) != 0 {
		t.Errorf("%s came back as %s: %v", sum, stored, err)
	}
	if sum.String() != "15000.000000000001" || sum.Dollars() != "$0.015000000000000001" || sum.Atomic(18).String() != "15000000000000001" {
		t.Errorf("the sum is %s, %s, or %s atomic units", sum, sum.Dollars(), sum.Atomic(18))
	}
	if !cent.Exceeds(money.Units(10000)) || cent.Atomic(6).Int64() != 10000 {
		t.Errorf("%s is just over a cent, and holds 10000 units of USDC", cent)
	}
}
