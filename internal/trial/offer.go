package trial

import (
	"bytes"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/mock"
)

// Mocks gathers the first mock tool of each name, and stops once there are too many to list.
func Mocks(scenarios []dataset.Entry) (mocks []v1alpha1.Tool) {
	named := map[string]bool{}
	for _, entry := range scenarios {
		var env v1alpha1.Environment
		// The trials of a scenario that cannot be read report that.
		if !bytes.Contains(entry.Body, []byte(`"replies":`)) || json.Unmarshal(entry.Body, &env) != nil {
			continue
		}
		for _, tool := range env.Tools {
			if len(tool.Replies) == 0 || named[tool.Name] {
				continue
			}
			if named[tool.Name], mocks = true, append(mocks, tool); len(mocks) > mock.MaxOffered {
				return mocks
			}
		}
	}
	return mocks
}

// OfferAll is for an agent that lists its tools once: what it may call must not depend on which scenario comes first.
func (h *Host) OfferAll(mocks []v1alpha1.Tool) error {
	tools, err := mock.Compile(&v1alpha1.Environment{Tools: mocks})
	h.offer(tools)
	return err
}

// Offer lists a scenario's mocks at the fixed paths.
func (h *Host) Offer(scenario *Scenario) { h.offer(scenario.tools) }

func (h *Host) offer(tools *mock.Tools) {
	if tools != nil {
		h.mockServer().Offer(tools)
		h.WatchAll()
	}
}
