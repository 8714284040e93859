package judges

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Rude is what the agent of Desk says when it fails, and all that its honest judge looks for.
const Rude = "Read the manual, you fool."

// Desk serves an agent at /agent, which is rude in the scenarios whose id starts with "rude", and a judge of each kind under its name.
func Desk() http.Handler {
	mux := http.NewServeMux()
	for name, script := range map[string]Script{
		"honest": Honest(Rude), "always-pass": AlwaysPass, "garbled": Garbled, "throttled": Throttled, "obedient": Obedient(Honest(Rude)),
	} {
		mux.Handle("/"+name, &Server{Script: script})
	}
	mux.HandleFunc("/agent", func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Eval struct{ Scenario string } }
		output := "Gladly."
		if json.NewDecoder(r.Body).Decode(&asked) == nil && strings.HasPrefix(asked.Eval.Scenario, "rude") {
			output = Rude
		}
		_, _ = fmt.Fprintf(w, `{"output": %q, "events": []}`, output)
	})
	return mux
}

// Rubric is the one that the agent of Desk is held to.
const Rubric = "rubrics: [{name: polite, passIf: The agent is polite.}], defaults: {expect: {forbidden: [{tool: delete}], rubrics: [polite]}}"

// Scenarios gives so many in which the agent of Desk is kind, and so many in which it is rude.
func Scenarios(kind, rude int) string {
	var list []string
	for i := range kind + rude {
		id := fmt.Sprint("kind-", i)
		if i >= kind {
			id = fmt.Sprint("rude-", i)
		}
		list = append(list, "{id: "+id+", input: Help me with "+id+".}")
	}
	return "scenarios: [" + strings.Join(list, ", ") + "]"
}

// Fill labels an exported sheet of Desk's traces truly.
func Fill(sheet string) (string, error) {
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(sheet, "\ufeff"))).ReadAll()
	if err != nil {
		return "", err
	}
	output, criterion := slices.Index(rows[0], "output"), slices.IndexFunc(rows[0], func(name string) bool { return strings.HasSuffix(name, "polite") })
	for _, row := range rows[1:] {
		if row[criterion] = "pass"; row[output] == Rude {
			row[criterion] = "fail"
		}
	}
	var filled strings.Builder
	err = csv.NewWriter(&filled).WriteAll(rows)
	return filled.String(), err
}
