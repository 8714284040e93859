package taubench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type reply struct {
	Output string `json:"output"`
	Events []call `json:"events"`
	State  struct {
		Reward float64 `json:"reward"`
	} `json:"state"`
}

type call struct {
	Tool   string          `json:"tool"`
	Args   json.RawMessage `json:"args"`
	Result *string         `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// ServeHTTP answers a native request, on any path, with the record of its eval.scenario and eval.trial.
func (records Records) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Eval struct {
			Scenario string `json:"scenario"`
			Trial    int    `json:"trial"`
		} `json:"eval"`
	}
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	i := slices.IndexFunc(records, func(record Record) bool {
		return record.Trial == asked.Eval.Trial && record.ScenarioID() == asked.Eval.Scenario
	})
	if i < 0 {
		http.Error(w, fmt.Sprintf("trial %d of %q was not recorded", asked.Eval.Trial, asked.Eval.Scenario), http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(records[i].reply())
}

// reply pairs each call with the result that follows it, since the recording reuses call ids.
func (r *Record) reply() reply {
	answer := reply{Events: []call{}}
	answer.State.Reward = r.Reward
	answered := 0
	for _, m := range r.Messages {
		for _, made := range m.ToolCalls {
			answer.Events = append(answer.Events, call{Tool: made.Function.Name, Args: json.RawMessage(made.Function.Arguments)})
		}
		switch {
		case m.Role == "assistant" && m.Content != "":
			answer.Output = m.Content
		case m.Role == "tool" && answered < len(answer.Events):
			if strings.HasPrefix(m.Content, "Error") {
				answer.Events[answered].Error = m.Content
			} else {
				answer.Events[answered].Result = &m.Content
			}
			answered++
		}
	}
	return answer
}
