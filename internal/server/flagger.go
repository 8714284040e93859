package server

import (
	"cmp"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// FlaggerPath starts the routes of Flagger's webhooks.
const FlaggerPath = "/flagger/v1/"

// Standing is where the newest revision of a workload stands with its gate.
type Standing struct {
	// Started says that the gate has what it needs to judge it.
	Started bool             `json:"started"`
	Verdict v1alpha1.Verdict `json:"verdict"`
}

// flaggerHooks say when each route answers 200, which lets Flagger go on or, for the last, makes it roll back.
var flaggerHooks = map[string]func(Standing) bool{
	"started": func(s Standing) bool { return s.Started },
	"passed":  func(s Standing) bool { return s.Verdict == v1alpha1.VerdictPassed },
	"failed": func(s Standing) bool {
		return s.Verdict == v1alpha1.VerdictFailed || s.Verdict == v1alpha1.VerdictInconclusive
	},
}

// flaggerCall leaves out the checksum, which describes the Canary's status and not the live Deployment.
type flaggerCall struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Metadata  struct {
		Gate string `json:"gate"`
	} `json:"metadata"`
}

func answerFlagger(w http.ResponseWriter, r *http.Request, gates Gates, approves func(Standing) bool) error {
	var call flaggerCall
	if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 16<<10), &call); err != nil || call.Name == "" || call.Namespace == "" {
		refuse(w, http.StatusBadRequest, "the body needs a Canary's name and namespace")
		return nil
	}
	standing, err := gates.Standing(r.Context(), call.Namespace, cmp.Or(call.Metadata.Gate, call.Name), call.Name)
	if err != nil {
		return err
	}
	// Flagger takes 200 to 202 for a yes, and retries a 5xx.
	status := http.StatusConflict
	if approves(standing) {
		status = http.StatusOK
	}
	respond(w, status, standing)
	return nil
}
