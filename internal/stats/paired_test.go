package stats_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
)

func pairsOf(trials int32, gains ...int32) stats.Paired {
	pairs := stats.Paired{}
	for _, gain := range gains {
		pairs[stats.Pair{Gain: gain, Trials: trials}]++
	}
	return pairs
}

func TestCompare(t *testing.T) {
	want := v1alpha1.Comparison{
		N: 10, Delta: -0.16, NoiseBand: v1alpha1.Band{Low: -0.396, High: 0.1294}, DetectableDrop: 0.4111,
		Wins: 1, Losses: 5, Ties: 4, PValue: 0.125, Outcome: v1alpha1.WithinNoise,
	}
	if diff := cmp.Diff(want, pairsOf(5, 0, 0, 0, -1, -2, -1, 1, -2, 0, -3).Compare()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheBandOfTiesIsNotEmpty(t *testing.T) {
	for n, want := range map[int32]float64{10: 0.231, 20: 0.126, 50: 0.0533, 100: 0.0272} {
		got := stats.Paired{{Trials: 3}: n}.Compare()
		if got.NoiseBand != (v1alpha1.Band{Low: -want, High: want}) || got.PValue != 1 {
			t.Errorf("%d ties give %+v, want ±%v and p=1", n, got, want)
		}
	}
}

func TestItTakesSixChangedScenarios(t *testing.T) {
	for _, test := range []struct {
		gain, changed int32
		p             float64
		outcome       v1alpha1.ComparisonOutcome
	}{
		{-10, 1, 1, v1alpha1.WithinNoise}, {-10, 5, 0.0625, v1alpha1.WithinNoise}, {-1, 6, 0.0313, v1alpha1.Worse}, {1, 6, 0.0313, v1alpha1.Better},
	} {
		got := stats.Paired{{Gain: test.gain, Trials: 10}: test.changed, {Trials: 10}: 90}.Compare()
		if got.PValue != test.p || got.Outcome != test.outcome {
			t.Errorf("%+v: got p=%v and %s", test, got.PValue, got.Outcome)
		}
	}
}

func TestATinyLossIsNotMinusZero(t *testing.T) {
	if got := (stats.Paired{{Gain: -1, Trials: 3}: 1, {Trials: 3}: 99_999}).Compare().Delta; got != 0 || math.Signbit(got) {
		t.Errorf("delta is %v", got)
	}
}

func TestThePValueIsThatOfTryingEverySign(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		pairs, sums, observed := stats.Paired{}, []float64{0}, 0.0
		for range 1 + random.IntN(12) {
			trials := 1 + random.Int32N(10)
			gain := random.Int32N(2*trials+1) - trials
			pairs[stats.Pair{Gain: gain, Trials: trials}]++
			d := float64(gain) / float64(trials)
			observed += d
			for i := range sums {
				sums = append(sums, sums[i]-d)
				sums[i] += d
			}
		}
		asFar := 0.0
		for _, sum := range sums {
			if math.Abs(sum) >= math.Abs(observed)-1e-9 {
				asFar++
			}
		}
		if got, want := pairs.Compare().PValue, stats.Round(asFar/float64(len(sums))); got != want {
			t.Fatalf("%v: got %v, want %v", pairs, got, want)
		}
	}
}

// With one trial a side the test is McNemar's, whose p-value is a binomial tail. These were summed in whole numbers.
func TestThePValueStaysExactOnManyScenarios(t *testing.T) {
	const n = 100_000
	for wins, want := range map[int32]float64{0: 0, 49_000: 0, 49_689: 0.0496, 49_690: 0.0503, 49_900: 0.5292, 49_999: 0.9975} {
		if got := (stats.Paired{{Gain: 1, Trials: 1}: wins, {Gain: -1, Trials: 1}: n - wins}).Compare().PValue; got != want {
			t.Errorf("%d wins: got %v, want %v", wins, got, want)
		}
	}
}

// unevenPairs are the costliest kind: 100,000 of them, with every size of difference and no small common unit.
func unevenPairs() (pairs stats.Paired, normalPValue float64) {
	random := rand.New(rand.NewPCG(1, 2))
	pairs = stats.Paired{}
	var sum, squares float64
	for range 100_000 {
		trials := 90 + random.Int32N(11)
		gain := random.Int32N(2*trials+1) - trials
		pairs[stats.Pair{Gain: gain, Trials: trials}]++
		d := float64(gain) / float64(trials)
		sum, squares = sum+d, squares+d*d
	}
	return pairs, math.Erfc(math.Abs(sum) / math.Sqrt(2*squares))
}

func TestThePValueOfManyUnevenPairsIsNearlyNormal(t *testing.T) {
	pairs, want := unevenPairs()
	if got := pairs.Compare().PValue; math.Abs(got-want) > 0.001 {
		t.Errorf("got %v, want about %v", got, want)
	}
}

func BenchmarkCompare(b *testing.B) {
	uneven, _ := unevenPairs()
	even := stats.Paired{}
	for gain := int32(-3); gain <= 3; gain++ {
		even[stats.Pair{Gain: gain, Trials: 3}] = 14_286 + 10*gain
	}
	for name, pairs := range map[string]stats.Paired{"k=3": even, "uneven": uneven} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				pairs.Compare()
			}
		})
	}
}
