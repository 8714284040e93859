package stats

import (
	"maps"
	"math"
	"slices"
)

// signFlip is the share of all ways to sign the weights whose sum is at least as far from zero as the observed one.
//
// Counting them takes time quadratic in n. The sum's characteristic function is just the product of cos(w·t) over
// the weights, though, and the sum is a whole number, so a finite Fourier inversion gives the same share.
func signFlip(weights map[int64]int32, observed int64) float64 {
	sizes := slices.Sorted(maps.Keys(weights))
	var total, squares int64
	for _, size := range sizes {
		total += size * int64(weights[size])
		squares += size * size * int64(weights[size])
	}
	// By Hoeffding's inequality, under 1e-17 of the sums lie beyond nine standard deviations.
	distance, reach := max(observed, -observed), min(total, int64(9*math.Sqrt(float64(squares))))
	switch {
	case distance == 0:
		return 1
	case distance > reach:
		return 0
	}

	// With this period no sum within reach wraps around into the 2·distance−1 values that are nearer to zero.
	period, width := (distance+reach)|1, 2*distance-1
	angle := func(halfTurns int64) float64 { return math.Pi * float64(halfTurns%(2*period)) / float64(period) }
	nearer := float64(width)
	for step := int64(1); step <= period/2; step++ {
		characteristic := 1.0
		for i := 0; i < len(sizes) && math.Abs(characteristic) > 1e-20; i++ {
			characteristic *= math.Pow(math.Cos(angle(2*step*sizes[i])), float64(weights[sizes[i]]))
		}
		nearer += 2 * characteristic * math.Sin(angle(step*width)) / math.Sin(angle(step))
	}
	// The share is a binary fraction. Dropping the rounding noise makes 1/32 come out as exactly that.
	const grain = 1 << 32
	return math.Round(min(1, max(0, 1-nearer/float64(period)))*grain) / grain
}
