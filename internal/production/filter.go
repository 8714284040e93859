package production

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// Facet is something that traces are found by.
type Facet struct {
	Name, Help string
	// Choices, unless nil, are its only values.
	Choices []string
	// Of gives a trace's values.
	Of func(*Summary) []string
}

func one(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}

// Facets lists them.
var Facets = []Facet{
	{"thread", "of this conversation", nil, func(s *Summary) []string { return one(s.Thread) }},
	{"cluster", "in this cluster", nil, func(s *Summary) []string { return one(s.Cluster) }},
	{"failed", "that this evaluator failed", nil, func(s *Summary) []string { return s.FailedBy }},
	{"feedback", "with this feedback from the user", []string{spans.FeedbackUp, spans.FeedbackDown}, func(s *Summary) []string { return one(s.Feedback) }},
	{"outcome", "whose worst evaluation is this", []string{string(trace.Pass), string(trace.Fail), string(trace.TestError), string(trace.NotRun)},
		func(s *Summary) []string { return one(string(s.Outcome)) }},
	{"tool", "with a call of this tool", nil, func(s *Summary) []string { return s.Tools }},
	{"feature", "of this feature", nil, func(s *Summary) []string { return one(s.Feature) }},
	{"version", "of this version of the agent", nil, func(s *Summary) []string { return one(s.Version) }},
	{"origin", "that came this way", []string{string(FromOTLP), string(FromImport), string(FromSimulation)}, func(s *Summary) []string { return one(string(s.Origin)) }},
	{"service", "of this service", nil, func(s *Summary) []string { return one(s.Service) }},
}

// Tags are a trace's facets, each as NAME=VALUE on one line.
func (s *Summary) Tags() (tags []string) {
	for _, facet := range Facets {
		for _, value := range facet.Of(s) {
			tags = append(tags, facet.Name+"="+value)
		}
	}
	return tags
}

// Filter selects the traces that fit all of it. The zero value selects all.
type Filter struct {
	// Facets holds a value by a facet's name.
	Facets map[string]string `json:"facets,omitempty"`
	// Since is inclusive and Until is not.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// ScoreBelow leaves out the traces that have no score.
	ScoreBelow *float64 `json:"scoreBelow,omitzero"`
}

// Validate refuses what would silently select nothing or everything.
func (f *Filter) Validate() (problems strict.Problems) {
	for _, name := range slices.Sorted(maps.Keys(f.Facets)) {
		switch i, value := slices.IndexFunc(Facets, func(facet Facet) bool { return facet.Name == name }), f.Facets[name]; {
		case i < 0:
			problems.Add(name, "is nothing that traces are found by; %s", strict.Advise(name, Parameters()))
		case value == "":
			problems.Add(name, "is empty; fill it in or leave it out")
		case Facets[i].Choices != nil:
			strict.OneOf(&problems, name, value, Facets[i].Choices...)
		}
	}
	if f.ScoreBelow != nil && !(*f.ScoreBelow > 0 && *f.ScoreBelow <= 1) {
		problems.Add("score-below", "must be above 0 and at most 1")
	}
	return problems
}

// Tags are those that a trace must have.
func (f *Filter) Tags() (tags []string) {
	for _, facet := range Facets {
		if value, given := f.Facets[facet.Name]; given {
			tags = append(tags, facet.Name+"="+value)
		}
	}
	return tags
}

// Parameters are the names of a filter's parts, as flags and in a query.
func Parameters() []string {
	names := []string{"since", "until", "score-below"}
	for _, facet := range Facets {
		names = append(names, facet.Name)
	}
	return names
}

// Query is what ParseFilter reads.
func (f *Filter) Query() url.Values {
	query := url.Values{}
	for name, value := range f.Facets {
		query.Set(name, value)
	}
	for name, moment := range map[string]time.Time{"since": f.Since, "until": f.Until} {
		if !moment.IsZero() {
			query.Set(name, moment.Format(time.RFC3339Nano))
		}
	}
	if f.ScoreBelow != nil {
		query.Set("score-below", strconv.FormatFloat(*f.ScoreBelow, 'g', -1, 64))
	}
	return query
}

// ParseFilter reads the Parameters of a query. A time may also be a date, or a length of time before now.
func ParseFilter(query url.Values, now time.Time) (filter Filter, problems strict.Problems) {
	filter.Facets = map[string]string{}
	for _, name := range Parameters() {
		if len(query[name]) > 1 {
			problems.Add(name, "is given twice; give one value")
		}
		switch value := query.Get(name); {
		case !query.Has(name):
		case name == "since":
			filter.Since = parseMoment(&problems, name, value, now)
		case name == "until":
			filter.Until = parseMoment(&problems, name, value, now)
		case name == "score-below":
			score, _ := strconv.ParseFloat(value, 64) // Validate refuses the 0 that an error gives
			filter.ScoreBelow = &score
		default:
			filter.Facets[name] = value
		}
	}
	return filter, append(problems, filter.Validate()...)
}

func parseMoment(problems *strict.Problems, place, text string, now time.Time) time.Time {
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return now.Add(-ago)
	}
	for _, layout := range [...]string{time.RFC3339, time.DateOnly} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment
		}
	}
	problems.Add(place, "%.60q is not a time; write one such as 24h, 2027-01-02 or 2027-01-02T15:04:05Z", text)
	return time.Time{}
}
