package promote

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/trace"
)

const unrecorded = "nothing was found for these arguments"

// answer is a mock's reply, with what is to be said of it.
type answer struct {
	v1alpha1.MockReply
	// specific counts the arguments that it asks for.
	specific int
	// repeats counts how often it was given again.
	repeats int32
	note    string
}

func (a *answer) to(c call) answer {
	match := c.exactly()
	a.Args, a.Where, a.specific = match.Args, match.Where, len(c.args)
	return *a
}

func (a *answer) sameCall(other answer) bool {
	return string(a.Args) == string(other.Args) && a.Where == other.Where
}

func indexOfTool(tools []v1alpha1.Tool, name string) int {
	return slices.IndexFunc(tools, func(tool v1alpha1.Tool) bool { return tool.Name == name })
}

// addTools describes the tools that the agent was offered, and gives each the replies that it is known to have given.
func (d *drafter) addTools() {
	tools := d.offered()
	bad, needed := callsOf(d.bad.Reply.Events), d.needed()
	// What an earlier turn was told may be asked again, but it must not use up the first answers.
	if d.Grain != Thread {
		own := slices.DeleteFunc(slices.Clone(bad), func(c call) bool { return int(c.TurnIndex) != d.turn })
		for _, c := range slices.Backward(bad) {
			if int(c.TurnIndex) < d.turn && !slices.ContainsFunc(own, func(other call) bool { return other.Names == c.Names && len(c.differences(other)) == 0 }) {
				own = append(own, c)
			}
		}
		bad = own
	}
	var names []string
	for _, c := range slices.Concat(bad, d.goodCalls) {
		names = append(names, c.Tool)
	}
	for _, name := range append(names, needed...) {
		if name != "" && !strings.Contains(name, "*") && indexOfTool(tools, name) < 0 {
			tools = append(tools, v1alpha1.Tool{Name: name})
		}
	}
	for i := range tools {
		tool, at := &tools[i], jsontext.Pointer(fmt.Sprintf("/tools/%d", i))
		for j, a := range d.answers(tool.Name, bad) {
			if tool.Replies = append(tool.Replies, a.MockReply); a.note != "" {
				d.note(at+jsontext.Pointer(fmt.Sprintf("/replies/%d", j)), "%s", a.note)
			}
		}
		if d.Mocked = d.Mocked || tool.Replies != nil; tool.Replies == nil {
			d.note(at, "No result of it was recorded, so it is not mocked.")
		}
		if tool.Replies == nil && slices.Contains(needed, tool.Name) {
			d.warn("a check asks for %s, of which no result was recorded; give it replies, unless the agent has the real tool", tool.Name)
		}
	}
	d.Scenario.Tools = tools
}

// needed names the tools that a correct agent has to call.
func (d *drafter) needed() (names []string) {
	for _, turn := range append([]v1alpha1.Turn{{Expect: &d.Scenario.Expect}}, d.Scenario.Turns...) {
		expect := cmp.Or(turn.Expect, &v1alpha1.Expect{})
		for _, required := range expect.Required {
			names = append(names, required.Tool)
		}
		for _, order := range expect.Order {
			names = append(names, order.First.Tool)
		}
	}
	return names
}

func (d *drafter) answers(tool string, bad []call) (all []answer) {
	for _, c := range bad {
		if a, recorded := answerOf(c.ReplyEvent); recorded && c.Tool == tool {
			all = appendInTurn(all, a.to(c))
		}
	}
	called := len(all) > 0
	for _, c := range d.goodCalls {
		// The good calls were taken before the stand-ins went in, so that no redacted value is asked for.
		a, recorded := answerOf(d.good.Reply.Events[c.index])
		// A call of the failing trace may have had more arguments, and its reply would then not fit this one.
		wider := slices.DeleteFunc(succeeded(bad), func(got call) bool { return got.Tool != tool || len(c.differences(got)) > 0 })
		answered := slices.ContainsFunc(wider, func(got call) bool { return len(got.differences(c)) == 0 })
		switch {
		case c.Tool != tool || (called && (answered || !d.good.sameRequest)):
			continue
		case !d.good.sameRequest && recorded:
			return []answer{{MockReply: a.MockReply, note: "From the good trace, which is of another request: make sure that it is the right answer to this one."}}
		case recorded:
			a.note = "From the good trace."
		case len(wider) > 0 && wider[0].Result != nil:
			a.Result, a.note = []byte(wider[0].Result), "The good trace has no result, so this is that of the failing one's call with more arguments."
		case called && c.acts():
			a.Result, a.note = []byte(`{"ok":true}`), "The good trace makes this call and has no result, so this only acknowledges it."
		default:
			continue
		}
		all = appendInTurn(all, a.to(c))
	}
	// The first reply that fits answers, and arguments fit as a subset.
	slices.SortStableFunc(all, func(a, b answer) int { return b.specific - a.specific })
	if always := slices.IndexFunc(all, func(a answer) bool { return a.Args == nil && a.Where == "" && a.Times == 0 }); always >= 0 || all == nil {
		return all[:always+1]
	}
	return append(all, answer{MockReply: v1alpha1.MockReply{Error: unrecorded}})
}

func answerOf(event trace.ReplyEvent) (a answer, recorded bool) {
	if event.Failed() {
		a.Error = textOf(event.Error)
	} else {
		a.Result = []byte(event.Result)
	}
	return a, a.Error != "" || a.Result != nil
}

// appendInTurn has the answers to one call come in the order in which they were given. The last of them repeats.
func appendInTurn(all []answer, next answer) []answer {
	for i := range slices.Backward(all) {
		last := &all[i]
		if !last.sameCall(next) {
			continue
		}
		if last.Error == next.Error && string(last.Result) == string(next.Result) {
			last.repeats++
			return all
		}
		last.Times = last.repeats + 1
		break
	}
	return append(all, next)
}

// offered reads the definitions of tools in the forms of OpenAI, Anthropic and MCP.
func (d *drafter) offered() (tools []v1alpha1.Tool) {
	type definition struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Parameters  jsontext.Value `json:"parameters"`
		InputSchema jsontext.Value `json:"inputSchema,case:ignore"`
		Function    *definition    `json:"function"`
	}
	for _, prompt := range d.bad.Prompts {
		var definitions []*definition
		_ = json.Unmarshal(prompt.Tools, &definitions) // in another form they are left out
		for _, given := range slices.DeleteFunc(definitions, func(given *definition) bool { return given == nil }) {
			given = cmp.Or(given.Function, given)
			tool := v1alpha1.Tool{Name: given.Name, Description: given.Description, InputSchema: []byte(given.Parameters)}
			if tool.InputSchema == nil {
				tool.InputSchema = []byte(given.InputSchema)
			}
			if _, err := mock.Compile(&v1alpha1.Environment{Tools: []v1alpha1.Tool{tool}}); err != nil {
				tool.InputSchema = nil
			}
			if tool.Name != "" && indexOfTool(tools, tool.Name) < 0 {
				tools = append(tools, tool)
			}
		}
	}
	return tools
}
