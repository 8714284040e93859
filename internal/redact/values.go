package redact

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/evalatch/evalatch/internal/leak"
)

// value is one thing to take out, in all its spellings.
type value struct {
	label string
	// placeholder is given out when the value is first replaced.
	placeholder string
	// kept is set if the dataset holds it.
	kept bool
}

// span is where a value stands.
type span struct {
	start, end int
	*value
}

// values are those that a session has met.
type values struct {
	bySpelling, byIdentity map[string]*value
	// sought has the spellings that are looked for in free text, by their first word and their end in lower case.
	sought map[string][]string
	// lengths has theirs by the first word alone, so that a thousand numbers that start with + cost no more than one.
	lengths map[string][]int
	// phones has the identities of phone numbers as they were written.
	phones map[string]bool
	// firstWords has a bit for the length of each word in sought, by its first byte, and spares most words the map.
	firstWords [32]uint32
	// numbers says that some value is one.
	numbers bool
}

// longNumber is the number of digits from which what stands between them does not matter.
const longNumber = 8

// kindOf is empty unless the whole text is a secret or personal data by itself.
func kindOf(text string) (label string) {
	if !leak.Possible(text) {
		return ""
	}
	if found := finder.Find(text); len(found) == 1 && found[0].End-found[0].Start == len(text) {
		return labelOfKind(found[0].Kind)
	}
	return ""
}

// identity is the same for all spellings of a value.
func identity(text, kind string) string {
	switch kind {
	case Email:
		return strings.ToLower(text)
	case IBAN:
		return leak.Squeeze(text)
	case Secret:
		return text
	}
	text = strings.TrimSpace(text)
	if amount, end := amountAt(text, 0); end > 0 && end == len(text) && (len(amount) < longNumber || strings.ContainsAny(text, ".,")) {
		return amount
	}
	squeezed := leak.Squeeze(strings.Replace(text, "(0)", "", 1))
	if len(squeezed) >= longNumber && allDigits(squeezed) {
		return squeezed
	}
	return strings.ToLower(norm.NFC.String(text))
}

// amountAt reads a number such as 1,250.50, and gives it as 1250.5.
func amountAt(text string, start int) (amount string, end int) {
	digitsFrom := func(i int) int {
		for isDigit(byteAt(text, i)) {
			i++
		}
		return i
	}
	end = digitsFrom(start)
	for end > start && end-start < 40 && byteAt(text, end) == ',' && digitsFrom(end+1) == end+4 {
		end += 4
	}
	if end == start || byteAt(text, end) != '.' || !isDigit(byteAt(text, end+1)) {
		return strings.ReplaceAll(text[start:end], ",", ""), end
	}
	end = digitsFrom(end + 1)
	return strings.TrimSuffix(strings.TrimRight(strings.ReplaceAll(text[start:end], ",", ""), "0"), "."), end
}

// note returns the value that a text spells, and whether that spelling is new.
func (v *values) note(text, label string) (known *value, fresh bool) {
	if known = v.bySpelling[text]; known != nil {
		return known, false
	}
	if v.bySpelling == nil {
		v.bySpelling, v.byIdentity = map[string]*value{}, map[string]*value{}
	}
	text = strings.Clone(text)
	kind := kindOf(text)
	id := identity(text, kind)
	// A phone number is the same without its country's code, in whose place a 0 may stand.
	var national []string
	if digits := strings.TrimLeft(id, "0"); label == Phone && allDigits(digits) {
		for cut := 0; cut <= 3 && len(digits)-cut > longNumber && (cut == 0 || text[0] == '+' || id[0] == '1'); cut++ {
			national = append(national, digits[cut:], "0"+digits[cut:])
		}
	}
	known = v.byIdentity[id]
	for _, other := range national {
		if known == nil && v.phones[other] {
			known = v.byIdentity[other]
		}
	}
	if known == nil {
		known = &value{label: label}
	}
	v.bySpelling[text] = known
	for _, alias := range append(national, id) {
		if v.byIdentity[alias] == nil {
			v.byIdentity[alias] = known
		}
	}
	if label == Phone {
		if v.phones == nil {
			v.phones = map[string]bool{}
		}
		v.phones[id] = true
	}
	// An address gives itself away wherever it stands.
	if v.numbers = v.numbers || isDigit(byteAt(id, 0)); kind != Email {
		v.seek(strings.TrimSpace(text), known)
	}
	return known, true
}

