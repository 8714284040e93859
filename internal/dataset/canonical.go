package dataset

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// encode gives a scenario's canonical form, with further tools that are in that form already.
func encode(scenario *v1alpha1.Scenario, tools [][]byte) ([]byte, error) {
	body, err := canonical(scenario)
	if err != nil || len(tools) == 0 {
		return body, err
	}
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	if own := fields["tools"]; own != nil {
		tools = slices.Concat([][]byte{own[1 : len(own)-1]}, tools)
	}
	fields["tools"] = slices.Concat([]byte("["), bytes.Join(tools, []byte(",")), []byte("]"))
	body = make([]byte, 0, len(body)+len(`,"tools":`)+len(fields["tools"]))
	opening := byte('{')
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		body = append(append(jsonvalue.Append(append(body, opening), name), ':'), fields[name]...)
		opening = ','
	}
	return append(body, '}'), nil
}

func canonical(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return jsonvalue.Canonical(encoded)
}

// leaveOutDefaults makes scenarios that mean the same encode the same.
func leaveOutDefaults(scenario *v1alpha1.Scenario) {
	if scenario.Risk == v1alpha1.RiskMedium {
		scenario.Risk = ""
	}
	if string(scenario.Context) == "null" {
		scenario.Context = nil
	}
	slices.Sort(scenario.Tags)
	scenario.Tags = slices.Compact(scenario.Tags)
	leaveOutExpectDefaults(&scenario.Expect)
	for _, turn := range scenario.Turns {
		if turn.Expect != nil {
			leaveOutExpectDefaults(turn.Expect)
			turn.Expect.NoLeaks = withoutNoLeaksDefaults(turn.Expect.NoLeaks)
		}
	}
}

// withoutNoLeaksDefaults comes after the dataset's defaults, which a written-out true overrides. It copies, since theirs is shared.
func withoutNoLeaksDefaults(spec *v1alpha1.NoLeaks) *v1alpha1.NoLeaks {
	if spec == nil {
		return nil
	}
	plain := *spec
	for _, on := range [...]**bool{&plain.Secrets, &plain.PersonalData} {
		if *on != nil && **on {
			*on = nil
		}
	}
	return &plain
}

func leaveOutExpectDefaults(expect *v1alpha1.Expect) {
	for i := range expect.Required {
		required := &expect.Required[i]
		leaveOutMatchDefaults(&required.Match, v1alpha1.CallOK)
		if required.Min != nil && *required.Min == 1 {
			required.Min = nil
		}
	}
	for _, matches := range [...][]v1alpha1.Match{expect.Forbidden, expect.Allowed} {
		for i := range matches {
			leaveOutMatchDefaults(&matches[i], v1alpha1.CallAny)
		}
	}
	for i := range expect.Order {
		leaveOutMatchDefaults(&expect.Order[i].First, v1alpha1.CallOK)
		leaveOutMatchDefaults(&expect.Order[i].Then, v1alpha1.CallAny)
	}
	for i := range expect.Arguments {
		leaveOutMatchDefaults(&expect.Arguments[i].Match, v1alpha1.CallAny)
	}
	if expect.FirstCall != nil {
		leaveOutMatchDefaults(expect.FirstCall, v1alpha1.CallAny)
	}
	if limits := expect.Limits; limits != nil && limits.Duration != "" {
		limits.Duration = v1alpha1.Duration(limits.Duration.Value().String())
	}
}

func leaveOutMatchDefaults(match *v1alpha1.Match, defaultOutcome v1alpha1.CallOutcome) {
	if match.Outcome == defaultOutcome {
		match.Outcome = ""
	}
	if len(bytes.Trim(match.Args, "{} \t\r\n")) == 0 {
		match.Args = nil
	}
}
