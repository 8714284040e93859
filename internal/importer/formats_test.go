package importer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/importer"
)

type sample struct {
	about, format, file, text string
	with                      options
	want                      string
}

var samples = []sample{
	{
		"both kinds", "agentcore", "a.json", `{"scenarios": [
		{"scenario_id": 7, "turns": [{"input": "Hi", "expected_response": "Hello"}, {"input": {"q": 1}, "expectedResponse": "Bye"}],
		 "assertions": ["Polite"], "expected_trajectory": ["a", "b", "a"], "metadata": {"x": 1}, "latency": 3},
		{"scenario_id": "sim", "input": "Help", "actor_profile": {"context": "New here", "goal": "Log in", "traits": {"mood": "calm"}}}]}`,
		options{Trajectory: importer.AnyOrder}, `
- id: "7"
  todo: [was not text, latency was not carried over]
  turns: [{input: Hi}, {input: '{"q":1}'}]
  expect:
    required: [{tool: a, outcome: any, min: 2}, {tool: b, outcome: any}]
    assertions: ["The agent's reply to the user's message number 1 agrees in substance with this: Hello", Polite]
    answer: Bye
- id: sim
  todo: [the case had none]
  simulate: {persona: "New here\nmood: calm", goal: "Log in\nBegin with exactly this message: Help", maxTurns: 10}`,
	},
	{
		"events in camel case, with criteria", "adk", "a.evalset.json", `{"evalSetId": "s", "evalCases": [{"evalId": "one",
		"sessionInput": {"appName": "app", "userId": "u", "state": {"tier": "gold"}}, "finalSessionState": {"done": true},
		"rubrics": [{"rubricId": "r", "rubricContent": {"textProperty": "Brief"}}],
		"conversation": [{"userContent": {"role": "user", "parts": [{"text": "Go"}, {"inlineData": {"data": "AA"}}]},
		  "finalResponse": {"parts": [{"text": "hm", "thought": true}, {"text": "Gone"}]},
		  "intermediateData": {"invocationEvents": [{"author": "x", "content": {"parts": [{"functionCall": {"id": "1", "name": "go", "args": {"to_Here": 1}}}]}}]}}]},
		{"evalId": "two", "conversationScenario": {"startingPrompt": "Hi", "conversationPlan": "Book", "userPersona": "NOVICE"}}]}`,
		options{Folder: beside("test_config.json", `{"criteria": {"tool_trajectory_avg_score": {"threshold": 1, "match_type": "ANY_ORDER"},
		"final_response_match_v2": 0.8, "safety_v1": 0.9,
		"rubric_based_tool_use_quality_v1": {"threshold": 1, "rubrics": [{"rubric_id": "a", "rubric_content": {"text_property": "Careful"}}]}}}`)}, `
- id: one
  todo: [inlineData was not carried over, safety_v1]
  input: Go
  context: {userId: u, state: {tier: gold}}
  expect:
    required: [{tool: go, args: {to_Here: 1}, where: size(args) == 1, outcome: any}]
    state: {done: true}
    assertions: [Brief, Careful]
    answer: Gone
- id: two
  todo: [safety_v1]
  simulate: {persona: NOVICE, goal: "Book\nBegin with exactly this message: Hi"}
  expect: {assertions: [Careful]}`,
	},
	{
		"bare turns", "adk", "a.test.json", `[{"query": "Hi", "expected_tool_use": [], "reference": "Hello"}]`, options{},
		`[{id: hi, todo: [ROUGE-1 score of 0.8], input: Hi, expect: {allowed: [], answer: Hello}}]`,
	},
	{
		"legacy", "adk", "a.evalset.json", `[{"name": "n", "data": [{"query": "Hi", "expected_tool_use": [{"tool_name": "t", "tool_input": {}}], "reference": "Hello"}]}]`,
		options{JudgeAnswers: true}, `[{id: "n", input: Hi, expect: {required: [{tool: t, where: size(args) == 0, outcome: any}], cel: ['calls.map(c, c.tool) == ["t"]'], answer: Hello}}]`,
	},
	{
		"configuration", "promptfoo", "promptfooconfig.yaml", `
prompts: [file://prompt.txt]
providers: [echo]
defaultTest:
  vars: {tone: kindly}
  assert: [{type: not-contains, value: sorry}]
tests:
- description: Lists
  vars: {city: [Oslo, no], user: {id: 010}}
  assert:
  - &has {type: contains, value: "{{ city }}"}
  - {<<: *has, transform: output.trim()}
  - {type: contains, value: x, weight: 0}
- file://more/*.csv
- vars: {city: Bern}
  options: {disableDefaultAsserts: true, transform: output.a}
  threshold: 0.5
  assert:
  - {type: assert-set, assert: [{type: latency, threshold: 1500}, {type: cost, threshold: 0.01}, {type: llm-rubric, value: Calm}]}
  - {type: llm-rubric, value: Warm, threshold: 0.9}
  - {type: contains, value: "{{ city | upper }}"}`,
		options{Folder: beside("prompt.txt", "Describe {{city}} {{tone}}\n", "more/a.csv", "city\nRome\n")}, `
- {id: lists-describe-oslo-kindly, todo: [transform], input: Describe Oslo kindly, context: {user: {id: "010"}}, expect: {output: {contains: [Oslo], excludes: [sorry]}}}
- {id: lists-describe-no-kindly, todo: [transform], input: Describe no kindly, context: {user: {id: "010"}}, expect: {output: {contains: ["no"], excludes: [sorry]}}}
- {id: describe-rome-kindly, input: Describe Rome kindly, expect: {output: {excludes: [sorry]}}}
- id: describe-bern-kindly
  todo: [Warm, upper, weighted score of 0.5, options.transform]
  input: Describe Bern kindly
  expect: {limits: {duration: 1.5s, costUSD: 0.01}, assertions: [Calm]}`,
	},
	{
		"table", "promptfoo", "tests.csv", "a,b,__expected1,__expected2,__config:__expected2:threshold,__description,_expected\n" +
			"1,2,Note: 3,latency,200,Sum,x\n1,3,\"contains-any:4, four\",fn:true,,,\n", options{Prompt: "{{a}}+{{b}}"}, `
- {id: sum, todo: [the column _expected], input: 1+2, expect: {output: {equals: "Note: 3"}, limits: {duration: 200ms}}}
- {id: 1-3, todo: [javascript], input: 1+3, expect: {output: {matches: [4|four]}}}`,
	},
	{
		"bare tests", "promptfoo", "tests.yaml", "- {vars: {a: x, b: z}, assert: [{type: factuality, value: Paris}]}", options{},
		`[{id: case, todo: [--prompt], context: {a: x, b: z}, expect: {answer: Paris}}]`,
	},
	{
		"export", "langsmith", "a.json", `{"version": 1, "dataset": {"name": "d"}, "examples": [
		{"id": "e1", "split": "test", "inputs": {"question": "Why?", "user": "u"}, "outputs": {"answer": "So", "expected_trajectory": ["a"], "score": 1}},
		{"inputs": {"messages": [{"role": "user", "content": "Rain?"}]}, "outputs": {"messages": [
		  {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": {"name": "w", "arguments": "{\"c\": 1}"}}]},
		  {"role": "tool", "content": "wet"}, {"role": "assistant", "content": "It rains"}]}}]}`, options{}, `
- {id: e1, tags: [test], todo: [outputs.score], input: "Why?", context: {user: u}, expect: {cel: ['calls.map(c, c.tool) == ["a"]'], answer: So}}
- {id: rain, input: "Rain?", expect: {required: [{tool: w, args: {c: 1}, where: size(args) == 1, outcome: any}], cel: ['calls.map(c, c.tool) == ["w"]'], answer: It rains}}`,
	},
	{
		"paths", "langsmith", "a.jsonl", `{"inputs": {"ask": {"text": "Why?", "lang": "en"}}, "outputs": {"gold": [{"t": "So"}], "x": {"steps": ["a"], "more": 1}}}`,
		options{InputPath: "inputs.ask.text", AnswerPath: "gold.-1.t", ToolsPath: "outputs.x.steps", Trajectory: importer.InOrder},
		`[{id: why, todo: ['{"more":1}'], input: "Why?", context: {ask: {lang: en}}, expect: {required: [{tool: a, outcome: any}], answer: So}}]`,
	},
	{"table", "langsmith", "a.csv", "input_topic,output_answer\nWhy?,So\n", options{}, `[{id: why, input: "Why?", expect: {answer: So}}]`},
	{
		"goldens", "deepeval", "a.json", `[{"input": "Hi", "actualOutput": "old", "expectedOutput": "Hello", "context": ["A", "B"], "name": "Greets",
		"expectedTools": [{"name": "t", "inputParameters": {"a": 1}, "output": "x"}], "custom_column_key_values": {"must": "rhyme"}},
		{"scenario": "Wants a refund", "expected_outcome": "Refunded", "persona": {"characteristics": "Curt"}, "turns": [{"role": "user", "content": "Oi"}]}]`, options{}, `
- id: greets
  todo: [rhyme, "expectedTools[0].output"]
  input: Hi
  expect:
    required: [{tool: t, args: {a: 1}, where: size(args) == 1, outcome: any}]
    assertions: ["Nothing that the agent says contradicts this:\nA\nB"]
    answer: Hello
- {id: wants-a-refund, simulate: {persona: Curt, goal: Wants a refund, examples: ["user: Oi"]}, expect: {assertions: ["The conversation comes to this: Refunded"]}}`,
	},
	{
		"table", "deepeval", "a.csv", "input,actual_output,context,expected_tools\nHi,,A|B,a;b\nHo,,,\"[{\"\"name\"\": \"\"c\"\"}]\"\n", options{}, `
- {id: hi, input: Hi, expect: {required: [{tool: a, outcome: any}, {tool: b, outcome: any}], assertions: ["Nothing that the agent says contradicts this:\nA\nB"]}}
- {id: ho, input: Ho, expect: {required: [{tool: c, outcome: any}]}}`,
	},
	{
		"mapping", "flat", "a.json", `{"scenario_id": "a", "input": "更新して", "expected_result": "更新済み", "required_tools": ["check"],
		"forbidden_tools": ["mail", "refund and delete"], "assertions": ["丁寧"], "risk_level": "high"}`, options{}, `
- {id: a, risk: high, todo: [is not the name of a tool], input: 更新して, expect: {required: [{tool: check}], forbidden: [{tool: mail}], assertions: ["The agent brings about this result: 更新済み", 丁寧]}}`,
	},
	{
		"words for nothing", "flat", "a.csv", "input,required_tools,forbidden_tools\na,,N/A\nb,none,-\n", options{},
		`[{id: a, todo: [the case had none], input: a}, {id: b, todo: [write what is required], input: b}]`,
	},
	{
		"checks that could never fail", "flat", "a.csv", "input,excludes,forbidden_tools\na,\"pin, card\",\nb,4.11111E+15,All\nc,\"1,000\",drop.\nd,\"[\"\"x, y\"\"]\",\n", options{}, `
- {id: a, todo: [is one text], input: a, expect: {output: {excludes: ["pin, card"]}}}
- {id: b, todo: [is one text, is not the name of a tool], input: b, expect: {output: {excludes: ["4.11111E+15"]}}}
- {id: c, todo: [is not the name of a tool], input: c, expect: {output: {excludes: ["1,000"]}}}
- {id: d, input: d, expect: {output: {excludes: ["x, y"]}}}`,
	},
	{
		"no tools, and risks", "deepeval", "a.json", `[{"input": "a", "expected_tools": [], "additional_metadata": {"Risk Level": "High"}},
		{"input": "b", "expected_output": "c", "additional_metadata": {"risk": "critical"}}, {"input": "d", "expected_output": "e", "additional_metadata": {"risk": "low"}}]`, options{},
		`[{id: a, risk: high, input: a, expect: {allowed: []}}, {id: b, todo: [set the risk], input: b, expect: {answer: c}}, {id: d, input: d, expect: {answer: e}}]`,
	},
	{
		"calls in other forms", "langsmith", "a.jsonl", `{"inputs": {"q": "a"}, "metadata": {"risk": "high"}, "outputs": {"messages": [` +
			`{"type": "ai", "data": {"additional_kwargs": {"tool_calls": [{"function": {"name": "f"}}]}}}, {"role": "assistant", "function_call": {"name": "g"}},` +
			`{"role": "assistant", "content": [{"type": "tool_use", "name": "h"}]}, {"role": "assistant", "content": "b"}]}}`, options{},
		`[{id: a, risk: high, input: a, expect: {cel: ['calls.map(c, c.tool) == ["f", "g", "h"]'], answer: b}}]`,
	},
	{
		"prompts by their files", "promptfoo", "a.yaml", "prompts: {p.txt: Short}\ntests: [{vars: {q: b}, assert: [{type: contains, value: c}]}]", options{Folder: beside("p.txt", "a {{q}}")},
		`[{id: a-b, input: a b, expect: {output: {contains: [c]}}}]`,
	},
	{
		"a hosted prompt and a simulated user", "promptfoo", "a.yaml", "prompts: ['langfuse://a']\ntests: [{provider: {id: 'promptfoo:simulated-user'}}]", options{},
		`[{id: langfuse-a, todo: [write simulate, finish the input], input: "langfuse://a"}]`,
	},
	{
		"other columns", "flat", "a.csv", "質問,Owner,Must not,Risk\nHi,Kim,swear,高\nHi,Lee,,\n", options{Rename: map[string]string{"質問": "input"}, Ignore: []string{"owner"}},
		`[{id: hi, risk: high, todo: ['Must not was not carried over'], input: Hi}, {id: hi-2, todo: [the case had none], input: Hi}]`,
	},
	{
		"mapping", "expected", "a.yaml", `
id: 12
input: Look
allowed_mode: read_only
expected:
  final_output: {includes: [no, "a, b"]}
  tool_calls: {required: [ci.read], forbidden: [git.push]}
  trajectory: {must_not: [write_before_human_approval, loop]}`, options{}, `
- id: "12"
  todo: [loop, spec.tools]
  input: Look
  expect: {required: [{tool: ci.read}], forbidden: [{tool: git.push}], output: {contains: ["no", "a, b"]}, permissions: {mode: read, approvalBefore: write}}`,
	},
	{
		"table", "evalatch", "a.csv", "id,Risk,input,expect,note\na,HIGH,Hi,\"{\"\"allowed\"\":[]}\",x\nb,,Ho,,\n", options{},
		`[{id: a, risk: high, todo: [note], input: Hi, expect: {allowed: []}}, {id: b, todo: [the case had none], input: Ho}]`,
	},
}

