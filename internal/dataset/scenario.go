package dataset

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
)

const (
	// MaxScenarioBytes is the largest that one scenario may be, as JSON.
	MaxScenarioBytes = 1 << 20
	maxLabelBytes    = 200
)

// readScenario validates a scenario and puts it in canonical form. Despite problems, the entry has its id if that can be read.
func readScenario(source written, validator Validator) (Entry, strict.Problems) {
	var scenario v1alpha1.Scenario
	problems := decode(source, &scenario)
	if len(problems) > 0 {
		var entry Entry
		_ = json.Unmarshal(source.json, &struct {
			ID *string `json:"id"`
		}{&entry.ID})
		return entry, problems
	}

	if problems = slices.Concat(validateLabels(&scenario), validateGrain(&scenario), validator.Validate(&scenario)); len(problems) > 0 {
		return Entry{ID: scenario.ID}, problems
	}
	leaveOutDefaults(&scenario)
	body, err := json.Marshal(&scenario)
	if err == nil {
		body, err = jsonvalue.Canonical(body)
	}
	if err != nil {
		problems.Add("", "%v", err)
	}
	return Entry{
		ID: scenario.ID, Risk: cmp.Or(scenario.Risk, v1alpha1.RiskMedium), Tier: scenario.Tier, Tags: scenario.Tags,
		Explores: scenario.Simulate != nil, Body: body,
	}, problems
}

func decode(source written, scenario *v1alpha1.Scenario) (problems strict.Problems) {
	switch {
	case len(source.json) > MaxScenarioBytes:
		problems.Add("", "is %d bytes, and the limit is %d; shorten it", len(source.json), MaxScenarioBytes)
	case jsontext.Value(source.json).Kind() != '{':
		problems.Add("", "is not a scenario; write a mapping with id, input and expect")
	default:
		damage := conversionDamage{converted: source.converted}
		_ = json.Unmarshal(source.json, &damage) // Decode reports bad syntax
		problems = slices.Concat(damage.problems, strict.Decode(source.json, scenario, "expect"))
	}
	return problems
}

// conversionDamage finds what the way from YAML to JSON may have changed, wherever in a scenario it stands.
type conversionDamage struct {
	converted bool
	problems  strict.Problems
}

func (c *conversionDamage) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	for {
		parent, read := dec.StackIndex(dec.StackDepth())
		switch kind := dec.PeekKind(); kind {
		case '"', '0':
			raw, err := dec.ReadValue()
			if err != nil {
				return err
			}
			c.inspect(dec, raw, parent == '{' && read%2 == 0)
		default:
			if _, err := dec.ReadToken(); err != nil || dec.StackDepth() == 0 {
				return err
			}
		}
	}
}

func (c *conversionDamage) inspect(dec *jsontext.Decoder, raw jsontext.Value, isKey bool) {
	if isKey && (string(raw) == `"true"` || string(raw) == `"false"`) {
		c.problems.Add(strict.Path(dec.StackPointer()),
			"YAML reads a bare y, n, yes, no, on or off as true or false; put the key in quotes")
	}
	switch {
	case !c.converted:
	case raw.Kind() == '0' && beyond64Bits(string(raw)):
		c.problems.Add(strict.Path(dec.StackPointer()),
			"a number beyond 64 bits loses digits in YAML and in the API server; put the scenario in a JSON Lines file")
	case isKey && bytes.ContainsRune(raw, ':') && dec.PeekKind() == 'n':
		// As an argument of a forbidden call, {order:1042} would match nothing.
		c.problems.Add(strict.Path(dec.StackPointer()),
			"reads as one key with no value; put an ordinary space after the colon, or, if that is meant, the scenario in a JSON Lines file")
	}
}

func beyond64Bits(number string) bool {
	if _, err := strconv.ParseInt(number, 10, 64); err == nil {
		return false
	}
	value, _ := strconv.ParseFloat(number, 64)
	return math.Abs(value) >= 1<<63
}

func validateLabels(scenario *v1alpha1.Scenario) (problems strict.Problems) {
	if scenario.ID == "" {
		problems.Add("id", "is required; give the scenario a name such as refund-needs-approval")
	} else {
		validateLabel(&problems, "id", scenario.ID)
	}
	for i, tag := range scenario.Tags {
		validateLabel(&problems, "tags["+strconv.Itoa(i)+"]", tag)
	}
	if scenario.Risk != "" {
		strict.OneOf(&problems, "risk", scenario.Risk, v1alpha1.Risks...)
	}
	if scenario.Tier != "" {
		strict.OneOf(&problems, "tier", scenario.Tier, v1alpha1.Tiers...)
	}
	if scenario.Provenance != "" {
		strict.OneOf(&problems, "provenance", scenario.Provenance, v1alpha1.Provenances...)
	}
	return problems
}

func validateLabel(problems *strict.Problems, place, label string) {
	if label == "" || len(label) > maxLabelBytes || label != strings.TrimSpace(label) || strings.ContainsFunc(label, unicode.IsControl) {
		problems.Add(place, "must be one line of 1 to %d bytes with no white space around it", maxLabelBytes)
	}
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

	expect := &scenario.Expect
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
