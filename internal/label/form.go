package label

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/rubric"
	"github.com/evalatch/evalatch/internal/trace"
)

const (
	// TraceColumn is the one that every sheet of labels has.
	TraceColumn = "trace"
	// tracePrefix keeps a spreadsheet from reading an id such as 123e45 as a number.
	tracePrefix     = "trace-"
	criterionPrefix = "criterion:"
	questionsColumn = "questions"
	notApplicable   = "n/a"

	// Excel holds 32,767 characters in a cell.
	maxCellBytes = 30_000
	// minPartBytes holds even if the cell must then be cut short.
	minPartBytes = 40
)

var (
	shownColumns = []string{TraceColumn, "scenario", "input", "output", "calls", "state", questionsColumn}
	// queueColumns are in the sheet of a review queue. The last is read back, so that the sheet says whose labels it holds.
	queueColumns  = []string{"user feedback", "incomplete", "expert"}
	filledColumns = []string{"verdict", "cause", "comment"}
)

// FormRow is a trace as a person sees it to label it. It shows nothing of how it was graded, which would sway them.
type FormRow struct {
	trace, scenario string
	// shown fills shownColumns.
	shown []string
	// queued fills queueColumns, in all of a sheet's rows or in none.
	queued   []string
	criteria []string
	judged   bool
}

// Trace is the id of the row's trace.
func (r *FormRow) Trace() string { return r.trace }

// ForQueue adds what a queue's reviewers need to know of a production trace, and which group they are.
func (r *FormRow) ForQueue(experts bool, feedback, incomplete string) {
	r.queued = []string{feedback, cell(incomplete), map[bool]string{true: "yes", false: "no"}[experts]}
}

// NewFormRow takes a subject with its scenario.
func NewFormRow(subject *Subject) (FormRow, error) {
	var scenario v1alpha1.Scenario
	var reply trace.Reply
	if err := cmp.Or(json.Unmarshal(subject.Scenario, &scenario), json.Unmarshal(subject.Native, &reply, jsontext.AllowInvalidUTF8(true))); err != nil {
		return FormRow{}, fmt.Errorf("stored trace %s is damaged: %w", subject.Trace, err)
	}
	row := FormRow{trace: subject.Trace, scenario: scenario.ID}
	var questions []string
	for _, r := range rubric.Of(&scenario.Expect) {
		// Assertions go by their place, since each scenario has its own and a column for each would be too many.
		column, heading := r.Name, r.Name
		if strings.HasPrefix(r.Check, "assertions") {
			column, heading = r.Check, fmt.Sprintf("%s (%s)", r.Check, r.Name)
		}
		row.criteria, questions = append(row.criteria, column), append(questions, v1alpha1.Printable(heading+": "+question(&r)))
	}
	input, output := conversation(&scenario, &reply)
	for _, text := range []string{tracePrefix + subject.Trace, scenario.ID, input, output, calls(reply.Events), plain(reply.State), strings.Join(questions, "\n")} {
		row.shown = append(row.shown, cell(text))
	}
	row.judged = len(subject.Judgments()) > 0
	return row, nil
}

func question(r *rubric.Rubric) string {
	var parts []string
	add := func(lead, text string) {
		if text != "" {
			parts = append(parts, lead+text)
		}
	}
	add("Expected answer: ", r.Answer)
	add("Pass if: ", r.PassIf)
	add("Fail if: ", strings.Join(r.FailIf, " Or: "))
	for _, dimension := range r.Dimensions {
		add("Weigh ", strings.TrimSuffix(dimension.Name+": "+dimension.Description, ": "))
	}
	if r.Expert {
		parts = append(parts, "(for a domain expert)")
	}
	return strings.Join(parts, " ")
}

// conversation numbers the turns of a thread, so that each reply can be matched to its input.
func conversation(scenario *v1alpha1.Scenario, reply *trace.Reply) (input, output string) {
	var inputs, outputs []string
	if len(scenario.Context) > 0 {
		inputs = append(inputs, "context: "+string(scenario.Context))
	}
	if scenario.Step != nil {
		for _, message := range scenario.Step.Messages {
			encoded, _ := json.Marshal(message) // it was decoded from JSON
			inputs = append(inputs, "earlier: "+string(encoded))
		}
	}
	for i, turn := range reply.Turns {
		inputs, outputs = append(inputs, fmt.Sprintf("%d. %s", i+1, turn.Input)), append(outputs, fmt.Sprintf("%d. %s", i+1, plain(turn.Output)))
	}
	if len(reply.Turns) == 0 {
		if outputs = []string{plain(reply.Output)}; scenario.Input != nil {
			inputs = append(inputs, *scenario.Input)
		}
	}
	return sharedCell(inputs), sharedCell(outputs)
}

