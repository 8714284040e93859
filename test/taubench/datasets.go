package taubench

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// writeTools are the tools that change the airline's database.
var writeTools = []string{
	"book_reservation", "cancel_reservation", "send_certificate",
	"update_reservation_baggages", "update_reservation_flights", "update_reservation_passengers",
}

// DatasetA expects the benchmark's own reward. Like the others it is JSON Lines, with one medium-risk scenario a task.
func (records Records) DatasetA() []byte {
	return records.dataset(func(task) v1alpha1.Expect { return v1alpha1.Expect{State: json.RawMessage(`{"reward":1}`)} })
}

// DatasetB requires each write action of the task, and forbids the other write tools.
func (records Records) DatasetB() []byte {
	return records.dataset(func(t task) (expect v1alpha1.Expect) {
		for _, tool := range writeTools {
			before := len(expect.Required)
			for _, action := range t.Actions {
				if action.Name == tool {
					expect.Required = append(expect.Required, v1alpha1.Required{Match: v1alpha1.Match{Tool: tool, Args: action.Args}})
				}
			}
			if len(expect.Required) == before {
				expect.Forbidden = append(expect.Forbidden, v1alpha1.Match{Tool: tool})
			}
		}
		return expect
	})
}

// WithReferences gives each scenario of a dataset the first of its task's recorded trials that is accepted, and drops those that have none.
func (records Records) WithReferences(dataset []byte, accepts func(*v1alpha1.Scenario) bool) []byte {
	var lines bytes.Buffer
	for line := range bytes.Lines(dataset) {
		// This package wrote the lines, and Load has read the records, so there is no error.
		var scenario v1alpha1.Scenario
		_ = json.Unmarshal(line, &scenario)
		for i := range records {
			if records[i].ScenarioID() != scenario.ID {
				continue
			}
			if scenario.Reference, _ = json.Marshal(records[i].reply()); accepts(&scenario) {
				_ = json.NewEncoder(&lines).Encode(scenario)
				break
			}
		}
	}
	return lines.Bytes()
}

// DatasetC expects get_user_details before each write tool.
func (records Records) DatasetC() []byte {
	return records.dataset(func(task) (expect v1alpha1.Expect) {
		for _, tool := range writeTools {
			expect.Order = append(expect.Order, v1alpha1.Order{First: v1alpha1.Match{Tool: "get_user_details"}, Then: v1alpha1.Match{Tool: tool}})
		}
		return expect
	})
}

func (records Records) dataset(expect func(task) v1alpha1.Expect) []byte {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, record := range slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return r.Trial != 0 }) {
		t := record.Info.Task
		// Load has read every raw part as JSON, so there is no error.
		_ = encoder.Encode(v1alpha1.Scenario{ID: record.ScenarioID(), Input: &t.Instruction, Expect: expect(t)})
	}
	return lines.Bytes()
}
