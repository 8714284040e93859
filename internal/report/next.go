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
	status, command := &run.Status, "evalatch report "+run.Name+" --report report.html"
	switch {
	case len(status.Failures) > 0:
		command = showTraceCommand + deciding(status).Trace
	case status.Trials != nil && status.Trials.Errored > 0:
		command = showTraceCommand + "--run " + run.Name
	}
	_, err := fmt.Fprintf(w, "\nNext: %s%s\n", command, where)
	return err
}

// deciding is the first failure, which is the most critical, unless a regression decided.
func deciding(status *v1alpha1.EvalRunStatus) *v1alpha1.Failure {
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
	if v1alpha1.Printable(text) == text {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	// What a terminal would not show as it is, such as a right-to-left mark, is spelt out in bytes.
	var octal strings.Builder
	for _, b := range []byte(text) {
		fmt.Fprintf(&octal, `\%03o`, b)
	}
	return `"$(printf '` + octal.String() + `')"`
}
