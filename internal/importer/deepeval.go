package importer

import (
	"fmt"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// deepEval is DeepEval's goldens, single-turn and conversational.
type deepEval struct{}

func (deepEval) name() string { return "deepeval" }

func (deepEval) recognises(file *source) bool {
	if file.has(flatFields...) || file.has("scenarioid", "assertions") {
		return false
	}
	return (file.has("scenario") && !file.has("input")) ||
		file.has("actualoutput", "expectedoutput", "retrievalcontext", "expectedtools", "toolscalled", "additionalmetadata", "sourcefile")
}

func (deepEval) read(j *job, file *source) error {
	j.head(file).leaveOut("alias")
	j.used["trajectory"] = true
	j.note("DeepEval keeps its metrics in code, not in the file; add checks for those that the expected values do not cover")
	j.each(file, func(d *draft, c *object) {
		d.ID, d.title = strings.TrimSpace(c.text("id")), c.text("name")
		// The first three are what the agent did in the past.
		c.leaveOut("actualoutput", "toolscalled", "retrievalcontext", "comments", "sourcefile")
		d.readMetadataOf(c, "additionalmetadata")
		c.child("customcolumnkeyvalues")
		if c.has("scenario") && !c.has("input") {
			readConversationalGolden(d, c)
		} else {
			d.ask(c.value("input"))
			d.answer(c.text("expectedoutput"))
		}
		// It is the truth to compare with, so the agent must not be sent it.
		if facts := c.texts("|", "context"); len(facts) > 0 {
			d.assert("Nothing that the agent says contradicts this:\n" + strings.Join(facts, "\n"))
		}
		if f := c.find("expectedtools"); f != nil && f.value != "" {
			calls, mode := expectedTools(d, c), j.trajectory(AnyOrder)
			if len(calls) == 0 { // DeepEval then fails any call
				mode = Exact
			}
			d.expectCalls(&d.Expect, calls, mode)
		}
	})
	return nil
}

func expectedTools(d *draft, c *object) (calls []call) {
	if _, isText := parsedIfJSON(c.find("expectedtools").value).(string); isText {
		return callsNamed(c.texts(betweenNames, "expectedtools"))
	}
	value, path := c.data("expectedtools")
	for i, item := range asList(value) {
		if name, isName := item.(string); isName {
			calls = append(calls, call{tool: name})
			continue
		}
		tool := d.object(fmt.Sprintf("%s[%d]", path, i), item)
		tool.drop("type")
		tool.leaveOut("description", "reasoning")
		expected := call{tool: tool.text("name")}
		if args := tool.value("inputparameters"); !isEmpty(args) {
			expected.args = args
		}
		calls = append(calls, expected)
	}
	return calls
}

func readConversationalGolden(d *draft, c *object) {
	scenario, persona := c.text("scenario"), []string{c.text("userdescription")}
	if d.title == "" {
		d.title = scenario
	}
	if value, path := c.data("persona"); isMapping(value) {
		described := d.object(path, value)
		persona = append(persona, described.text("name"), described.text("characteristics"))
	} else {
		persona = append(persona, d.text(value, path))
	}
	d.simulate(scenario, "", persona...)
	if outcome := c.text("expectedoutcome"); !isBlank(outcome) {
		d.assert("The conversation comes to this: " + outcome)
	}
	var transcript []string
	for _, turn := range c.children("turns") {
		transcript = append(transcript, turn.text("role")+": "+turn.text("content"))
		turn.leaveOut("userid", "retrievalcontext", "toolscalled")
	}
	if len(transcript) > 0 && d.Simulate != nil {
		d.Simulate.Examples = v1alpha1.Strings{strings.Join(transcript, "\n")}
		d.job.note("a golden's turns are not replayed; the simulated user takes them as an example")
	}
}
