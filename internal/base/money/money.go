// Package money counts USDC in whole atomic units, of any size.
package money

import (
	"database/sql/driver"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

const decimals = 6

var (
	atomicForm = regexp.MustCompile(`^-?[0-9]{1,78}$`)
	dollarForm = regexp.MustCompile(`^\$?([0-9]{0,18})(?:\.([0-9]{1,6})0*)?$`)
)

// Amount is an immutable number of atomic units. The zero value is zero. In
// JSON it is a string of digits, and in SQL a NUMERIC.
type Amount struct {
	v *big.Int
}

// Units returns n atomic units.
func Units(n int64) Amount { return Amount{big.NewInt(n)} }

// FromBig returns a copy of n as an amount.
func FromBig(n *big.Int) Amount { return Amount{new(big.Int).Set(n)} }

// Parse reads atomic units written in plain digits.
func Parse(s string) (Amount, error) {
	if !atomicForm.MatchString(s) {
		return Amount{}, fmt.Errorf("%q is not a whole number of atomic units", s)
	}
	v, _ := new(big.Int).SetString(s, 10)
	return Amount{v}, nil
}

// ParseDollars reads a sum such as "0.05" or "$12".
func ParseDollars(s string) (Amount, error) {
	m := dollarForm.FindStringSubmatch(strings.TrimSpace(s))
	if m == nil || m[1]+m[2] == "" {
		return Amount{}, fmt.Errorf("%q is not a sum of dollars: write it like 0.05, with a point and at most six decimals", s)
	}
	return Parse(m[1] + m[2] + strings.Repeat("0", decimals-len(m[2])))
}

// Big returns a copy of the amount.
func (a Amount) Big() *big.Int {
	if a.v == nil {
		return new(big.Int)
	}
	return new(big.Int).Set(a.v)
}

// Add returns a + b.
func (a Amount) Add(b Amount) Amount { return Amount{new(big.Int).Add(a.Big(), b.Big())} }

// Sub returns a - b.
func (a Amount) Sub(b Amount) Amount { return Amount{new(big.Int).Sub(a.Big(), b.Big())} }

// Times returns a × n.
func (a Amount) Times(n int64) Amount { return Amount{new(big.Int).Mul(a.Big(), big.NewInt(n))} }

// Div returns a / n, rounded down.
func (a Amount) Div(n int64) Amount { return Amount{new(big.Int).Div(a.Big(), big.NewInt(n))} }

// Min returns the least of the amounts.
func Min(a Amount, more ...Amount) Amount {
	return slices.MinFunc(append([]Amount{a}, more...), Amount.Cmp)
}

// Max returns the greatest of the amounts.
func Max(a Amount, more ...Amount) Amount {
	return slices.MaxFunc(append([]Amount{a}, more...), Amount.Cmp)
}

// Cmp returns -1, 0 or 1 as a is less than, equal to or more than b.
func (a Amount) Cmp(b Amount) int { return a.Big().Cmp(b.Big()) }

// Exceeds reports whether a is more than b.
func (a Amount) Exceeds(b Amount) bool { return a.Cmp(b) > 0 }

// IsZero reports whether the amount is nothing.
func (a Amount) IsZero() bool { return a.v == nil || a.v.Sign() == 0 }

// String returns the atomic units in digits.
func (a Amount) String() string { return a.Big().String() }

// Dollars writes the amount for a person, exactly, with at least two decimals.
func (a Amount) Dollars() string {
	if a.Big().Sign() < 0 {
		return "-" + a.Times(-1).Dollars()
	}
	s := new(big.Rat).SetFrac(a.Big(), big.NewInt(1e6)).FloatString(decimals)
	cents := len(s) - (decimals - 2)
	return "$" + s[:cents] + strings.TrimRight(s[cents:], "0")
}

// MarshalText implements encoding.TextMarshaler.
func (a Amount) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Amount) UnmarshalText(text []byte) (err error) {
	*a, err = Parse(string(text))
	return err
}

// Value implements driver.Valuer.
func (a Amount) Value() (driver.Value, error) { return a.String(), nil }

// Scan implements sql.Scanner.
func (a *Amount) Scan(src any) (err error) {
	*a, err = Parse(fmt.Sprint(src))
	return err
}
