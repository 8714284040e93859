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
	"github.com/evalatch/evalatch/internal/strict"
)

const (
	// MaxScenarioBytes is the largest that one scenario may be, as JSON.
	MaxScenarioBytes = 1 << 20
	maxLabelBytes    = 200
)

// readScenario validates a scenario and puts it in canonical form. Despite problems, the entry has its id if that can be read.
func readScenario(source written, shared *shared, validator Validator) (Entry, strict.Problems) {
	var scenario v1alpha1.Scenario
	problems := decode(source, &scenario, "is not a scenario; write a mapping with id, input and expect")
	if len(problems) > 0 {
		var entry Entry
		_ = json.Unmarshal(source.json, &struct {
			ID *string `json:"id"`
		}{&entry.ID})
		return entry, problems
	}

	problems = slices.Concat(validateLabels(&scenario), validateGrain(&scenario), validateTools(scenario.Tools), shared.inheritClasses(scenario.Tools),
		validateExamples(&scenario), shared.resolveRubrics(&scenario.Expect))
	if problems = append(problems, complete(&scenario, shared, validator)...); len(problems) == 0 {
		problems = append(validateCauses(&scenario), requireReference(&scenario)...)
	}
	if len(problems) > 0 {
		return Entry{ID: scenario.ID}, problems
	}
	body, err := encode(&scenario, inherited(shared, scenario.Tools, shared.canonicalTools))
	if err != nil {
		problems.Add("", "%v", err)
	}
	return Entry{
		ID: scenario.ID, Risk: cmp.Or(scenario.Risk, v1alpha1.RiskMedium), Tier: scenario.Tier, Tags: scenario.Tags,
		Explores: scenario.Simulate != nil, Unasked: !scenario.Asks() || len(scenario.Todo) > 0, Judged: scenario.Expect.HasRubrics(), Body: body,
	}, problems
}

// complete validates a scenario's checks and environment, and adds the dataset's defaults.
func complete(scenario *v1alpha1.Scenario, shared *shared, validator Validator) strict.Problems {
	// The shared parts are known to be valid, so the validator sees only what the scenario's own depend on.
	own := scenario
	if shared.size > 0 {
		own = new(*scenario)
	}
	if own.InitialState != nil && len(shared.tools) > 0 {
		own.Tools = slices.Concat(own.Tools, inherited(shared, own.Tools, shared.tools))
	}
	if shared.Expect != nil && own.Expect.Allowed == nil {
		own.Expect.Allowed = []v1alpha1.Match{} // it needs no check of its own
	}
	if problems := validator.Validate(own); len(problems) > 0 {
		return problems
	}
	shared.fill(scenario)
	leaveOutDefaults(scenario)
	var m merger
	if shared.Expect != nil {
		bothListLeaks := scenario.Expect.NoLeaks != nil && shared.Expect.NoLeaks != nil
		m.expect(&scenario.Expect, shared.Expect)
		// Two checks that are valid by themselves may not be so together, or in a thread.
		if own.Expect = scenario.Expect; len(m.problems) == 0 && (bothListLeaks || scenario.Input == nil) {
			m.problems = validator.Validate(own)
		}
	}
	scenario.Expect.NoLeaks = withoutNoLeaksDefaults(scenario.Expect.NoLeaks)
	return m.problems
}

// decode gives the advice for anything but a mapping.
func decode[T any](source written, into *T, advice string) (problems strict.Problems) {
	switch {
	case len(source.json) > MaxScenarioBytes:
		problems.Add("", "is %d bytes, and the limit is %d; shorten it", len(source.json), MaxScenarioBytes)
	case jsontext.Value(source.json).Kind() != '{':
		problems.Add("", "%s", advice)
	default:
		damage := conversionDamage{converted: source.converted}
		if source.converted || bytes.Contains(source.json, []byte(`"true"`)) || bytes.Contains(source.json, []byte(`"false"`)) {
			_ = json.Unmarshal(source.json, &damage) // Decode reports bad syntax
		}
		problems = slices.Concat(damage.problems, strict.Decode(source.json, into, "expect", "turns"))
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
	if slices.ContainsFunc(scenario.Todo, func(item string) bool { return strings.TrimSpace(item) == "" }) {
		problems.Add("todo", "has an empty item; say what is left to write, or remove it")
	}
	if scenario.Source != nil {
		validateLabel(&problems, "source.trace", scenario.Source.Trace)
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
