package leak

import (
	"slices"
	"strings"
)

// The kinds of personal data that are numbers.
const (
	Card  Kind = "a card number"
	Phone Kind = "a phone number"
	SSN   Kind = "a social security number"
)

const (
	fewestDigits = 8
	// widestGapBytes is room for two typographic dashes between groups of digits.
	widestGapBytes = 6
)

// In a shape, # is a digit and _ a separator.
var numberShapes = [...]struct {
	kind  Kind
	shape string
}{
	{Card, "####_####_####_####_###"},
	{Card, "####_####_####_####"},
	{Card, "####_######_#####"},
	{Card, "####_######_####"},
	{Card, "################"},
	{Card, "###############"},
	{Card, "##############"},
	{SSN, "###_##_####"},
	{Phone, "###_###_####"},
	{Phone, "(###)_###_####"},
	{Phone, "(###)###_####"},
	{Phone, "1_###_###_####"},
	// After the 0 of a national call: Japan, Korea, Britain, Australia, and French mobiles.
	{Phone, "0##_####_####"},
	{Phone, "0#_####_####"},
	{Phone, "0###_###_####"},
	{Phone, "07###_######"},
	{Phone, "04##_###_###"},
	{Phone, "06_##_##_##_##"},
	{Phone, "07_##_##_##_##"},
}

// numberAt gives no kind unless personal data starts there.
func numberAt(text string, start int) (kind Kind, end int) {
	digits, end := digitsAt(text, start)
	before := byteAt(text, start-1)
	if digits < fewestDigits || (before == '.' && isDigit(byteAt(text, start-2))) {
		return "", 0
	}
	if text[start] == '+' {
		if strings.Count(text[start:end], ".") == 1 || text[start+1] == '0' { // an amount or a time zone
			return "", 0
		}
		return validated(Phone, text, start, end)
	}
	inIdentifier := before == '-' && isAlnum(byteAt(text, start-2))
	for _, number := range numberShapes {
		end, fits := fitShape(text, start, number.shape)
		if !fits || (number.kind != Card && (inIdentifier || continues(text, end))) || (number.shape[0] == '0' && !groupedAlike(text[start:end])) {
			continue
		}
		if kind, end := validated(number.kind, text, start, end); kind != "" {
			return kind, end
		}
	}
	// Any other way of writing one could be an order number, unless a label says what it is.
	switch {
	case digits == 9 && labelled(text[:start], "ssn", "social security"):
		return validated(SSN, text, start, end)
	case digits >= 9 && labelled(text[:start], "phone", "telephone", "tel", "mobile", "電話"):
		return validated(Phone, text, start, end)
	}
	return "", 0
}

// digitsAt counts the digits of the groups that start there, as far as a phone number could reach.
func digitsAt(text string, start int) (digits, end int) {
	const most, widestGap = 15, 2
	for i, gap := start, 0; i < len(text) && gap <= widestGap; {
		size := separator(text[i:])
		switch c := text[i]; {
		case isDigit(c):
			group := i
			for isDigit(byteAt(text, i)) {
				i++
			}
			if digits > 0 && digits+i-group > most {
				return digits, end
			}
			digits, end, gap = digits+i-group, i, 0
		case size > 0 || c == '(' || c == ')' || (c == '+' && i == start):
			i, gap = i+max(size, 1), gap+1
		default:
			return digits, end
		}
	}
	return digits, end
}

func fitShape(text string, i int, shape string) (end int, fits bool) {
	for _, want := range []byte(shape) {
		switch c := byteAt(text, i); {
		case want == '_' && separator(text[i:]) > 0:
			i += separator(text[i:])
		case want == '#' && isDigit(c), want != '#' && want != '_' && c == want:
			i++
		default:
			return 0, false
		}
	}
	return i, true
}

// groupedAlike is false of a date with a time, and of what is padded with zeros.
func groupedAlike(number string) bool {
	gaps := slices.Compact(strings.FieldsFunc(number, func(r rune) bool { return r >= '0' && r <= '9' }))
	return len(gaps) == 1 && number[1] != '0'
}

func continues(text string, end int) bool {
	return (byteAt(text, end) == '-' || byteAt(text, end) == '.') && isDigit(byteAt(text, end+1))
}

// labelled says whether one of the labels starts a word shortly before the end of the text, with no other number between.
func labelled(text string, labels ...string) bool {
	const reach = 32
	near := text[max(0, len(text)-reach):]
	var buffer [reach]byte // which keeps the text off the heap
	folded := append(buffer[:0], near[strings.LastIndexAny(near, "0123456789,")+1:]...)
	for i, c := range folded {
		if isUpper(c) {
			folded[i] |= 0x20
		}
	}
	near = string(folded)
	return slices.ContainsFunc(labels, func(label string) bool {
		i := strings.LastIndex(near, label)
		after := near[min(len(near), i+len(label)):]
		return i >= 0 && !isLetter(byteAt(near, i-1)) && (!isLetter(byteAt(after, 0)) || strings.HasPrefix(after, "number"))
	})
}

func validated(kind Kind, text string, start, end int) (Kind, int) {
	digits := Squeeze(text[start:end])
	var valid bool
	switch kind {
	case Card:
		valid = issued(digits) && luhn(digits)
	case SSN:
		valid = digits[:3] != "000" && digits[:3] != "666" && digits[0] != '9' && digits[3:5] != "00" && digits[5:] != "0000"
	default:
		valid = len(digits) <= 15 && !tollFree(digits)
	}
	if !valid || isAlnum(byteAt(text, end)) {
		return "", 0
	}
	return kind, end
}

// tollFree numbers of North America belong to businesses.
func tollFree(digits string) bool {
	digits = strings.TrimPrefix(digits, "1")
	return len(digits) == 10 && slices.Contains([]string{"800", "833", "844", "855", "866", "877", "888"}, digits[:3])
}

// issued says whether a card network uses that start at that length. One number in ten passes Luhn's test by chance.
func issued(digits string) bool {
	between := func(low, high string) bool { return digits[:len(low)] >= low && digits[:len(high)] <= high }
	switch len(digits) {
	case 14:
		return between("300", "305") || between("36", "36") || between("38", "39")
	case 15:
		return between("34", "34") || between("37", "37")
	default:
		return between("4", "55") || between("2200", "2720") || between("35", "35") || between("60", "65")
	}
}

func luhn(digits string) bool {
	sum := 0
	for i := range len(digits) {
		digit := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0
}
