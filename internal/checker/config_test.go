package checker

import (
	"strings"
	"testing"
)

func TestConfigRefusals(t *testing.T) {
	const judged = "judge: {url: 'http://127.0.0.1:1', name: m}\n"
	judgeWith := func(field string) string { return example + strings.Replace(judged, "}", ", "+field+"}", 1) }
	for says, file := range map[string]string{
		"holds 0 documents": "",
		"holds 2 documents": example + "---\n" + example,
		`evidense: unknown field; did you mean "evidence"`: example + "evidense: {per: none}",
		"name: must be":                           instead("research", "My Checker"),
		"schema: is required":                     instead("schema:", "#"),
		`did you mean "required"`:                 instead("required", "requiredd"),
		"branches[1].schema: must be a JSON":      instead(" stock]", " {name: stock, schema: {}}]"),
		"branches[1].shema: unknown field":        instead(" stock]", " {name: stock, shema: {}}]"),
		`branches[1]: "price" is listed twice`:    instead(" stock]", " price]"),
		"branches[1]: is empty":                   instead(" stock]", " null]"),
		"selfTest.good: expected: is required":    instead("branches: [price, stock]", ""),
		"selfTest.good: is required":              basics,
		"selfTest.good: branches: is required":    basics + "selfTest: {good: {task: a}}",
		"selfTest.every: must be a length":        example + "  every: 0s",
		`bad[0].check: "offTopic" is not allowed`: example + "  bad: [{check: offTopic, branch: " + stock + "}]",
		`bad[0].branch.name: "tax" is not`:        example + "  bad: [{check: empty, branch: {name: tax}}]",
		"concurrency: must be from 1":             example + "concurrency: 0",
		"claims and field go with per: claim":     instead(sourced, "evidence: {claims: findings}\n"),
		"evidence.matches: does nothing":          instead(sourced, "evidence: {per: none, matches: a}\n"),
		"evidence.matches: error parsing":         instead(sourced, "evidence: {matches: '('}\n"),
		"evidence.matches: is required":           instead(sourced, ""),
		"timeout: limits the wait for a judge":    example + "timeout: 5s",
		"judge: is empty":                         example + "judge:\n",
		"judge.url: is required":                  example + "judge: {name: m}",
		"judge.samples: must be odd":              judgeWith("samples: 2"),
		"sample: unknown field":                   judgeWith("sample: 3"),
		"api goes with protocol openai":           judgeWith("protocol: anthropic, api: chat"),
		"judge.calibration: a checker's judge":    judgeWith("calibration: {labels: 5}"),
		"rubrics: need a judge":                   example + "rubrics: {branch: [{name: a, passIf: b}]}",
		"no output that rubric polite must":       example + judged + "rubrics: {branch: [{name: polite, passIf: b}]}",
		`"offTopic" is taken`:                     example + judged + "rubrics: {fanOut: [{name: offTopic, passIf: b}]}",
		"cannot wait for a person":                example + judged + "rubrics: {branch: [{name: a, passIf: b, expert: true}]}",
		"a checker sees only results":             example + judged + "rubrics: {branch: [{name: a, dimensions: [{name: toolSelection}]}]}",
	} {
		if _, err := ReadConfig("checker.yaml", []byte(file)); err == nil || !strings.Contains(err.Error(), says) || !strings.HasPrefix(err.Error(), "checker.yaml: ") {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}
