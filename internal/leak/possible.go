package leak

// Possible is a quick look, which is false of most texts that hold no secret and no personal data, and of no other.
func Possible(text string) bool {
	// A date has one digit fewer, as has the shortest phone number without its +.
	const shortestNumber = fewestDigits + 1
	// numberEnd is where the digits that are being counted last went on, and runStart where a token could have begun.
	var digits, numberEnd, runStart int
	for i := range len(text) {
		switch c := text[i]; {
		case c-'a' < 26:
			digits = 0
		case c == ' ':
			if i-runStart >= ShortestKey {
				return true
			}
			runStart = i + 1
		case isDigit(c) || c == '+':
			if i-numberEnd > widestGapBytes {
				digits = 0
			}
			startsIBAN := isUpper(byteAt(text, i-2)) && isUpper(byteAt(text, i-3)) && isDigit(byteAt(text, i-1)) && !isAlnum(byteAt(text, i-4))
			if digits, numberEnd = digits+1, i+1; digits >= shortestNumber || startsIBAN {
				return true
			}
		case isUpper(c):
			digits = 0
		case c == '@' || c == '\\' || (c == '-' && byteAt(text, i+1) == '-') || i-runStart >= ShortestKey:
			return true
		case c != '-' && c != '_' && c != '.' && c != '/':
			runStart = i + 1
		}
	}
	return len(text)-runStart >= ShortestKey
}