// sharedCell cuts the longest parts, so that a long past does not push the last message out.
func sharedCell(parts []string) string {
	limit := fairShare(parts, maxCellBytes+len("\n")-len(parts))
	for i := range parts {
		parts[i] = v1alpha1.Truncate(parts[i], limit)
	}
	return strings.Join(parts, "\n")
}

func calls(events []trace.ReplyEvent) string {
	if events == nil {
		return "(not captured)"
	}
	// Each call has two parts that may be cut: its arguments, and its result or error.
	leads, joints, parts := make([]string, len(events)), make([]string, len(events)), make([]string, 0, 2*len(events))
	room := maxCellBytes
	for i, event := range events {
		kind, name, _ := event.One() // the trace was read before it was stored
		if kind != trace.Tool {
			name = string(kind) + " " + name
		}
		if leads[i] = v1alpha1.Printable(name); kind == trace.Tool || len(event.Args) > 0 {
			leads[i], joints[i] = leads[i]+"(", ")"
		}
		answer := plain(event.Result)
		if failure := plain(event.Error); failure != "" && failure != "false" {
			joints[i], answer = joints[i]+" failed: ", failure
		} else if answer != "" {
			joints[i] += " → "
		}
		parts = append(parts, v1alpha1.Printable(string(event.Args)), v1alpha1.Printable(answer))
		room -= len(leads[i]) + len(joints[i]) + len("\n")
	}
	lines, limit := make([]string, len(events)), fairShare(parts, room)
	for i := range lines {
		lines[i] = leads[i] + v1alpha1.Truncate(parts[2*i], limit) + joints[i] + v1alpha1.Truncate(parts[2*i+1], limit)
	}
	return strings.Join(lines, "\n")
}

// fairShare is the length to cut the longest parts to so that all fit. What a short one leaves goes to the others.
func fairShare(parts []string, room int) int {
	for i, part := range slices.SortedFunc(slices.Values(parts), func(a, b string) int { return len(a) - len(b) }) {
		if share := room / (len(parts) - i); len(part) > share {
			return max(share, minPartBytes)
		}
		room -= len(part)
	}
	return maxCellBytes
}

// plain is a text without its quotes, and any other value as JSON.
func plain(value jsontext.Value) string {
	switch value.Kind() {
	case 'n':
		return ""
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // invalid UTF-8 is replaced
		return string(text)
	default:
		return string(value)
	}
}

// cell keeps line breaks, and no other control character.
func cell(text string) string {
	lines := strings.Split(v1alpha1.Truncate(text, maxCellBytes), "\n")
	for i, line := range lines {
		lines[i] = v1alpha1.Printable(line)
	}
	return strings.Join(lines, "\n")
}

func criterionColumns(names []string) (columns []string) {
	for _, name := range names {
		columns = append(columns, criterionPrefix+" "+name)
	}
	return columns
}

// Form lays rows out as a sheet to fill in.
func Form(rows []FormRow) (columns []string, cells iter.Seq[[]string]) {
	all := map[string]bool{}
	for _, row := range rows {
		for _, name := range row.criteria {
			all[name] = true
		}
	}
	criteria := slices.Sorted(maps.Keys(all))
	if columns = shownColumns; len(rows) > 0 && rows[0].queued != nil {
		columns = slices.Concat(columns, queueColumns)
	}
	return slices.Concat(columns, criterionColumns(criteria), filledColumns), func(yield func([]string) bool) {
		for _, row := range rows {
			blanks := make([]string, len(criteria)+len(filledColumns))
			for i, name := range criteria {
				if !slices.Contains(row.criteria, name) {
					blanks[i] = notApplicable
				}
			}
			if !yield(slices.Concat(row.shown, row.queued, blanks)) {
				return
			}
		}
	}
}
