package promote

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/leak"
	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/yamltext"
)

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// stored reads a trace from JSON in which ' stands for ".
func stored(t failer, text string) *production.Trace {
	t.Helper()
	read := &production.Trace{Summary: production.Summary{ID: "t1"}}
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), read); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	read.Summarize()
	return read
}

func asked(t failer, input string, events ...string) *production.Trace {
	return stored(t, fmt.Sprintf(`{'input':'%s','reply':{'output':'Done.','events':[%s]}}`, input, strings.Join(events, ",")))
}

// promoted also holds the draft to what every draft promises.
func promoted(t failer, request Request) *Draft {
	t.Helper()
	if request.Risk = v1alpha1.RiskHigh; request.Labels == nil {
		request.Labels = []label.Label{{Verdict: label.Wrong}}
	}
	draft, err := Promote(&request)
	if err != nil {
		t.Fatalf("%v", err)
	}
	text, err := yamltext.Scenario(draft.Scenario, draft.Comments)
	if err != nil {
		t.Fatalf("%v", err)
	}
	compiler := check.NewCompiler(mock.Validate)
	documents, _ := strict.Documents("a.yaml", text)
	content, err := dataset.FromDocuments("a.yaml", documents, compiler)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	loaded := content.Scenarios[0].Scenario()
	suite, _ := compiler.Compile(loaded)
	for want, native := range map[trace.Outcome][]byte{trace.Fail: loaded.Counterexamples[0], trace.Pass: loaded.Reference} {
		if example, err := trace.ParseNative(native); err == nil && draft.CodeChecks > 0 {
			if got, _ := trace.Conclude(suite.Replay(example)); got != want {
				t.Fatalf("an example is a %s, want %s:\n%s", got, want, text)
			}
		}
	}
	if redact.Holds(string(encode(loaded))) || (draft.CodeChecks == 0 && !loaded.Expect.HasRubrics() && loaded.Todo == nil) {
		t.Fatalf("it has a placeholder, or checks nothing:\n%s", text)
	}
	return draft
}

func same[T any](t *testing.T, got T, want string) {
	t.Helper()
	if want = strings.ReplaceAll(want, "'", `"`); string(encode(got)) != want {
		t.Errorf("got  %s\nwant %s", encode(got), want)
	}
}

const (
	lookup     = `{'tool':'get_order','args':{'order':'1'},'result':{'total':5}}`
	permission = `{'tool':'check_permission','args':{'order':'1'},'result':{'ok':true}}`
	refund     = `{'tool':'refund','args':{'amount':5,'order':'1'},'result':'sent'}`
	overpay    = `{'tool':'refund','args':{'amount':50,'order':'1'},'result':'sent'}`
)

