package stats

import "sort"

// Steadiness is how an agent's pass chance is spread over the scenarios, as far as the power of a comparison depends on it.
type Steadiness struct {
	// Rate is pass^1.
	Rate float64 `json:"rate"`
	// Flakiness is pass^1 less pass^2: the chance that one trial of a scenario passes and the next fails.
	Flakiness float64 `json:"flakiness"`
}

// Finds says whether a comparison of n scenarios, with k trials on each side, calls a drop in the rate Worse four times in five.
// The drop is spread evenly: each trial that would have passed is as likely to fail.
func (s Steadiness) Finds(drop float64, n, k int32) bool {
	if drop > s.Rate {
		return false
	}
	size, trials := float64(n), float64(k)
	kept, passTwice := 1-drop/s.Rate, s.Rate-s.Flakiness
	// The sign-flip test measures the sum against the squares of the differences, so they take the variance's place.
	squares := (s.Flakiness+kept*s.Rate-kept*kept*passTwice)/trials + (1-kept)*(1-kept)*passTwice
	needed := detectableDrop(squares, size, trials)
	return needed < 1 && drop >= needed
}

// SmallestDrop is the least drop that Finds holds for, to four decimals. It is false if there is none.
func (s Steadiness) SmallestDrop(n, k int32) (drop float64, possible bool) {
	const steps = 10_000
	most := int(s.Rate * steps)
	step := 1 + sort.Search(most, func(i int) bool { return s.Finds(float64(i+1)/steps, n, k) })
	return float64(step) / steps, step <= most
}

// ScenariosToFind is the least n that Finds holds for. It is false if there is none up to most.
func (s Steadiness) ScenariosToFind(drop float64, k, most int32) (n int32, possible bool) {
	return least(most, func(n int32) bool { return s.Finds(drop, n, k) })
}

// TrialsToFind is the least k that Finds holds for. It is false if there is none up to most.
func (s Steadiness) TrialsToFind(drop float64, n, most int32) (k int32, possible bool) {
	return least(most, func(k int32) bool { return s.Finds(drop, n, k) })
}

func least(most int32, holds func(int32) bool) (int32, bool) {
	found := 1 + int32(sort.Search(int(most), func(i int) bool { return holds(int32(i + 1)) }))
	return found, found <= most
}