func TestEachFormatIsRecognisedAndRead(t *testing.T) {
	for _, s := range samples {
		t.Run(s.format+" "+s.about, func(t *testing.T) {
			result := imported(t, s.file, s.text, s.with)
			equal(t, result.Format, s.format)
			holds(t, result, s.want)
			equal(t, imported(t, "-", "\ufeff"+strings.ReplaceAll(s.text, "\n", "\r\n"), s.with).Digest, result.Digest)
			for _, asYAML := range []bool{true, false} {
				_, err := result.Manifest("a", asYAML, compiler)
				must(t, err)
			}
		})
	}
}

func TestBadFilesAreRefusedWithTheirCause(t *testing.T) {
	for _, test := range []struct {
		file, text string
		with       options
		want       string
	}{
		{"a.csv", " \n", options{}, "is empty"},
		{"a.csv", "id,input\n", options{}, "holds no case"},
		{"a.csv", "a,b\n1,2\n", options{}, "--rename question=input"},
		{"a.json", `{"a": 1}`, options{}, "format is not known"},
		{"a.csv", "id,input\n\x82\xa0,a\n", options{}, "line 2 is not text in the expected encoding"},
		{"a.csv", "Title\nid,input,risk\na,b,hgih\n", options{}, `row 3: risk: "hgih" is not allowed; did you mean "high"?`},
		{"a.csv", "id,input\na,b\na,c\n", options{}, `row:3: the id "a" is already used at row:2`},
		{"a.csv", "id,input\na,b,c\n", options{}, "row 2: \"c\" is in column 3"},
		{"a.csv", "input,required_tools,forbidden_tools\nHi,a,b\nHi, Kim,refund,\n", options{}, "row 3: it has 4 cells, and other rows have 3"},
		{"a.csv", "input,excludes\na,#NAME?\n", options{}, "row 2: excludes: #NAME? is a spreadsheet's error"},
		{"a.jsonl", strings.Repeat(`{"query": "a", "reference": "b"}`+"\n", 2), options{}, "--rename question=input"},
		{"a.csv", "input,forbidden_tools\na,\"[rm, mv]\"\n", options{}, "is not a JSON list"},
		{"a.csv", "input\na\n", options{JudgeAnswers: true}, "--judge-answers means nothing"},
		{"a.csv", "```\ninput\na\n```", options{}, "Markdown fence"},
		{"a.csv", "input\na\n", options{Format: "adc"}, `did you mean "adk"`},
		{"a.csv", "input,q\na,b\n", options{Rename: map[string]string{"q": "input"}}, "two columns"},
		{"a.jsonl", `{"turns": [{"input": "a"}]}` + "\n" + `{"turns": ["a"]}`, options{}, "line 2: turns[0]: must be a mapping"},
		{"a.jsonl", `{"inputs": {"a": "b"}}`, options{AnswerPath: "outputs.z"}, "--answer-path: no example has that"},
		{"a.jsonl", `{"id": "a", "input": "b", "expect": {"forbiden": []}}`, options{}, `did you mean "forbidden"`},
		{"a.yaml", "tests: file://../secret.yaml", options{Folder: beside()}, "outside the imported file's folder"},
		{"a.yaml", "tests: file://gone.yaml", options{Folder: beside()}, "gone.yaml"},
		{"a.yaml", "tests: file://make.py", options{}, "is not read"},
		{"a.yaml", "prompts: [a]\nscenarios: [{config: []}]", options{}, "cases would be lost"},
		{"a.yaml", "apiVersion: evalatch.dev/v1alpha1\nkind: EvalDataset", options{}, "own format already"},
		{"a.xls", "\xd0\xcf\x11\xe0", options{}, "save it as CSV"},
	} {
		if _, err := try(test.file, test.text, test.with); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q gives %v, want %q", test.text, err, test.want)
		}
	}
}

