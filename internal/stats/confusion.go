package stats

import "math"

// Confusion counts a grader's answers against the truth. A positive is a pass.
type Confusion struct {
	TP int32 `json:"truePositives"`
	FN int32 `json:"falseNegatives"`
	TN int32 `json:"trueNegatives"`
	FP int32 `json:"falsePositives"`
}

// Add counts one answer.
func (c *Confusion) Add(truth, answer bool) {
	switch {
	case truth && answer:
		c.TP++
	case truth:
		c.FN++
	case answer:
		c.FP++
	default:
		c.TN++
	}
}

// Total is the number of answers.
func (c Confusion) Total() int32 { return c.TP + c.FN + c.TN + c.FP }

// Kappa is Cohen's. It is not defined where chance alone would agree every time.
func (c Confusion) Kappa() (kappa float64, defined bool) {
	tp, fn, tn, fp := float64(c.TP), float64(c.FN), float64(c.TN), float64(c.FP)
	// (observed − chance) / (1 − chance), multiplied through by the squared total so that it stays exact.
	room := (tp+fp)*(fp+tn) + (tp+fn)*(fn+tn)
	if room == 0 {
		return 0, false
	}
	return 2 * (tp*tn - fn*fp) / room, true
}

// AtMost is the chance of no more than count successes in n tries, each with the chance p. count must be under n.
func AtMost(count, n int32, p float64) (chance float64) {
	logFactorial := func(k int32) float64 {
		value, _ := math.Lgamma(float64(k) + 1)
		return value
	}
	for k := range count + 1 {
		chance += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) + float64(k)*math.Log(p) + float64(n-k)*math.Log1p(-p))
	}
	return chance
}
