package label

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
)

// Sample draws up to size rows, and keeps their order. Calibration needs both classes, and failures are rare, so it takes in turn
// from those that a judge failed and passed, and from the others only when these run out. In each class, every scenario comes before any comes twice.
func Sample(rows []FormRow, size int, seed int64) []FormRow {
	type lot struct {
		index, turn int
		ticket      [sha256.Size]byte
	}
	lots := make([]lot, len(rows))
	for i := range rows {
		lots[i] = lot{index: i, ticket: sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, rows[i].trace))}
	}
	slices.SortFunc(lots, func(a, b lot) int { return bytes.Compare(a.ticket[:], b.ticket[:]) })
	// interleave puts the first of each group before the second of any.
	interleave := func(group func(*FormRow) string, delay int) {
		turns := map[string]int{}
		for i := range lots {
			row := &rows[lots[i].index]
			key := group(row)
			if lots[i].turn, turns[key] = turns[key], turns[key]+1; row.judged == "" {
				lots[i].turn += delay
			}
		}
		slices.SortStableFunc(lots, func(a, b lot) int { return cmp.Compare(a.turn, b.turn) })
	}
	interleave(func(row *FormRow) string { return string(row.judged) + " " + row.scenario }, 0)
	interleave(func(row *FormRow) string { return string(row.judged) }, len(rows))

	lots = lots[:min(size, len(lots))]
	slices.SortFunc(lots, func(a, b lot) int { return cmp.Compare(a.index, b.index) })
	drawn := make([]FormRow, len(lots))
	for i, lot := range lots {
		drawn[i] = rows[lot.index]
	}
	return drawn
}
