package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

const showTraceCommand = "evalatch trace show "

// Next follows a Summary with the command that shows most. where holds the flags that lead to the run's store, each after a space.
func Next(w io.Writer, run *v1alpha1.EvalRun, where string) error {
	command := "evalatch report " + run.Name + " --report report.html" + where
	if failure := telling(&run.Status); failure != nil {
		command = showTraceCommand + failure.Trace + where
	}
	_, err := fmt.Fprintf(w, "\nNext: %s\n", command)
	return err
}

// telling is the failure that the deciding rule is about. It is nil if that rule is about something else.
func telling(status *v1alpha1.EvalRunStatus) *v1alpha1.Failure {
	if len(status.Failures) == 0 || (status.Verdict == v1alpha1.VerdictInconclusive && status.Trials.Errored > 0) {
		return nil
	}
	if status.Verdict == v1alpha1.VerdictFailed && status.Findings[0].Reason == v1alpha1.ReasonScenarioRegressed {
		for _, comparison := range comparisons(status) {
			if i := slices.IndexFunc(status.Failures, func(f v1alpha1.Failure) bool { return slices.Contains(comparison.Regressed, f.Scenario) }); i >= 0 {
				return &status.Failures[i]
			}
		}
	}
	return &status.Failures[0]
}

// ShellWord is text as one argument of a command that may be pasted into a shell.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@+,"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(v1alpha1.Printable(text), "'", `'\''`) + "'"
}
