package sheet

import (
	"strings"
	"unicode"
)

// A spreadsheet that expects another separator starts a cell after each of these, whatever the quotes say.
const cellBreaks = ";\t\n\r"

// startsFormula looks past apostrophes, so that guarding can be undone.
func startsFormula(text string) bool {
	for _, r := range text {
		if r != '\'' && r != '"' && !unicode.Is(unicode.Zs, r) {
			return strings.ContainsRune("=+-@＝＋－＠", r)
		}
	}
	return false
}

// mapFormulas rewrites each part of a cell that a spreadsheet could take for a formula.
func mapFormulas(cell string, rewrite func(string) string) string {
	var mapped strings.Builder
	for rest := cell; rest != ""; {
		end := strings.IndexAny(rest, cellBreaks) + 1
		if end == 0 {
			end = len(rest)
		}
		part := rest[:end]
		if rest = rest[end:]; startsFormula(part) {
			part = rewrite(part)
		} else if end == len(cell) {
			return cell
		}
		mapped.WriteString(part)
	}
	return mapped.String()
}

func guard(cell string) string {
	return mapFormulas(cell, func(part string) string { return "'" + part })
}

func unguard(cell string) string {
	return mapFormulas(cell, func(part string) string { return strings.TrimPrefix(part, "'") })
}
