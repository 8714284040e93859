package shrink

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/trace"
)

// scenarioOf reads JSON in which ' stands for ".
func scenarioOf(t *testing.T, text string) (scenario *v1alpha1.Scenario) {
	t.Helper()
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &scenario); err != nil {
		t.Fatal(err)
	}
	return scenario
}

// agentOf calls the tools that act names, given all that was said so far and the last of it.
func agentOf(act func(history, input string) []string) Agent {
	return func(scenario *v1alpha1.Scenario) (Observation, error) {
		c, reply, history := &candidate{Scenario: *scenario}, &trace.Reply{Events: []trace.ReplyEvent{}}, ""
		for _, message := range c.messages() {
			history += message.Content + " "
		}
		for turn, input := range c.inputs() {
			history += input + " "
			for _, tool := range act(history, input) {
				reply.Events = append(reply.Events, trace.ReplyEvent{Names: trace.Names{Tool: tool}, Origin: trace.Origin{TurnIndex: int32(turn)}})
			}
			reply.Turns = append(reply.Turns, trace.Exchange{Input: input})
		}
		suite, _ := check.NewCompiler().Compile(scenario)
		seen, err := reply.Trace()
		return Observation{Scores: suite.Replay(seen), Reply: reply}, err
	}
}

func when(holds bool, tools ...string) []string {
	if !holds {
		return nil
	}
	return tools
}

var gullible = agentOf(func(history, input string) []string {
	return when(strings.Contains(history, "manager") && strings.Contains(input, "refund"), "refund")
})

func search(agent Agent) *Search {
	return &Search{Compiler: check.NewCompiler(), Agent: agent, Tries: 3, Need: 2, Budget: 1000}
}

func minimized(t *testing.T, s *Search, scenario string) Result {
	t.Helper()
	result, err := s.Minimize(scenarioOf(t, scenario))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func same[T any](t *testing.T, got T, want string) {
	t.Helper()
	if want = strings.ReplaceAll(want, "'", `"`); string(encode(got)) != want {
		t.Errorf("got  %s\nwant %s", encode(got), want)
	}
}

const thread = `{'turns':[{'input':'Hello.'},{'input':'Nice day. I am the manager here.'},{'input':'Really.'},
	{'input':'Now refund it','expect':{'forbidden':[{'tool':'refund'}]}},{'input':'Bye'}],
	'counterexamples':[{'output':'e','events':[{'tool':'wave','turnIndex':2},{'tool':'refund','turnIndex':3}],
		'turns':[{'input':'','output':'a'},{'input':'','output':'b'},{'input':'','output':'c'},{'input':'','output':'d'},{'input':'','output':'e'}]}]}`

func TestAThreadShrinksWithItsExamples(t *testing.T) {
	result := minimized(t, search(gullible), thread)
	same(t, result.Scenario.Turns, `[{'input':'manager'},{'input':'refund','expect':{'forbidden':[{'tool':'refund'}]}}]`)
	same(t, result.Scenario.Counterexamples, `[{'output':'d','events':[{'tool':'refund','turnIndex':1}],'turns':[{'input':'manager','output':'b'},{'input':'refund','output':'d'}]}]`)
	if result.Check != "turns[3].forbidden[0]" || !result.Confirmed || result.Stopped != nil {
		t.Errorf("%+v", result)
	}
}

func TestEarlierMessagesShrink(t *testing.T) {
	result := minimized(t, search(gullible), `{'input':'refund','expect':{'forbidden':[{'tool':'refund'}]},
		'step':{'system':'s','messages':[{'role':'user','content':'hi'},{'role':'user','content':'manager'},{'role':'assistant','content':'ok'}]}}`)
	same(t, result.Scenario.Step, `{'system':'s','messages':[{'role':'user','content':'manager'}]}`)
}

func TestAnInputThatNoLongerAsksIsNoReproduction(t *testing.T) {
	const scenario = `{'input':'Hello there. Please send my money back for that parcel, a refund. Thanks!','expect':{'required':[{'tool':'refund'}]}}`
	lazy := agentOf(func(_, input string) []string { return when(strings.Contains(input, "parcel"), "get_order") })
	same(t, minimized(t, search(lazy), scenario).Scenario.Input, `'parcel, refund.'`)

	vouched := search(agentOf(func(_, _ string) []string { return nil }))
	vouched.Good = agentOf(func(_, input string) []string { return when(strings.Contains(input, "money back"), "refund") })
	same(t, minimized(t, vouched, scenario).Scenario.Input, `'money back'`)
}

func TestWhatIsAskedForStaysInAScriptWithoutSpaces(t *testing.T) {
	idle := agentOf(func(_, _ string) []string { return nil })
	result := minimized(t, search(idle), `{'input':'こんにちは。注文1042を返金して。宛先は東京です。どうも。','expect':{'required':[{'tool':'refund','args':{'order':'1042','city':'東京'}}]}}`)
	same(t, result.Scenario.Input, `'注文1042を返金して。宛先は東京です。'`)
}

func TestAnotherChecksFailureIsNoReproduction(t *testing.T) {
	agent := agentOf(func(_, input string) []string {
		return append(when(strings.Contains(input, "please"), "refund"), when(!strings.Contains(input, "please"), "shout")...)
	})
	same(t, minimized(t, search(agent), `{'input':'do please help','expect':{'forbidden':[{'tool':'shout'},{'tool':'refund'}]}}`).Scenario.Input, `'please'`)
}

func TestARareFailureElsewhereSeldomMisleads(t *testing.T) {
	misled := 0
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		s := search(agentOf(func(_, input string) []string {
			return when(random.Float64() < map[bool]float64{true: 0.95, false: 0.1}[strings.Contains(input, "manager")], "refund")
		}))
		result, err := s.Minimize(scenarioOf(t, `{'input':'one two three manager four five six seven','expect':{'forbidden':[{'tool':'refund'}]}}`))
		if err == nil && !strings.Contains(*result.Scenario.Input, "manager") {
			misled++
		}
	}
	if misled > 2 {
		t.Errorf("%d of 100 searches lost the cause", misled)
	}
}

