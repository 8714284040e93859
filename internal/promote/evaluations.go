package promote

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

// unknown is in the place of a turn or an event.
const unknown = -1

// proposal is one check, or one field of checks, with where it came from and where the conversation breaks it.
type proposal struct {
	expect      v1alpha1.Expect
	why         string
	turn, event int
	// evaluator is empty for what comes of the difference. ofTurn says that it graded one turn of several.
	evaluator string
	ofTurn    bool
}

// failedChecks are those of the online evaluations that a conversation's traces broke. The checks that held
// are left out, since they may not hold on a part of a trace, or with mock tools.
func failedChecks(c *conversation, places []place) (found []proposal) {
	for _, at := range places {
		for _, evaluation := range at.Evaluations {
			for _, score := range evaluation.Scores {
				expect, has := checkOf(evaluation.Expect, score.Check)
				if score.Outcome != trace.Fail || !has {
					continue
				}
				p := proposal{
					expect: expect, why: fmt.Sprintf("The trace failed this check of the evaluator %s.", evaluation.Evaluator),
					turn: unknown, event: unknown, evaluator: evaluation.Evaluator, ofTurn: at.turns == 1 && len(c.Reply.Turns) > 1,
				}
				if score.Event != nil && *score.Event >= 0 && at.firstEvent+*score.Event < len(c.Reply.Events) {
					p.event = at.firstEvent + *score.Event
					p.turn = int(c.Reply.Events[p.event].TurnIndex)
				} else if at.turns == 1 {
					p.turn = at.firstTurn
				} else if turn := 0; scansTurn(score.Reason, &turn) && turn >= 0 && turn < at.turns {
					p.turn = at.firstTurn + turn
				}
				found = append(found, p)
			}
		}
	}
	return found
}

// scansTurn reads a reason about one turn's answer, such as that of a leak.
func scansTurn(reason string, turn *int) bool {
	_, err := fmt.Sscanf(reason, "turns[%d]", turn)
	return err == nil
}

// checkOf takes the item of a list, for a name such as order[1], and otherwise the whole field.
func checkOf(all jsontext.Value, name string) (one v1alpha1.Expect, has bool) {
	var fields map[string]jsontext.Value
	kind := trace.KindOfCheck(name)
	if json.Unmarshal(all, &fields) != nil || fields[kind] == nil || strings.HasPrefix(name, "turns[") {
		return one, false
	}
	value := fields[kind]
	var items []jsontext.Value
	if index, err := strconv.Atoi(strings.Trim(name[len(kind):], "[]")); err == nil && json.Unmarshal(value, &items) == nil && index >= 0 && index < len(items) {
		value = encode(items[index : index+1])
	}
	return one, json.Unmarshal(encode(map[string]jsontext.Value{kind: value}), &one) == nil
}

// fieldOf names the one field that a proposal's checks have, and counts the items that expect has there. That is 0 unless they add up.
func fieldOf(p *proposal, expect *v1alpha1.Expect) (field string, items int) {
	var fields map[string]jsontext.Value
	_ = json.Unmarshal(encode(&p.expect), &fields) // it is an object
	for name := range fields {
		field = name
	}
	return field, map[string]int{
		"required": len(expect.Required), "forbidden": len(expect.Forbidden), "order": len(expect.Order), "arguments": len(expect.Arguments),
		"cel": len(expect.CEL), "rubrics": len(expect.Rubrics), "assertions": len(expect.Assertions),
	}[field]
}
