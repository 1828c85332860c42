// Package money counts dollars exactly, in sums of any size.
//
// Its unit is a millionth of a dollar, which is the atomic unit of USDC. A token with more
// decimals has fractions of that unit, so sums in different tokens can be added and compared.
package money

import (
	"database/sql/driver"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// LeastDecimals are those of the unit, and MostDecimals those of the finest token that an amount can hold.
const (
	LeastDecimals = 6
	MostDecimals  = 18
)

// unit is one unit, in the smallest parts that an amount holds.
var unit = scale(LeastDecimals)

// scale is the atomic unit of a token, in those parts. Zero decimals stand for six, as they do in a probe result.
func scale(decimals int) *big.Int {
	decimals = min(max(decimals, LeastDecimals), MostDecimals)
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(MostDecimals-decimals)), nil)
}

var (
	atomicForm = regexp.MustCompile(`^-?[0-9]{1,78}$`)
	storedForm = regexp.MustCompile(`^(-?[0-9]{1,78})(?:\.([0-9]{1,12})0*)?$`)
	dollarForm = regexp.MustCompile(`^\$?([0-9]{0,18})(?:\.([0-9]{1,6})0*)?$`)
)

// Amount is an immutable number of units. The zero value is zero. In
// JSON it is a string of digits, and in SQL a NUMERIC.
type Amount struct {
	v *big.Int
}

// Units returns n units.
func Units(n int64) Amount { return FromBig(big.NewInt(n)) }

// FromBig returns n units.
func FromBig(n *big.Int) Amount { return Amount{new(big.Int).Mul(n, unit)} }

// FromAtomic returns what n atomic units of a dollar token with these decimals are worth.
func FromAtomic(n *big.Int, decimals int) Amount { return Amount{new(big.Int).Mul(n, scale(decimals))} }

// Atomic is the reverse of FromAtomic. It rounds down.
func (a Amount) Atomic(decimals int) *big.Int { return new(big.Int).Div(a.parts(), scale(decimals)) }

// Parse reads whole units written in plain digits.
func Parse(s string) (Amount, error) { return ParseAtomic(s, LeastDecimals) }

// ParseAtomic reads the atomic units of a token with these decimals, written in plain digits.
func ParseAtomic(s string, decimals int) (Amount, error) {
	if !atomicForm.MatchString(s) {
		return Amount{}, fmt.Errorf("%q is not a whole number of atomic units", s)
	}
	v, _ := new(big.Int).SetString(s, 10)
	return FromAtomic(v, decimals), nil
}

// ParseDollars reads a sum such as "0.05" or "$12".
func ParseDollars(s string) (Amount, error) {
	m := dollarForm.FindStringSubmatch(strings.TrimSpace(s))
	if m == nil || m[1]+m[2] == "" {
		return Amount{}, fmt.Errorf("%q is not a sum of dollars: write it like 0.05, with a point and at most six decimals", s)
	}
	return Parse(m[1] + m[2] + strings.Repeat("0", LeastDecimals-len(m[2])))
}

func (a Amount) parts() *big.Int {
	if a.v == nil {
		return new(big.Int)
	}
	return a.v
}

// Big returns the whole units, rounded down.
func (a Amount) Big() *big.Int { return new(big.Int).Div(a.parts(), unit) }

// Add returns a + b.
func (a Amount) Add(b Amount) Amount { return Amount{new(big.Int).Add(a.parts(), b.parts())} }

// Sub returns a - b.
func (a Amount) Sub(b Amount) Amount { return Amount{new(big.Int).Sub(a.parts(), b.parts())} }

// Times returns a × n.
func (a Amount) Times(n int64) Amount { return Amount{new(big.Int).Mul(a.parts(), big.NewInt(n))} }

// Div returns a / n, rounded down to whole units.
func (a Amount) Div(n int64) Amount { return FromBig(new(big.Int).Div(a.Big(), big.NewInt(n))) }

// Min returns the least of the amounts.
func Min(a Amount, more ...Amount) Amount {
	return slices.MinFunc(append([]Amount{a}, more...), Amount.Cmp)
}

// Max returns the greatest of the amounts.
func Max(a Amount, more ...Amount) Amount {
	return slices.MaxFunc(append([]Amount{a}, more...), Amount.Cmp)
}

// Cmp returns -1, 0 or 1 as a is less than, equal to or more than b.
func (a Amount) Cmp(b Amount) int { return a.parts().Cmp(b.parts()) }

// Exceeds reports whether a is more than b.
func (a Amount) Exceeds(b Amount) bool { return a.Cmp(b) > 0 }

// IsZero reports whether the amount is nothing.
func (a Amount) IsZero() bool { return a.v == nil || a.v.Sign() == 0 }

// String returns the units in digits, with a fraction only if there is one.
func (a Amount) String() string {
	return strings.TrimSuffix(strings.TrimRight(a.decimal(LeastDecimals), "0"), ".")
}

// decimal writes the amount in the atomic units of a token with these decimals, with a point and every digit after it.
func (a Amount) decimal(decimals int) string {
	places := MostDecimals - decimals
	digits, negative := strings.CutPrefix(a.parts().String(), "-")
	digits = strings.Repeat("0", max(0, places+1-len(digits))) + digits
	if negative {
		digits = "-" + digits
	}
	return digits[:len(digits)-places] + "." + digits[len(digits)-places:]
}

// Dollars writes the amount for a person, exactly, with at least two decimals.
func (a Amount) Dollars() string {
	if a.parts().Sign() < 0 {
		return "-" + a.Times(-1).Dollars()
	}
	s := a.decimal(0)
	cents := len(s) - (MostDecimals - 2)
	return "$" + s[:cents] + strings.TrimRight(s[cents:], "0")
}

// MarshalText implements encoding.TextMarshaler.
func (a Amount) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Amount) UnmarshalText(text []byte) error {
	m := storedForm.FindStringSubmatch(string(text))
	if m == nil {
		return fmt.Errorf("%q is not a number of atomic units", text)
	}
	a.v, _ = new(big.Int).SetString(m[1]+m[2]+strings.Repeat("0", MostDecimals-LeastDecimals-len(m[2])), 10)
	return nil
}

// Value implements driver.Valuer.
func (a Amount) Value() (driver.Value, error) { return a.String(), nil }

// Scan implements sql.Scanner.
func (a *Amount) Scan(src any) error { return a.UnmarshalText(fmt.Append(nil, src)) }