func TestPublicDatasetsImportWithTheirCaseCounts(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/data/datasets/*/*.*")
	if len(files) == 0 {
		t.Skip("../shared/data is not beside the repository")
	}
	// The counts are of cases, and of those that are left with a todo.
	want := map[string][2]int{
		"crypto_payroll_eval_set.evalset.json": {5, 0}, "kagent-helm.evalset.json": {1, 1}, "legacy-brand-search.evalset.json": {1, 1},
		"order_query.test.json": {1, 1}, "starter-basic.evalset.json": {2, 2},
		"cli-batch-simulate-ds.jsonl": {1, 0}, "cli-ondemand-simulate-ds.jsonl": {1, 0}, "cli-predefined-v1.jsonl": {3, 0},
		"cli-simulated-v1.jsonl": {3, 0}, "samples-continuous_insights_scenarios.jsonl": {5, 0},
		"csv-metadata.tests.csv": {3, 0}, "simple-test.tests.csv": {3, 2}, "openai-agents.promptfooconfig.yaml": {3, 0},
		"opentelemetry.promptfooconfig.yaml": {2, 2}, "google-adk.promptfooconfig.yaml": {1, 1}, "google-adk-workflow.promptfooconfig.yaml": {1, 1},
	}
	got := map[string][2]int{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		result := imported(t, file, string(text), options{Folder: os.DirFS(filepath.Dir(file))})
		equal(t, result.Format, filepath.Base(filepath.Dir(file)))
		_, err = result.Manifest("a", true, compiler)
		must(t, err)
		got[filepath.Base(file)] = [2]int{len(result.Scenarios), result.Drafts}
	}
	equal(t, got, want)
}

// fuzz holds that any file is refused or gives scenarios that load, and the same ones each time.
func fuzz(f *testing.F, format string) {
	for _, s := range samples {
		if s.format == format {
			f.Add(s.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		result, err := try("-", text, options{Format: format})
		if err != nil {
			return
		}
		equal(t, imported(t, "-", text, options{Format: format}).Digest, result.Digest)
		var lines []byte
		for _, scenario := range result.Scenarios {
			lines = fmt.Appendf(lines, "%s\n", scenario)
		}
		equal(t, imported(t, "a.jsonl", string(lines), options{}).Digest, result.Digest)
	})
}

func FuzzAgentCore(f *testing.F) { fuzz(f, "agentcore") }
func FuzzADK(f *testing.F)       { fuzz(f, "adk") }
func FuzzPromptfoo(f *testing.F) { fuzz(f, "promptfoo") }
func FuzzLangSmith(f *testing.F) { fuzz(f, "langsmith") }
func FuzzDeepEval(f *testing.F)  { fuzz(f, "deepeval") }
func FuzzFlat(f *testing.F)      { fuzz(f, "flat") }
func FuzzExpected(f *testing.F)  { fuzz(f, "expected") }
func FuzzEvalatch(f *testing.F)  { fuzz(f, "evalatch") }

func BenchmarkImport(b *testing.B) {
	for _, count := range []int{10, 100_000} {
		table := []byte("scenario_id,input,required_tools,forbidden_tools,assertions,risk_level\n")
		for i := range count {
			table = fmt.Appendf(table, "case-%d,Where is order %[1]d?,lookup_order,refund,The agent names order %[1]d.,high\n", i)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				imported(b, "a.csv", string(table), options{})
			}
		})
	}
}
