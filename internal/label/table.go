package label

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/sheet"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

var (
	personColumns = []string{"user", "expert"}
	// These are written for the reader, and set anew when a label is stored.
	recordColumns = []string{"time", "account"}
)

// Table lays labels out as a sheet that FromTable reads.
func Table(labels []Label) (columns []string, cells iter.Seq[[]string]) {
	all := map[string]trace.Outcome{}
	for _, l := range labels {
		maps.Copy(all, l.Criteria)
	}
	criteria := slices.Sorted(maps.Keys(all))
	return slices.Concat([]string{TraceColumn}, personColumns, criterionColumns(criteria), filledColumns, recordColumns), func(yield func([]string) bool) {
		for _, l := range labels {
			row := []string{tracePrefix + l.Trace, l.User, strconv.FormatBool(l.Expert)}
			for _, name := range criteria {
				row = append(row, strings.ToLower(string(l.Criteria[name])))
			}
			if !yield(append(row, string(l.Verdict), string(l.Cause), cell(l.Comment), l.Time.Format(time.RFC3339), l.Account)) {
				return
			}
		}
	}
}

// Written is a row that someone filled in.
type Written struct {
	Label
	Row int
	// NotExpert says that the row denies it, where an empty cell leaves it open.
	NotExpert bool
	// Problem is set if the row makes no label. Resolve finds what else is wrong.
	Problem string
}

// FromTable reads the rows that say something, and names the columns that it passed over.
func FromTable(table *sheet.Table) (written []Written, ignored []string, err error) {
	forReading := slices.Concat(shownColumns, queueColumns[:len(queueColumns)-1])
	known := slices.Concat(filledColumns, personColumns, forReading, recordColumns)
	criteria := map[int]string{}
	var problems strict.Problems
	for i, column := range table.Columns {
		lead, name, _ := strings.Cut(column, ":")
		meant, slip := strict.Closest(column, known)
		switch place := fmt.Sprintf("column %.60q", column); {
		case strings.EqualFold(strings.TrimSpace(lead)+":", criterionPrefix):
			criteria[i] = strings.TrimSpace(name)
		case column == "" || strings.EqualFold(meant, column):
		case slip && !slices.Contains(forReading, meant) && table.Column(meant) < 0:
			problems.Add(place, "is not known; did you mean %q?", meant)
		case holdsLabels(table.Rows, i):
			problems.Add(place, "is not known, and its labels would be lost; name it verdict, or %q with pass or fail in it, or remove it", criterionPrefix+" "+column)
		default:
			ignored = append(ignored, column)
		}
	}
	for _, row := range table.Rows {
		if w := fromRow(table, &row, criteria); w.Problem != "" || w.Verdict != "" || len(w.Criteria) > 0 || w.Cause != "" || w.Comment != "" {
			written = append(written, w)
		}
	}
	return written, ignored, problems.Err()
}

// holdsLabels takes 1 and 0 for labels only in a column that has nothing else, unlike a count or a row number.
func holdsLabels(rows []sheet.Row, column int) bool {
	var bits, others bool
	for _, row := range rows {
		switch value := strings.ToLower(row.Cell(column)); value {
		case "", notApplicable:
		case "0", "1":
			bits = true
		case "yes", "no", "y", "n", "true", "false":
			return true
		default:
			if outcome := parseOutcome(value); outcome == trace.Pass || outcome == trace.Fail || slices.Contains(Verdicts, ParseVerdict(value)) {
				return true
			}
			others = true
		}
	}
	return bits && !others
}

func fromRow(table *sheet.Table, row *sheet.Row, criteria map[int]string) Written {
	get := func(column string) string { return row.Cell(table.Column(column)) }
	w := Written{Row: row.Number, Problem: row.Problem, Label: Label{
		Trace: ParseTraceID(get(TraceColumn)), User: get("user"), Verdict: ParseVerdict(get("verdict")), Cause: ParseCause(get("cause")),
		Comment: get("comment"), Scenario: get("scenario"),
	}}
	switch expert := get("expert"); strings.ToLower(expert) {
	case "true", "yes":
		w.Expert = true
	case "false", "no":
		w.NotExpert = true
	case "":
	default:
		w.Problem = cmp.Or(w.Problem, fmt.Sprintf("expert: %.40q is not allowed; use yes or no", expert))
	}
	for column, name := range criteria {
		if value := row.Cell(column); value != "" && !strings.EqualFold(value, notApplicable) {
			w.Problem = cmp.Or(w.Problem, w.Set(asExported(name, get(questionsColumn)), parseOutcome(value)))
		}
	}
	return w
}

// asExported is the name that an assertion's place stood for when the sheet was written. A regrade may have moved it since.
func asExported(criterion, questions string) string {
	for line := range strings.Lines(questions) {
		if rest, found := strings.CutPrefix(line, strings.ToLower(criterion)+" ("); found {
			name, _, _ := strings.Cut(rest, ")")
			return name
		}
	}
	return criterion
}

// ParseTraceID takes an id as it is or as a sheet shows it.
func ParseTraceID(typed string) string {
	return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), tracePrefix)
}

// ParseVerdict evens out case and separators. Resolve refuses what is then no verdict.
func ParseVerdict(typed string) Verdict { return Verdict(joinWords(typed, "-")) }

// ParseCause does for a cause what ParseVerdict does.
func ParseCause(typed string) v1alpha1.FailureCause {
	return v1alpha1.FailureCause(joinWords(typed, "_"))
}

func joinWords(typed, separator string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(typed), func(r rune) bool { return r == '-' || r == '_' || unicode.IsSpace(r) }), separator)
}

func parseOutcome(typed string) trace.Outcome {
	switch strings.ToLower(typed) {
	case "pass", "passed":
		return trace.Pass
	case "fail", "failed":
		return trace.Fail
	default:
		return trace.Outcome(typed)
	}
}