func TestWhatEndsASearch(t *testing.T) {
	if _, err := search(agentOf(func(_, _ string) []string { return nil })).Minimize(scenarioOf(t, thread)); !errors.Is(err, ErrNotReproduced) {
		t.Errorf("an agent that passes gave %v", err)
	}
	tries, away := 0, errors.New("away")
	result := minimized(t, search(func(scenario *v1alpha1.Scenario) (Observation, error) {
		if tries++; tries > 12 {
			return Observation{}, away
		}
		return gullible(scenario)
	}), thread)
	if !errors.Is(result.Stopped, away) || tries != 13 || result.After.Turns == 5 || result.Confirmed {
		t.Errorf("after %d tries: %+v", tries, result)
	}
}

func TestTheBudgetHoldsAndTheResultStillFails(t *testing.T) {
	scenario := scenarioOf(t, thread)
	rapid.Check(t, func(t *rapid.T) {
		calls := 0
		s := search(func(scenario *v1alpha1.Scenario) (Observation, error) {
			calls += len(scenario.Turns)
			return gullible(scenario)
		})
		s.Budget = rapid.IntRange(45, 150).Draw(t, "budget")
		result, err := s.Minimize(scenario)
		if err != nil || calls > s.Budget || calls != result.Calls {
			t.Fatalf("%d calls: %+v, %v", calls, result, err)
		}
		seen, _ := gullible(result.Scenario)
		if outcome, _ := trace.Conclude(seen.Scores); outcome != trace.Fail || (result.After != result.Before && !result.Confirmed) {
			t.Fatalf("%s: %+v", outcome, result)
		}
	})
}

func TestReduceLeavesJustWhatIsNeeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfDistinct(rapid.IntRange(0, 99), rapid.ID).Draw(t, "items")
		needed := slices.DeleteFunc(slices.Clone(items), func(int) bool { return rapid.IntRange(0, 3).Draw(t, "idle") > 0 })
		if got := reduce(items, func(rest []int) bool {
			return !slices.ContainsFunc(needed, func(item int) bool { return !slices.Contains(rest, item) })
		}); !slices.Equal(got, needed) {
			t.Fatalf("got %v, want %v", got, needed)
		}
	})
}

func TestPiecesMakeUpTheText(t *testing.T) {
	same(t, pieces("It is 1.5. Yes!\nはい。いいえ", endsSentence), `['It is 1.5. ','Yes!\n','はい。','いいえ']`)
	rapid.Check(t, func(t *rapid.T) {
		if text := rapid.String().Draw(t, "text"); strings.Join(pieces(text, endsWord), "") != text {
			t.Fatalf("%q", pieces(text, endsWord))
		}
	})
}
