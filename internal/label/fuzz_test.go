package label

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/sheet"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/seeded"
)

var importing = seeded.Property{
	Examples: []string{
		"trace,user,expert,criterion: tone,verdict,cause,comment\ntrace-00ab,ann,yes,pass,Partly correct,evaluator gap,\"two\nlines\"\nTRACE-00AC,bo,,FAILED,wrong,,=1+1\n",
		"\ufeffTrace;Verdict;Comment;notes\r\n00ab;correct;'fine;x\r\n",
	},
	Holds: func(t rapid.TB, text string) {
		labels, ok := labelsIn(text)
		if !ok {
			return
		}
		exported := asFile(Table(labels))
		again, ok := labelsIn(exported)
		if !ok || len(again) != len(labels) {
			t.Fatalf("%d labels are exported as %q", len(labels), exported)
		}
		for i, want := range labels {
			if got := again[i]; got.Trace != want.Trace || got.Verdict != want.Verdict || got.Cause != want.Cause || got.Expert != want.Expert ||
				!maps.Equal(got.Criteria, want.Criteria) || !slices.Equal(strings.Fields(got.Comment), strings.Fields(cell(want.Comment))) {
				t.Fatalf("%+v comes back as %+v", want, got)
			}
		}
	},
}

// labelsIn keeps the rows that could be stored.
func labelsIn(file string) (labels []Label, ok bool) {
	table, err := sheet.Read(strings.NewReader(file), "", TraceColumn)
	if err != nil {
		return nil, false
	}
	written, _, err := FromTable(table)
	plain := regexp.MustCompile(`^[a-z0-9_]+$`).MatchString
	for _, w := range written {
		valid := w.Problem == "" && plain(w.Trace) && slices.Contains(Verdicts, w.Verdict) && plain(cmp.Or(string(w.Cause), "none"))
		for name, outcome := range w.Criteria {
			valid = valid && plain(name) && (outcome == trace.Pass || outcome == trace.Fail)
		}
		if valid {
			labels = append(labels, w.Label)
		}
	}
	return labels, err == nil
}

func FuzzFromTable(f *testing.F) { importing.Fuzz(f) }

func TestImportedLabelsSurviveAnExport(t *testing.T) { importing.Check(t) }
