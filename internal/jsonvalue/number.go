package jsonvalue

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

const (
	// Past these a number costs seconds in exact arithmetic.
	maxNumberLength = 1000
	maxExponent     = 9999
	// A number that needs more padding zeros than this is written with an exponent.
	maxPadding = 40
)

// exactNumber gives a valid JSON number its one spelling, keeping every digit.
func exactNumber(text string) (json.Number, error) {
	if len(text) <= maxPadding && text != "-0" && !strings.ContainsAny(text, ".eE") {
		return json.Number(text), nil
	}
	mantissa, exponentText, hasExponent := strings.Cut(strings.ToLower(text), "e")
	exponent := 0
	var err error
	if hasExponent {
		exponent, err = strconv.Atoi(exponentText)
	}
	if err != nil || outOfRange(text, exponent) {
		return "", unwieldy(text)
	}

	sign := ""
	if unsigned, negative := strings.CutPrefix(mantissa, "-"); negative {
		sign, mantissa = "-", unsigned
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return "0", nil
	}
	exponent += len(padded) - len(digits) - len(fraction)
	exact := sign + place(digits, exponent)
	if outOfRange(exact, exponent) { // what is written here must be readable again
		return "", unwieldy(text)
	}
	return json.Number(exact), nil
}

func outOfRange(text string, exponent int) bool {
	return len(text) > maxNumberLength || exponent > maxExponent || exponent < -maxExponent
}

func unwieldy(text string) error {
	return fmt.Errorf("the number %.30s has more than %d digits or an exponent beyond %d", text, maxNumberLength, maxExponent)
}

// place writes digits × 10^exponent.
func place(digits string, exponent int) string {
	point := len(digits) + exponent
	switch {
	case exponent > maxPadding || -point > maxPadding:
		return digits + "e" + strconv.Itoa(exponent)
	case exponent >= 0:
		return digits + strings.Repeat("0", exponent)
	case point > 0:
		return digits[:point] + "." + digits[point:]
	default:
		return "0." + strings.Repeat("0", -point) + digits
	}
}
