package server

import (
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// ArgoPath is the route that the ClusterAnalysisTemplate polls.
const ArgoPath = "/argo/v1/verdict"

// ArgoQuestion is the template's arguments. They come in a body because Argo escapes them for JSON and not for URLs.
type ArgoQuestion struct {
	Namespace string `json:"namespace"`
	Gate      string `json:"gate"`
	Hash      string `json:"hash"`
}

// ArgoAnswer repeats the hash, so that the template can check whom the verdict is about.
type ArgoAnswer struct {
	Verdict v1alpha1.Verdict `json:"verdict"`
	Hash    string           `json:"hash"`
}

func answerArgo(w http.ResponseWriter, r *http.Request, gates Gates) error {
	var question ArgoQuestion
	err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 4096), &question)
	if err != nil || question.Namespace == "" || question.Gate == "" || question.Hash == "" {
		refuse(w, http.StatusBadRequest, "the body needs namespace, gate and hash")
		return nil
	}
	verdict, err := gates.Verdict(r.Context(), question.Namespace, question.Gate, question.Hash)
	if err == nil {
		respond(w, http.StatusOK, ArgoAnswer{Verdict: verdict, Hash: question.Hash})
	}
	return err
}
