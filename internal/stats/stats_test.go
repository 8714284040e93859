package stats_test

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/stats"
)

func TestWilson(t *testing.T) {
	for _, test := range []struct {
		passed, n int32
		low, high float64
	}{
		{0, 0, 0, 1}, {0, 5, 0, 0.4345}, {70, 100, 0.6042, 0.7811}, {20, 20, 0.8389, 1}, {55, 142, 0.3112, 0.4694},
	} {
		low, high := stats.Wilson(float64(test.passed)/float64(test.n), test.n)
		if stats.Round(low) != test.low || stats.Round(high) != test.high || low < 0 || high > 1 {
			t.Errorf("%d of %d: got %v to %v, want %v to %v", test.passed, test.n, low, high, test.low, test.high)
		}
	}
}

func TestScenariosToClearIsTheLeastThatDoes(t *testing.T) {
	for threshold, want := range map[float64]int64{0.8: 16, 0.9: 35, 0.95: 73, 1: 0} {
		if got, _ := stats.ScenariosToClear(1, threshold); got != want {
			t.Errorf("a flawless run clears %v from %d scenarios, want %d", threshold, got, want)
		}
	}
	for percent := 51; percent <= 100; percent++ {
		rate := float64(percent) / 100
		n, _ := stats.ScenariosToClear(rate, 0.5)
		enough, _ := stats.Wilson(rate, int32(n))
		if tooFew, _ := stats.Wilson(rate, int32(n-1)); enough < 0.5 || tooFew >= 0.5 {
			t.Errorf("at %v, %d scenarios give %v and one fewer %v", rate, n, enough, tooFew)
		}
	}
}

func TestFailuresToConfirm(t *testing.T) {
	for _, test := range []struct{ n, b, want int32 }{{100, 3, 17}, {100, 2, 46}, {100, 5, 8}, {100, 10, 4}, {100, 1, 0}, {6, 1, 88}, {100_000, 3, 0}} {
		if got, possible := stats.FailuresToConfirm(test.n, test.b); got != test.want || possible != (got > 0) {
			t.Errorf("n=%d, b=%d: got %d, %t, want %d", test.n, test.b, got, possible, test.want)
		}
	}
}

func sampleOf(counts ...stats.Count) stats.Sample {
	sample := stats.Sample{}
	for _, count := range counts {
		sample.Add(count)
	}
	return sample
}

func TestScoreUnderEachReducer(t *testing.T) {
	sample := stats.Sample{}
	for _, passes := range []int32{5, 5, 5, 5, 4, 4, 3, 2, 0, 0} {
		sample.Add(stats.Count{Passes: passes, Valid: 5})
	}
	for reducer, test := range map[v1alpha1.Reducer]struct{ rate, low, high float64 }{
		v1alpha1.ReducerMean:     {0.66, 0.3621, 0.8691},
		v1alpha1.ReducerPassHatK: {0.4, 0.1682, 0.6873},
		v1alpha1.ReducerPassAtK:  {0.8, 0.4902, 0.9433},
	} {
		want := v1alpha1.Score{
			N: 10, K: 5, FailedTrials: 17, Reducer: reducer, Rate: &test.rate, NoiseBand: v1alpha1.Band{Low: test.low, High: test.high},
			PassHatK: []float64{0.66, 0.56, 0.49, 0.44, 0.4}, PassAtK: []float64{0.66, 0.76, 0.79, 0.8, 0.8},
		}
		if diff := cmp.Diff(want, sample.Score(5, reducer)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", reducer, diff)
		}
	}
}

func TestScoreWithMissingTrials(t *testing.T) {
	for name, test := range map[string]struct {
		sample stats.Sample
		want   v1alpha1.Score
	}{
		"no valid trial gives no rate": {sampleOf(stats.Count{}), v1alpha1.Score{NoiseBand: v1alpha1.Band{High: 1}}},
		"scenarios weigh the same, and pass^j needs j trials": {
			sampleOf(stats.Count{Passes: 2, Valid: 2}, stats.Count{Valid: 1}, stats.Count{}),
			v1alpha1.Score{N: 2, FailedTrials: 1, Rate: new(0.5), NoiseBand: v1alpha1.Band{Low: 0.0945, High: 0.9055}, PassHatK: []float64{0.5, 1}, PassAtK: []float64{0.5, 1}},
		},
	} {
		test.want.K, test.want.Reducer = 3, v1alpha1.ReducerMean
		if diff := cmp.Diff(test.want, test.sample.Score(3, v1alpha1.ReducerMean)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// The outcomes are those of microsoft/BC-Bench: 17 configurations, 101 tasks and 5 runs.
func TestScoreGivesThePublishedFiguresOfBCBench(t *testing.T) {
	const folder = "../../../shared/data/bc-bench/"
	figures, err := os.ReadFile(folder + "expected.json")
	if os.IsNotExist(err) {
		t.Skipf("the outcomes are not in %s", folder)
	}
	var expected map[string]struct {
		PublishedMean, PublishedPassHat5 float64
		PassHatK, PassAtK                []float64
	}
	if err := json.Unmarshal(figures, &expected); err != nil || len(expected) != 17 {
		t.Fatalf("read %d configurations, %v", len(expected), err)
	}
	samples := readSamples(t, folder+"trials.csv")
	for configuration, want := range expected {
		got := samples[configuration].Score(5, v1alpha1.ReducerMean)
		if diff := cmp.Diff([][]float64{want.PassHatK, want.PassAtK}, [][]float64{got.PassHatK, got.PassAtK}, cmpopts.EquateApprox(0, 0.000051)); diff != "" {
			t.Fatalf("%s (-want +got):\n%s", configuration, diff)
		}
		// They are published with three decimals, and a status rounds to four.
		if diff := cmp.Diff([]float64{want.PublishedMean, want.PublishedPassHat5}, []float64{*got.Rate, got.PassHatK[4]}, cmpopts.EquateApprox(0, 0.000501)); diff != "" {
			t.Errorf("%s (-published +got):\n%s", configuration, diff)
		}
	}
}

// readSamples reads rows of configuration, task, trial and 0 or 1.
func readSamples(t *testing.T, path string) map[string]stats.Sample {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	type task struct{ configuration, id string }
	counts := map[task]stats.Count{}
	for _, row := range rows[1:] {
		count := counts[task{row[0], row[1]}]
		if count.Valid++; row[3] == "1" {
			count.Passes++
		}
		counts[task{row[0], row[1]}] = count
	}
	samples := map[string]stats.Sample{}
	for key, count := range counts {
		if samples[key.configuration] == nil {
			samples[key.configuration] = stats.Sample{}
		}
		samples[key.configuration].Add(count)
	}
	return samples
}