// seek leaves out what would be found everywhere: one character, a truth value, or mere punctuation.
func (v *values) seek(text string, known *value) {
	if len(text) < 2 || text == "true" || text == "false" || !hasSubstance(text) {
		return
	}
	if v.sought == nil {
		v.sought, v.lengths = map[string][]string{}, map[string][]int{}
	}
	// Messages and code quote it with escapes.
	quoted, ascii := strconv.Quote(text), strconv.QuoteToASCII(text)
	quoted, ascii = quoted[1:len(quoted)-1], ascii[1:len(ascii)-1]
	spellings := []string{
		text, quoted, ascii, escaper.Replace(quoted), escaper.Replace(ascii), strings.ReplaceAll(text, "'", `\'`), norm.NFC.String(text), norm.NFD.String(text),
	}
	for _, spelling := range slices.Compact(spellings) {
		first := strings.ToLower(spelling[:wordEnd(spelling, 0)])
		v.firstWords[first[0]%32] |= 1 << (len(first) % 32)
		if !slices.Contains(v.lengths[first], len(spelling)) {
			v.lengths[first] = append(v.lengths[first], len(spelling))
		}
		if ends := string(appendEnd([]byte(first), spelling)); !slices.Contains(v.sought[ends], spelling) {
			v.sought[ends] = append(v.sought[ends], spelling)
		}
		if v.bySpelling[spelling] == nil {
			v.bySpelling[spelling] = known
		}
	}
}

func hasSubstance(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
}

// seeks says whether any value may stand where nothing gives it away.
func (v *values) seeks() bool { return v.numbers || v.sought != nil }

// find appends the places at which known values stand as whole words.
func (v *values) find(spans []span, text string) []span {
	var end int
	for start := 0; start < len(text) && v.seeks(); start = end {
		if end = wordEnd(text, start); text[start] == ' ' {
			continue
		}
		if byteAt(text, start-1) == '\\' && end > start+1 && strings.IndexByte("nrt", text[start]) >= 0 {
			spans = v.findWord(spans, text, start+1, end)
		}
		spans = v.findWord(spans, text, start, end)
		if v.numbers && isDigit(text[start]) && !splitsWord(text, start) {
			spans = v.findNumber(spans, text, start)
		}
	}
	return spans
}

func (v *values) findWord(spans []span, text string, start, wordEnd int) []span {
	if first := text[start]; first < utf8.RuneSelf && v.firstWords[first%32]&(1<<((wordEnd-start)%32)) == 0 {
		return spans
	}
	var buffer [128]byte
	first := appendLower(buffer[:0], text[start:wordEnd])
	for _, length := range v.lengths[string(first)] {
		end := start + length
		if end > len(text) || splitsWord(text, start) || splitsWord(text, end) {
			continue
		}
		written := text[start:end]
		for _, spelling := range v.sought[string(appendEnd(first, written))] {
			// IN is a state and Li a name, but "in" is neither.
			if strings.EqualFold(written, spelling) && (length > 2 || written == spelling || !isLower(written[0])) {
				known, _ := v.note(written, v.bySpelling[spelling].label)
				spans = append(spans, span{start, end, known})
				break
			}
		}
	}
	return spans
}

func appendEnd(out []byte, text string) []byte { return appendLower(out, text[max(0, len(text)-64):]) }

func (v *values) findNumber(spans []span, text string, start int) []span {
	if amount, end := amountAt(text, start); len(amount) > 1 && v.byIdentity[amount] != nil && !splitsWord(text, end) {
		spans = append(spans, span{start, end, v.byIdentity[amount]})
	}
	var buffer [24]byte
	digits := buffer[:0]
	for i, gap := start, 0; i < len(text) && len(digits) < len(buffer) && gap <= 2; {
		if isDigit(text[i]) {
			digits, i, gap = append(digits, text[i]), i+1, 0
			if len(digits) >= longNumber && v.byIdentity[string(digits)] != nil && !splitsWord(text, i) {
				spans = append(spans, span{start, i, v.byIdentity[string(digits)]})
			}
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if !leak.BetweenDigits(r) {
			break
		}
		i, gap = i+size, gap+1
	}
	return spans
}

func appendLower(out []byte, text string) []byte {
	for _, r := range text {
		out = utf8.AppendRune(out, unicode.ToLower(r))
	}
	return out
}
