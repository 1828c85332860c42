package terms

import (
	"math/big"
	"strconv"
	"strings"
)

// decimal is a JSON number as digits × 10^exponent, with no zero at either end
// of the digits. Equal numbers are ==, and 1e999999999 takes no room.
type decimal struct {
	negative bool
	digits   string
	exponent int64
}

// parseDecimal takes a well-formed JSON number.
func parseDecimal(number string) decimal {
	number, negative := strings.CutPrefix(number, "-")
	var exponent int64
	if e := strings.IndexAny(number, "eE"); e >= 0 {
		exponent, _ = strconv.ParseInt(number[e+1:], 10, 48) // saturates, leaving room to add to
		number = number[:e]
	}
	whole, fraction, _ := strings.Cut(number, ".")
	all := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(all, "0")
	if digits == "" {
		return decimal{}
	}
	return decimal{negative, digits, exponent + int64(len(all)-len(digits)-len(fraction))}
}

// width is at least the number of digits needed to write d without an exponent.
func (d decimal) width() int64 { return int64(len(d.digits)) + max(d.exponent, -d.exponent) }

func (d decimal) String() string {
	s := "0" + d.digits + "e" + strconv.FormatInt(d.exponent, 10)
	if d.negative {
		return "-" + s
	}
	return s
}

// rat needs a width of at most maxNumberDigits.
func (d decimal) rat() *big.Rat {
	r, _ := new(big.Rat).SetString(d.String())
	return r
}
