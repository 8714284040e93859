package dataset_test

import (
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/strict"
)

type brokenValidator struct{}

func (brokenValidator) Validate(*v1alpha1.Scenario) strict.Problems { panic("out of range") }

func TestAPanicRefusesTheDatasetAndEndsNoProcess(t *testing.T) {
	content, err := dataset.FromDocuments("cases", []strict.Document{{JSON: []byte(`{"id":"a","input":"hi"}`)}}, brokenValidator{})
	if content != nil || err == nil || !strings.Contains(err.Error(), "a bug to report: out of range") {
		t.Errorf("got %v, %v", content, err)
	}
}
