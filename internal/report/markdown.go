package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/verdict"
)

const (
	markdownOpening = "<!-- evalatch report -->\n"
	// maxCommentBytes leaves a script room for words of its own under GitHub's 65,536 characters.
	maxCommentBytes = 60_000
	// maxFindingsBytes keeps room for the scenarios.
	maxFindingsBytes = 20_000
	// A comment shows some scenarios, and folds more away.
	maxOpenScenarios, maxListedScenarios = 5, 50
)

// writeMarkdown puts whatever is not evalatch's own wording in code spans, in which nothing is a tag, a link or a mention.
func writeMarkdown(w io.Writer, d *Document) error {
	var top, bottom strings.Builder
	icon := map[v1alpha1.Verdict]string{v1alpha1.VerdictPassed: "✅", v1alpha1.VerdictFailed: "❌", v1alpha1.VerdictInconclusive: "⚠️"}
	fmt.Fprintf(&top, "%s## %s %s: %s\n\n", markdownOpening, icon[d.Status.Verdict], d.Status.Verdict, code(d.Record.Name))
	if score := d.Status.Score; score != nil {
		fmt.Fprintf(&top, "Trials: %s. Score: %s.\n\n", trials(d.Status.Trials), verdict.Describe(score))
	}
	for _, c := range comparisons(d.Status) {
		fmt.Fprintf(&top, "Against %s: **%s**, %s.\n\n", code(oneLine(c.Baseline, 253)), c.Outcome, verdict.DescribeComparison(c))
	}
	for i, finding := range d.Status.Findings {
		item := fmt.Sprintf("- **%s:** %s\n", finding.Effect, code(oneLine(finding.Message, 1500)))
		if top.Len()+len(item) > maxFindingsBytes {
			fmt.Fprintf(&top, "- and %s\n", Plural(len(d.Status.Findings)-i, "more finding"))
			break
		}
		top.WriteString(item)
	}

	bottom.WriteString("\n<details><summary>How it was measured</summary>\n\n")
	for _, fact := range d.Facts() {
		fmt.Fprintf(&bottom, "- **%s:** %s\n", fact.Name, code(fact.Value))
	}
	bottom.WriteString("\n</details>\n")

	_, err := io.WriteString(w, top.String()+d.markdownScenarios(maxCommentBytes-top.Len()-bottom.Len())+bottom.String())
	return err
}

func (d *Document) markdownScenarios(room int) string {
	troubled := d.troubled()
	if len(troubled) == 0 {
		return ""
	}
	const wording = 500
	var items []string
	for i := range troubled[:min(len(troubled), maxListedScenarios)] {
		item := d.markdownScenario(&troubled[i])
		if room -= len(item); room < wording {
			break
		}
		items = append(items, item)
	}

	heading := "did not always pass"
	if d.Status.Verdict == v1alpha1.VerdictPassed {
		heading += ", which the policy tolerates"
	}
	open := min(len(items), maxOpenScenarios)
	text := fmt.Sprintf("\n### %s %s\n\n%s", Plural(len(troubled), "scenario"), heading, strings.Join(items[:open], ""))
	if folded := items[open:]; len(folded) > 0 {
		text += fmt.Sprintf("\n<details><summary>%d more</summary>\n\n%s\n</details>\n", len(folded), strings.Join(folded, ""))
	}
	if rest := len(troubled) - len(items); rest > 0 {
		text += fmt.Sprintf("\nThe JUnit and JSON Lines reports list the other %d.\n", rest)
	}
	return text
}

func (d *Document) markdownScenario(r *result) string {
	item := fmt.Sprintf("- %s (%s): %s\n", code(r.ID), r.Standing(), r.Tally())
	for _, line := range append(r.reasons(3, 400), d.showCommand(r)) {
		item += "  - " + code(line) + "\n"
	}
	return item
}

// code makes a span that the text cannot end. Backticks are replaced, not outnumbered: GitHub's parser gives up on long runs
// of them, and a run of three that starts a list item could open a fence.
func code(text string) string {
	text = strings.TrimSpace(strings.ReplaceAll(v1alpha1.Printable(text), "`", "ˋ"))
	if text == "" {
		return "(empty)"
	}
	return "`" + text + "`"
}
