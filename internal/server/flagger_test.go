package server

import (
	"log/slog"
	"net/http"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func TestFlaggerHearsYesOnlyOnItsOwnRoute(t *testing.T) {
	address := serve(t.Context(), t, GateHandler(gatesFunc(func(_, gate, _ string) (v1alpha1.Verdict, error) {
		switch gate {
		case "missing":
			return "", ErrNoGate
		case "waiting":
			return "", nil
		default:
			return v1alpha1.Verdict(gate), nil
		}
	}), slog.New(slog.DiscardHandler)))

	for body, want := range map[string][3]int{
		`{"name": "Passed", "namespace": "shop", "phase": "Progressing", "checksum": "1"}`: {200, 200, 409},
		`{"name": "Passed", "namespace": "shop", "metadata": {"gate": "Failed"}}`:          {200, 409, 200},
		`{"name": "Inconclusive", "namespace": "shop", "metadata": null}`:                  {200, 409, 200},
		`{"name": "Pending", "namespace": "shop"}`:                                         {200, 409, 409},
		`{"name": "waiting", "namespace": "shop"}`:                                         {409, 409, 409},
		`{"name": "missing", "namespace": "shop"}`:                                         {404, 404, 404},
		`{"name": "Passed"}`: {400, 400, 400},
	} {
		var got [3]int
		for i, route := range []string{"started", "passed", "failed"} {
			got[i], _ = ask(t, http.MethodPost, address, FlaggerPath+route, body)
		}
		if got != want {
			t.Errorf("%s: started, passed and failed answer %v, not %v", body, got, want)
		}
	}
}
