package leak

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The other kinds of personal data.
const (
	Email Kind = "an e-mail address"
	IBAN  Kind = "an IBAN"
)

func personalData(text string) []Finding {
	found := emails(text)
	for i := 0; i < len(text); i++ {
		var kind Kind
		var end int
		switch c := text[i]; {
		case c > 'Z' || c == ' ' || isAlnum(byteAt(text, i-1)):
		case isUpper(c):
			kind, end = ibanAt(text, i)
		case isDigit(c) || c == '+' || c == '(':
			kind, end = numberAt(text, i)
		}
		if kind != "" {
			found, i = append(found, Finding{kind, i, end}), end-1
		}
	}
	return found
}

func emails(text string) (found []Finding) {
	// Other scripts stay out, since Chinese or Japanese puts no space around an address.
	inName := func(r rune) bool {
		if r < utf8.RuneSelf {
			return isAlnum(byte(r)) || r == '.' || r == '-'
		}
		return unicode.Is(unicode.Latin, r)
	}
	inMailbox := func(r rune) bool { return inName(r) || r == '_' || r == '+' || r == '%' }
	for at := indexFrom(text, 0, "@"); at >= 0; at = indexFrom(text, at+1, "@") {
		mailbox := strings.TrimLeft(text[len(strings.TrimRightFunc(text[:at], inMailbox)):at], ".-_+")
		domain := strings.TrimRight(text[at+1:len(text)-len(strings.TrimLeftFunc(text[at+1:], inName))], ".-")
		dot := strings.LastIndexByte(domain, '.')
		ending := domain[dot+1:]
		if mailbox == "" || mailbox == "git" || dot < 1 || len(ending) < 2 || !isLetter(ending[0]) ||
			slices.Contains([]string{"png", "jpg", "jpeg", "gif", "svg", "webp"}, ending) { // logo@2x.png
			continue
		}
		found = append(found, Finding{Email, at - len(mailbox), at + 1 + len(domain)})
	}
	return found
}

// ibanLengths has each country's code and the length of its IBANs.
const ibanLengths = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 EE20 EG29 ES24 FI18 " +
	"FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LI21 LT20 LU20 LV21 MC27 MD24 " +
	"ME22 MK19 MR27 MT31 MU30 NL18 NO15 PK24 PL28 PS29 PT25 QA29 RO24 RS22 SA24 SE24 SI19 SK24 SM27 TN24 TR26 UA29 VA22 VG24 XK20"

func ibanAt(text string, start int) (kind Kind, end int) {
	if !isUpper(byteAt(text, start+1)) || !isDigit(byteAt(text, start+2)) || !isDigit(byteAt(text, start+3)) {
		return "", 0
	}
	_, entry, known := strings.Cut(ibanLengths, text[start:start+2])
	if !known {
		return "", 0
	}
	length, _ := strconv.Atoi(entry[:2])
	var account []byte
	for end = start; len(account) < length; end++ {
		if end += separator(text[end:]); !isAlnum(byteAt(text, end)) {
			return "", 0
		}
		account = append(account, text[end])
	}
	remainder := 0
	for _, c := range slices.Concat(account[4:], account[:4]) {
		if isDigit(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c&^0x20-'A') + 10) % 97
		}
	}
	if remainder != 1 || isAlnum(byteAt(text, end)) {
		return "", 0
	}
	return IBAN, end
}

// mentions is the personal data in some texts, however it is written there.
type mentions struct {
	emails map[string]bool
	// squeezed is the texts without what people put between the digits of a number.
	squeezed string
}

func newMentions(texts []string) mentions {
	plain := layer{text: strings.Join(texts, "\n")}
	for escaped := true; escaped; {
		plain, escaped = plain.unescape()
	}
	m := mentions{emails: map[string]bool{}, squeezed: Squeeze(plain.text)}
	for _, found := range emails(plain.text) {
		m.emails[fold(plain.text[found.Start:found.End])] = true
	}
	return m
}

func (m mentions) include(kind Kind, value string) bool {
	if kind == Email {
		return m.emails[fold(value)]
	}
	value = Squeeze(value)
	if kind == Phone { // with or without the country's code
		value = value[max(0, len(value)-9):]
	}
	return strings.Contains(m.squeezed, value)
}

// Squeeze puts a text in lower case, without what people write between digits.
func Squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if BetweenDigits(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// BetweenDigits says whether people write that within a number.
func BetweenDigits(r rune) bool {
	return (r < '0' || r > 'z') && strings.ContainsRune(separators+"()+", r)
}

// separators stand between groups of digits. Models also write no-break spaces and typographic dashes.
const separators = " -.\u00a0\u202f\u2010\u2011\u2012\u2013"

// separator is the size of the one that the text starts with, or 0.
func separator(text string) int {
	if r, size := utf8.DecodeRuneInString(text); r == ' ' || r == '-' || r == '.' || (size > 1 && strings.ContainsRune(separators, r)) {
		return size
	}
	return 0
}
