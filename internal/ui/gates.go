package ui

import (
	"fmt"
	"net/http"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// gateView leaves out the spec, which may hold the addresses of webhooks.
type gateView struct {
	Name string `json:"name"`
	// Verdict is Pending while the status is about an earlier spec.
	Verdict v1alpha1.Verdict           `json:"verdict"`
	Reason  v1alpha1.Reason            `json:"reason"`
	Message string                     `json:"message"`
	Status  v1alpha1.ReleaseGateStatus `json:"status"`
	// Scores has one for each record of the history, with no rate where the record has none.
	Scores   []v1alpha1.Score            `json:"scores"`
	Workload *v1alpha1.WorkloadReference `json:"workload,omitzero"`
	// Evidence is the status of the run that the verdict rests on, while its EvalRun exists.
	Evidence *v1alpha1.EvalRunStatus `json:"evidence,omitzero"`
}

func viewOfGate(gate *v1alpha1.ReleaseGate) gateView {
	state := gate.Status.State()
	view := gateView{Name: gate.Name, Verdict: gate.Status.Verdict, Reason: state.Reason, Message: state.Message, Status: gate.Status, Workload: gate.Spec.Workload}
	if gate.Status.ObservedGeneration != gate.Generation || view.Verdict == "" {
		view.Verdict, view.Reason, view.Message = v1alpha1.VerdictPending, "", "The operator has not yet seen the gate as it is now."
	}
	for _, record := range gate.Status.History {
		view.Scores = append(view.Scores, scoreIn(record.Score))
	}
	return view
}

// scoreIn reads what verdict.Describe wrote. A record outlives its run, so the words may be all that is left.
func scoreIn(words string) v1alpha1.Score {
	score := v1alpha1.Score{Rate: new(0.0)}
	if _, err := fmt.Sscanf(words, "rate %f, 95%% band %f to %f (n=%d, k=%d,", score.Rate, &score.NoiseBand.Low, &score.NoiseBand.High, &score.N, &score.K); err != nil {
		return v1alpha1.Score{}
	}
	return score
}

var errNoGates = refused("a local store has no gates; start evalatch ui with --cluster or -n NAMESPACE")

func (s *server) gates(r *http.Request) (views []gateView, err error) {
	if s.Cluster == nil {
		return nil, errNoGates
	}
	gates, err := s.Cluster.Gates(r.Context())
	for i := range gates {
		views = append(views, viewOfGate(&gates[i]))
	}
	return views, err
}

func (s *server) gate(r *http.Request) (gateView, error) {
	if s.Cluster == nil {
		return gateView{}, errNoGates
	}
	gate, err := s.Cluster.Gate(r.Context(), r.PathValue("gate"))
	if err != nil {
		return gateView{}, err
	}
	view := viewOfGate(gate)
	if run := s.evalRun(r.Context(), gate.Status.Run); run != nil {
		view.Evidence = &run.Status
	}
	return view, nil
}
