package label

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
)

// Sample draws up to size rows, and keeps their order.
func Sample(rows []FormRow, size int, seed int64) []FormRow {
	order := drawOrder(rows, seed)[:min(size, len(rows))]
	slices.Sort(order)
	return pick(rows, order)
}

// Draw gives all the rows in the order in which Sample takes them.
func Draw(rows []FormRow, seed int64) []FormRow { return pick(rows, drawOrder(rows, seed)) }

func pick(rows []FormRow, indexes []int) []FormRow {
	drawn := make([]FormRow, len(indexes))
	for i, index := range indexes {
		drawn[i] = rows[index]
	}
	return drawn
}

// drawOrder puts the rows that a judge answered first, and every scenario before any comes twice.
// What the judge said has no part in it: drawing more of what it failed would hide its false passes from calibration.
func drawOrder(rows []FormRow, seed int64) []int {
	type lot struct {
		index, turn int
		ticket      [sha256.Size]byte
	}
	lots := make([]lot, len(rows))
	for i := range rows {
		lots[i] = lot{index: i, ticket: sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, rows[i].trace))}
	}
	slices.SortFunc(lots, func(a, b lot) int { return bytes.Compare(a.ticket[:], b.ticket[:]) })
	turns := map[string]int{}
	for i := range lots {
		row := &rows[lots[i].index]
		key := fmt.Sprint(row.judged, row.scenario)
		if lots[i].turn, turns[key] = turns[key], turns[key]+1; !row.judged {
			lots[i].turn += len(rows)
		}
	}
	slices.SortStableFunc(lots, func(a, b lot) int { return cmp.Compare(a.turn, b.turn) })

	order := make([]int, len(lots))
	for i, lot := range lots {
		order[i] = lot.index
	}
	return order
}

// SampleTraces draws among traces of which only the ids are known yet.
func SampleTraces(ids []string, size int, seed int64) (drawn []string) {
	rows := make([]FormRow, len(ids))
	for i, id := range ids {
		rows[i].trace = id
	}
	for _, row := range Sample(rows, size, seed) {
		drawn = append(drawn, row.trace)
	}
	return drawn
}