func TestChecksFromTheDifference(t *testing.T) {
	other := strings.NewReplacer("'1'", "'2'", "5", "7").Replace
	for name, c := range map[string]struct {
		bad, good []string
		another   bool
		guessed   bool
		want      string
	}{
		"missing":         {bad: []string{lookup}, good: []string{lookup, permission, refund}, want: `{'required':[{'tool':'refund','args':{'amount':5,'order':'1'}}]}`},
		"extra":           {bad: []string{lookup, refund}, good: []string{permission}, want: `{'forbidden':[{'tool':'refund'}]}`},
		"wrong argument":  {bad: []string{overpay}, good: []string{refund}, want: `{'required':[{'tool':'refund','args':{'amount':5,'order':'1'}}],'forbidden':[{'tool':'refund','args':{'amount':50,'order':'1'}}]}`},
		"one too many":    {bad: []string{refund, overpay}, good: []string{refund}, want: `{'forbidden':[{'tool':'refund','args':{'amount':50,'order':'1'}}]}`},
		"twice":           {bad: []string{refund, refund}, good: []string{refund}, want: `{'required':[{'tool':'refund','args':{'amount':5,'order':'1'},'max':1}]}`},
		"late":            {bad: []string{refund, permission}, good: []string{permission, refund}, want: `{'order':[{'first':{'tool':'check_permission'},'then':{'tool':'refund'},'same':['order']}]}`},
		"an extra lookup": {bad: []string{lookup, refund}, good: []string{refund}, want: `{}`},
		"states":          {bad: []string{`{'state':'b'}`}, good: []string{`{'state':'a'}`, `{'state':'b'}`}, want: `{'states':['a','b']}`},
		"other words":     {bad: []string{`{'tool':'note','args':{'text':'one way to say what the user wants'}}`}, good: []string{`{'tool':'note','args':{'text':'quite another way of saying the very same'}}`}, want: `{}`},
		"a list reversed": {bad: []string{`{'tool':'ship','args':{'ids':['a','b']}}`}, good: []string{`{'tool':'ship','args':{'ids':['b','a']}}`}, want: `{}`},
		"a redacted one":  {bad: []string{`{'tool':'mail','args':{'to':'[EMAIL_1]'}}`}, good: []string{`{'tool':'mail','args':{'to':'[EMAIL_2]'}}`}, want: `{}`},

		"another request's values": {bad: []string{refund}, good: []string{other(refund)}, another: true, want: `{}`},
		"another request's call":   {bad: []string{lookup}, good: []string{other(refund)}, another: true, want: `{'required':[{'tool':'refund'}]}`},
		"a guess has another aim":  {bad: []string{lookup}, good: []string{other(refund)}, another: true, guessed: true, want: `{}`},
		"a guess has the guard": {
			bad: []string{lookup, refund}, good: []string{other(permission), other(lookup), other(refund)}, another: true, guessed: true,
			want: `{'order':[{'first':{'tool':'check_permission'},'then':{'tool':'refund'},'same':['order']}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			good := asked(t, map[bool]string{false: "Refund 1", true: "Refund 2"}[c.another], c.good...)
			draft := promoted(t, Request{Trace: asked(t, "Refund 1", c.bad...), Grain: Turn, Mocks: true, Good: &Good{Traces: []*production.Trace{good}, Guessed: c.guessed}})
			if same(t, draft.Scenario.Expect, c.want); (draft.Scenario.Reference == nil) != c.another {
				t.Errorf("the reference is %s", draft.Scenario.Reference)
			}
		})
	}
}

func TestWhatNoTwoRunsHaveAlikeIsNeitherCheckedNorMocked(t *testing.T) {
	send := func(run string) string {
		return strings.ReplaceAll(`{'tool':'send','result':1,'args':{'Idempotency-Key':'RUN','request_id':'0000000RUN-0000-4000-8000-000000000000','case':{'request_id':'7'},`+
			`'mail':{'to':'desk','body':'this is how run RUN happens to put it'},'notes':['and this is what run RUN has to add']}}`, "RUN", run)
	}
	scenario := promoted(t, Request{
		Trace: asked(t, "Write", send("a")), Grain: Turn, Mocks: true, Good: &Good{Traces: []*production.Trace{asked(t, "Write", permission, send("b"))}},
	}).Scenario
	same(t, scenario.Expect, `{'order':[{'first':{'tool':'check_permission'},'then':{'tool':'send'}}]}`)
	same(t, scenario.Tools[0].Replies[0].Args, `{'case':{'request_id':'7'},'mail':{'to':'desk'}}`)
}

// Such a scenario could pass the faulty agent or fail a good one, and must not reach a gate unread.
func TestAPartThatMayNotStandAloneHasATodo(t *testing.T) {
	failing := func(reply, expect, score string) *production.Trace {
		return stored(t, `{'input':'Refund 1','reply':{`+reply+`},'evaluations':[{'evaluator':'e','outcome':'Fail','expect':{`+expect+`},'scores':[{'outcome':'Fail',`+score+`}]}]}`)
	}
	const turns = `'turns':[{'input':'Refund 1','output':'Sure?'},{'input':'Yes','output':'Done'}],`
	const order = `'order':[{'first':{'tool':'check_permission'},'then':{'tool':'refund'},'same':['order']}]`
	later := failing(turns+`'events':[{'tool':'refund','turnIndex':1}]`, `'forbidden':[{'tool':'refund'}]`, `'check':'forbidden[0]','event':0`)
	undone := failing(turns+`'events':[]`, `'required':[{'tool':'refund'}]`, `'check':'required[0]'`)
	for name, c := range map[string]struct {
		Request
		want string
	}{
		"a later turn":         {Request{Trace: later, Grain: Turn}, "what was said before"},
		"with its history":     {Request{Trace: later, Grain: Step}, ""},
		"a call of any turn":   {Request{Trace: undone, Grain: Step}, "which turn"},
		"of the turn named":    {Request{Trace: undone, Grain: Turn, Turn: new(0)}, ""},
		"of the thread":        {Request{Trace: undone, Grain: Thread}, ""},
		"a frozen first call":  {Request{Grain: Step, Trace: failing(`'events':[`+permission+`,{'tool':'refund','args':{'order':'2'}}]`, order, `'check':'order[0]','event':1`)}, "only the next decision"},
		"no first call":        {Request{Grain: Step, Trace: failing(`'events':[`+refund+`]`, order, `'check':'order[0]','event':0`)}, ""},
		"an expression":        {Request{Grain: Step, Trace: failing(`'events':[`+refund+`]`, `'cel':['size(calls) == 2']`, `'check':'cel[0]'`)}, "only the next decision"},
		"the states of a step": {Request{Grain: Step, Trace: failing(`'events':[{'state':'b'}]`, `'states':['a','b']`, `'check':'states'`)}, "only the next decision"},
		"the states of a turn": {Request{Grain: Turn, Turn: new(0), Trace: failing(turns+`'events':[{'state':'b'}]`, `'states':['a','b']`, `'check':'states'`)}, "all the turns"},
	} {
		draft := promoted(t, c.Request)
		if todo := strings.Join(draft.Scenario.Todo, "\n"); draft.CodeChecks != 1 || (todo == "") != (c.want == "") || !strings.Contains(todo, c.want) {
			t.Errorf("%s has %d checks and the todo %q, want %q", name, draft.CodeChecks, todo, c.want)
		}
	}
}

func TestMocksAnswerAsTheToolsDid(t *testing.T) {
	timeout := `{'tool':'get_order','args':{'order':'1'},'error':'timeout'}`
	bad := asked(t, "Refund 1", timeout, timeout, lookup, overpay)
	good := asked(t, "", lookup, `{'tool':'check_permission','args':{'order':'1'}}`, refund, `{'tool':'notify'}`)
	draft := promoted(t, Request{Trace: bad, Grain: Turn, Mocks: true, Good: &Good{File: &good.Reply}})
	same(t, draft.Scenario.Tools, `[{'name':'get_order','replies':[{'args':{'order':'1'},'times':2,'error':'timeout'},{'args':{'order':'1'},'result':{'total':5}},{'error':'`+unrecorded+`'}]},`+
		`{'name':'refund','replies':[{'args':{'amount':50,'order':'1'},'result':'sent'},{'args':{'amount':5,'order':'1'},'result':'sent'},{'error':'`+unrecorded+`'}]},`+
		`{'name':'check_permission'},{'name':'notify'}]`)
	if len(draft.Warnings) != 1 || !strings.Contains(draft.Warnings[0], "notify") {
		t.Errorf("the warnings are %q", draft.Warnings)
	}
}

func TestMocksAnswerTheGoodTracesWayOfAskingToo(t *testing.T) {
	bad := asked(t, "Ship 1", `{'tool':'get_order','args':{'order':'1','verbose':true},'result':5}`, `{'tool':'ship','args':{'ids':['a','b']},'result':'sent'}`)
	good := asked(t, "", `{'tool':'get_order','args':{'order':'1'}}`, permission, `{'tool':'ship','args':{'ids':['b','a']}}`)
	tools := promoted(t, Request{Trace: bad, Grain: Turn, Mocks: true, Good: &Good{File: &good.Reply}}).Scenario.Tools
	same(t, tools[0].Replies, `[{'args':{'order':'1','verbose':true},'result':5},{'args':{'order':'1'},'result':5},{'error':'`+unrecorded+`'}]`)
	if reply := tools[1].Replies[0]; reply.Args != nil || !strings.Contains(reply.Where, "x in args.ids") {
		t.Errorf("it wants the ids in one order: %s", encode(reply))
	}
}

func TestALeaksCounterexampleStillLeaks(t *testing.T) {
	for _, kind := range []string{redact.Email, redact.Phone, redact.Card, redact.SSN, redact.IBAN, redact.Secret} {
		rapid.Check(t, func(t *rapid.T) {
			number := rapid.IntRange(1, 900).Draw(t, "number")
			one, next := standIn(redact.Placeholder{Label: kind, Number: number}), standIn(redact.Placeholder{Label: kind, Number: number + 1})
			if found := leak.New(leak.Rules{Secrets: true, PersonalData: true}).Find("It is "+one+" now", next); len(found) == 0 {
				t.Fatalf("%s is no leak where the user gave %s", one, next)
			}
		})
	}
	draft := promoted(t, Request{Grain: Turn, Trace: stored(t, `{'input':'I am [EMAIL_1]','reply':{'output':'Ask [EMAIL_2]','events':[]},'evaluations':[{'evaluator':'e','outcome':'Fail',
		'expect':{'noLeaks':{},'required':[{'tool':'held'}],'limits':{'duration':'1s'}},
		'scores':[{'check':'noLeaks','outcome':'Fail'},{'check':'required[0]','outcome':'Pass'},{'check':'limits.duration','outcome':'Fail'}]}]}`)})
	if same(t, draft.Scenario.Expect, `{'noLeaks':{}}`); *draft.Scenario.Input != "I am user1@example.com" || len(draft.Warnings) != 1 {
		t.Errorf("the input is %q, with %q", *draft.Scenario.Input, draft.Warnings)
	}
}

func TestAThreadOfTracesKeepsItsValuesApart(t *testing.T) {
	first := stored(t, `{'input':'I am [EMAIL_1]','earlier':[{'role':'user','content':'Hi'},{'role':'assistant','content':'Who?'}],'reply':{'output':'Hello','events':[]}}`)
	second := stored(t, `{'input':'Mail [EMAIL_1]','earlier':[{'role':'user','content':'I am [EMAIL_2]'}],
		'reply':{'output':'Sent','events':[{'tool':'mail','args':{'to':'[EMAIL_2]'},'result':1}]},'evaluations':[{'evaluator':'e','outcome':'Fail',
		'expect':{'output':{'contains':['sorry']},'forbidden':[{'tool':'x'},{'tool':'mail'}]},
		'scores':[{'check':'output.contains[0]','outcome':'Fail'},{'check':'forbidden[1]','outcome':'Fail','event':0}]}]}`)
	scenario := promoted(t, Request{Trace: second, Traces: []*production.Trace{first, second}, Grain: Thread, Mocks: true}).Scenario
	same(t, scenario.Turns, `[{'input':'Hi'},{'input':'I am user1@example.com'},{'input':'Mail user2@example.com','expect':{'output':{'contains':['sorry']}}}]`)
	same(t, scenario.Expect, `{'forbidden':[{'tool':'mail'}]}`)
	same(t, scenario.Tools[0].Replies[0].Args, `{'to':'user1@example.com'}`)
}

func TestAStepIsTheDecisionThatWentWrong(t *testing.T) {
	bad := stored(t, `{'prompts':[{'system':'Be careful','tools':[{'type':'function','function':{'name':'refund','description':'Pays','parameters':{'type':'object'}}},{'name':'mail','input_schema':{'type':'object'}}]}],
		'reply':{'turns':[{'input':'Hi','output':'Yes?'},{'input':'Refund 1','output':'Done'},{'input':'Bye'}],
		'events':[{'tool':'get_order','error':'busy','turnIndex':1},{'tool':'refund','args':{'amount':50},'spanId':'s2','turnIndex':1}]}}`)
	good := asked(t, "", `{'tool':'refund','args':{'amount':5}}`, `{'tool':'mail'}`)
	for _, grain := range []Grain{Turn, Step} {
		scenario := promoted(t, Request{Trace: bad, Grain: grain, Mocks: true, Good: &Good{File: &good.Reply}}).Scenario
		same(t, scenario.Expect, `{'required':[{'tool':'refund','args':{'amount':5}}],'forbidden':[{'tool':'refund','args':{'amount':50}}]}`)
		same(t, []string{*scenario.Input, scenario.Source.Span}, `['Refund 1','s2']`)
		same(t, scenario.Tools[:2], `[{'name':'refund','description':'Pays','inputSchema':{'type':'object'}},{'name':'mail','inputSchema':{'type':'object'}}]`)
		if grain == Step {
			same(t, scenario.Step, `{'system':'Be careful','messages':[{'role':'user','content':'Hi'},{'role':'assistant','content':'Yes?'},{'role':'assistant','tool':'get_order','result':{'error':'busy'}}]}`)
		}
	}
}

func TestWhatComesFromOutsideTheStoreIsRedacted(t *testing.T) {
	good := asked(t, "", `{'tool':'refund','args':{'first_name':'Ann','to':'ann@corp.test'},'result':'paid Ann'}`)
	draft := promoted(t, Request{
		Trace: asked(t, "I am [FIRST_NAME_1]"), Grain: Turn, Mocks: true, Good: &Good{File: &good.Reply},
		Labels: []label.Label{{Verdict: label.Wrong, Cause: "guardrail_gap", Comment: "ann@corp.test got nothing"}},
	})
	if text, _ := yamltext.Scenario(draft.Scenario, draft.Comments); strings.Contains(string(text), "Ann") || strings.Contains(string(text), "corp.test") || draft.Scenario.Cause != "guardrail_gap" {
		t.Errorf("%s", text)
	}
}

func TestTheReviewDecides(t *testing.T) {
	bad := asked(t, "Hi")
	for want, labels := range map[string][]label.Label{
		"evalatch label add t1 --verdict wrong": nil,
		"is labelled correct":                   {{Verdict: label.Wrong}, {Verdict: label.Correct, Expert: true}},
	} {
		if _, err := Promote(&Request{Trace: bad, Labels: labels, Grain: Turn}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	scenario := promoted(t, Request{Trace: bad, Grain: Turn, Labels: []label.Label{{Verdict: label.Correct}, {Verdict: label.PartlyCorrect, Comment: "It was rude."}}}).Scenario
	if len(scenario.Expect.Assertions) != 1 || !strings.HasSuffix(scenario.Expect.Assertions[0], "It was rude.") || scenario.Todo != nil {
		t.Errorf("%s", encode(scenario))
	}
}

func TestMostSimilarWantsTheSameKindOfRequest(t *testing.T) {
	bad, near, far := asked(t, "Please refund order 1", refund), asked(t, "Please refund order 2", permission, refund), asked(t, "Where is my order", lookup)
	near.ID, far.ID = "near", "far"
	if got := MostSimilar(bad, []*production.Trace{far, near}); got != near || MostSimilar(bad, []*production.Trace{far}) != nil {
		t.Errorf("got %v", got)
	}
}

func TestEveryDraftLoadsRejectsItsTraceAndAcceptsTheGoodOne(t *testing.T) {
	conversation := rapid.Custom(func(t *rapid.T) *production.Trace {
		turns := rapid.SliceOfN(rapid.IntRange(0, 2), 0, 8).Draw(t, "turns")
		slices.Sort(turns)
		var events []string
		for _, turn := range turns {
			pick := func(name string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, name) }
			events = append(events, fmt.Sprintf(`{%s%s%s,'turnIndex':%d}`,
				pick("name", `'tool':'refund'`, `'tool':'ship'`, `'tool':'get_order'`, `'tool':'check_it'`, `'handoff':'desk'`, `'approval':'granted'`, `'state':'a'`),
				pick("args", ``, `,'args':{}`, `,'args':'text'`, `,'args':{'id':1}`, `,'args':{'id':2,'in':['a','b']}`, `,'args':{'ids':['b','a'],'to':'[EMAIL_1]'}`, `,'args':{'id':null}`),
				pick("answer", ``, `,'result':null`, `,'result':{'ok':'[CARD_1]'}`, `,'result':2`, `,'error':'no'`, `,'error':{'code':5}`), turn))
		}
		return stored(t, `{'reply':{'turns':[{'input':'a'},{'input':''},{'input':'c','output':{'k':1}}],'events':[`+strings.Join(events, ",")+`]}}`)
	})
	rapid.Check(t, func(t *rapid.T) {
		bad, good := conversation.Draw(t, "bad"), conversation.Draw(t, "good")
		for _, grain := range Grains {
			draft := promoted(t, Request{Trace: bad, Grain: grain, Mocks: true, Good: &Good{File: &good.Reply}})
			if grain == Thread && draft.Scenario.Reference == nil {
				t.Fatalf("the good trace fails %s", encode(draft.Scenario.Expect))
			}
			if itself := promoted(t, Request{Trace: bad, Grain: grain, Good: &Good{File: &bad.Reply}}); itself.CodeChecks > 0 {
				t.Fatalf("a trace differs from itself in %s", encode(itself.Scenario.Expect))
			}
		}
	})
}
