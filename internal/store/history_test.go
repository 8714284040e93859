package store

import (
	"testing"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/proof"
)

func TestAHistoryAddsUpAndLastsAsLongAsItsDataset(t *testing.T) {
	s := newStore(t)
	end := func(uid string, history proof.History, changes ...func(*engine.Run)) {
		must(t, start(t, s, uid, changes...).commit(engine.Change{Result: &v1alpha1.EvalRunStatus{Verdict: v1alpha1.VerdictFailed}, History: history}))
	}
	stored := func() proof.History {
		history, err := s.History(t.Context(), "shop", "support")
		must(t, err)
		return history
	}
	none := proof.History{Executed: proof.Keys{}, Passed: proof.Keys{}}
	equal(t, "before any run", none, stored())

	end("first", proof.History{Executed: proof.Keys{2, 1 << 63}})
	end("second", proof.History{Executed: proof.Keys{1, 2}, Passed: proof.Keys{2}})
	end("elsewhere", proof.History{Executed: proof.Keys{7}, Passed: proof.Keys{7}}, inNamespace("other"))
	want := proof.History{Executed: proof.Keys{1, 2, 1 << 63}, Passed: proof.Keys{2}}
	equal(t, "after two runs", want, stored())

	sweepAfter(t, s, time.Hour, Census{Datasets: map[string]bool{"shop/support": true}})
	equal(t, "without its runs", want, stored())
	sweepAfter(t, s, time.Hour, Census{})
	equal(t, "without its dataset", none, stored())
}
