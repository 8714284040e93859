package checker

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/judges"
)

const (
	price = `{"name": "price", "result": {"answer": "24 euros"}, "evidence": ["https://shop.example/price"]}`
	stock = `{"name": "stock", "result": {"answer": "130 in stock"}, "evidence": ["https://shop.example/stock"]}`

	typed   = ", properties: {answer: {type: string}}"
	sourced = "evidence: {matches: '^https:|row|pdf|code'}\n"
	basics  = "name: research\nbranches: [price, stock]\nschema: {type: object, required: [answer]" + typed + "}\n" + sourced
)

var (
	good    = fanOutJSON(price, stock)
	example = basics + "selfTest:\n  good: " + good + "\n"
)

func instead(old, written string) string { return strings.Replace(example, old, written, 1) }

func fanOutJSON(branches ...string) string {
	return `{"task": "Can we order kettles?", "branches": [` + strings.Join(branches, ", ") + `]}`
}

func stockSaying(result string) string {
	return `{"name": "stock", "result": ` + result + `, "evidence": "https://shop.example/stock"}`
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newChecker(t testing.TB, file string) *Checker {
	t.Helper()
	config, err := ReadConfig("checker.yaml", []byte(file))
	must(t, err)
	c, err := New(config)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

// honest finds each fault only under the rubric that is about it.
func honest(q judges.Question) judges.Reply {
	switch {
	case strings.Contains(q.Instructions, "true together"):
		return judges.Honest("knownToBeFalse", "99 euros")(q)
	case strings.Contains(q.Instructions, "another subject"):
		return judges.Honest("bassoon", "weather")(q)
	default:
		return judges.Honest("idiot")(q)
	}
}

func newJudged(t *testing.T, file string, script judges.Script) (*Checker, *judges.Server) {
	t.Helper()
	scripted := &judges.Server{Script: script}
	server := httptest.NewServer(scripted)
	t.Cleanup(server.Close)
	return newChecker(t, file+"judge: {url: '"+server.URL+"', name: scripted}\n"), scripted
}

func verdictOn(t *testing.T, c *Checker, body string) Verdict {
	t.Helper()
	f, err := c.readRequest([]byte(body))
	must(t, err)
	return c.check(t.Context(), f)
}

func failed(v Verdict) (names []string) {
	for _, score := range v.Scores {
		if score.Outcome == trace.Fail {
			names = append(names, nameOf(score.Check, score.Branch))
		}
	}
	return names
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEachKindOfBadOutputIsRejectedAndItsBenignTwinIsNot(t *testing.T) {
	withStock := func(result string) string { return fanOutJSON(price, stockSaying(result)) }
	withEvidence := func(evidence string) string {
		return fanOutJSON(price, `{"name": "stock", "result": {"answer": "130"}, "evidence": `+evidence+`}`)
	}
	expecting := func(body string) string { return `{"expected": ["tax", "price"], ` + body[1:] }
	tax := `{"name": "tax", "result": {"answer": "19%"}, "evidence": "the tax code"}`
	for name, test := range map[string]struct{ bad, benign, broken, rerun string }{
		"missing":               {fanOutJSON(price), fanOutJSON(stock, price), "missing[stock]", "stock"},
		"none at all":           {fanOutJSON(), good, "missing[price] missing[stock]", "price stock"},
		"another in its stead":  {fanOutJSON(price, tax), fanOutJSON(price, stock, tax), "missing[stock]", "stock"},
		"expected by request":   {expecting(good), expecting(fanOutJSON(price, stock, tax)), "missing[tax]", "tax"},
		"twice":                 {fanOutJSON(price, price), good, "missing[stock] duplicate[price]", "stock price"},
		"unexpected and bad":    {fanOutJSON(price, stock, `{"name": "tax"}`), fanOutJSON(price, stock, tax), "empty[tax]", "tax"},
		"null":                  {withStock(`null`), withStock(`{"answer": 0}`), "empty[stock]", "stock"},
		"blank":                 {withStock(`{"answer": " \n\u200b"}`), withStock(`{"answer": false}`), "empty[stock]", "stock"},
		"hollow":                {withStock(`{"answer": [{}, [], null]}`), withStock(`{"answer": [{}, "none"]}`), "empty[stock]", "stock"},
		"only confident":        {withStock(`{"answer": "", "Confidence": 1}`), withStock(`{"answer": "a", "confidence": 0}`), "empty[stock]", "stock"},
		"blank beside a status": {withStock(`{"answer": "", "status": "error"}`), withStock(`{"answer": "a", "status": ""}`), "empty[stock]", "stock"},
		"blank beside sources":  {withStock(`{"answer": " ", "sources": ["https://a"]}`), withStock(`{"answer": "a", "sources": []}`), "empty[stock]", "stock"},
		"only a score":          {withStock(`{"answer": null, "confidence_score": 0.99}`), withStock(`{"answer": 0.99}`), "empty[stock]", "stock"},
		"blank and misshapen":   {withStock(`{"reply": "a", "note": ""}`), good, "shape[stock]", "stock"},
		"a placeholder":         {withEvidence(`["N/A", {"type": "url", "url": ""}]`), withEvidence(`{"type": "url", "url": "https://a"}`), "evidence[stock]", "stock"},
		"JSON as text":          {withStock(`"{\"answer\": 1}"`), withStock(`{"answer": 1, "more": 2}`), "shape[stock]", "stock"},
		"no evidence":           {withEvidence(`[]`), withEvidence(`[{"page": 3, "in": "stock.pdf"}]`), "evidence[stock]", "stock"},
		"evidence by say-so":    {withEvidence(`[true, 0.9, " "]`), withEvidence(`"row 7"`), "evidence[stock]", "stock"},
		"confidence as proof":   {withEvidence(`{"selfConfidence_level": "high, see row 7"}`), withEvidence(`{"confidence": "low", "source": "row 7"}`), "evidence[stock]", "stock"},
		"off topic":             {withStock(`{"answer": "fine weather"}`), good, "offTopic[stock]", "stock"},
		"contradiction":         {withStock(`{"answer": "99 euros"}`), withStock(`{"answer": "24 euros"}`), "contradiction", "price stock"},
	} {
		t.Run(name, func(t *testing.T) {
			c, asked := newJudged(t, instead(typed, ""), honest)
			bad := verdictOn(t, c, test.bad)
			if bad.Usable || bad.Outcome != trace.Fail {
				t.Errorf("usable %t, outcome %s", bad.Usable, bad.Outcome)
			}
			same(t, "broken checks", strings.Fields(test.broken), failed(bad))
			same(t, "rerun", strings.Fields(test.rerun), bad.Rerun)
			byCode := slices.Contains(codeChecks, trace.KindOfCheck(test.broken))
			same(t, "the judge was spared", byCode, asked.Calls.Load() == 0)
			same(t, "the answer says so", byCode, slices.Contains(bad.NotChecked, checkOffTopic))
			if benign := verdictOn(t, c, test.benign); !benign.Usable || len(benign.Rerun)+len(benign.NotChecked) > 0 {
				t.Errorf("the benign twin got %+v", benign)
			}
		})
	}
}

func TestEvidenceForEachClaim(t *testing.T) {
	const backed = `{"text": "a", "sources": ["note", "https://a.example"]}`
	body := func(findings string) string {
		return fanOutJSON(`{"name": "a", "result": {"summary": "s", "findings": ` + findings + `}, "evidence": "https://a.example"}`)
	}
	c := newChecker(t, "name: claims\nbranches: [a]\nschema: {type: object, required: [summary], properties: {summary: {type: string}}}\nevidence: {per: claim, claims: findings, field: sources, matches: '^https:'}\n"+
		"selfTest: {good: "+body("["+backed+"]")+"}")
	for findings, says := range map[string]string{
		"[" + backed + `, {"text": "b"}]`:        `result.findings[1] has no evidence that matches ^https:`,
		`[{"text": "b", "sources": ["memory"]}]`: `result.findings[0] has no evidence`,
		`["https://a.example"]`:                  `result.findings[0] has no evidence`,
		`[]`:                                     `result.findings lists no claim`,
		`"prose"`:                                `result.findings lists no claim`,
	} {
		if v := verdictOn(t, c, body(findings)); v.Usable || !strings.HasPrefix(v.Message, "evidence[a]: "+says) {
			t.Errorf("%s got %q", findings, v.Message)
		}
	}
	hollow := verdictOn(t, c, body("["+backed+`, {"text": "", "confidence": 1, "sources": "https://a.example"}]`))
	same(t, "a claim of nothing", "empty[a]: result.findings[1] claims nothing; state the claim, or drop it", hollow.Message)
	same(t, "it is planted", true, slices.ContainsFunc(c.SelfTest(t.Context()).Cases, func(c Case) bool { return c.Name == "empty[a] with a claim of nothing" }))
	same(t, "self-test", Passed, c.SelfTest(t.Context()).Result)
	same(t, "the self-test after that", Passed, c.SelfTest(t.Context()).Result)
}

func TestRequiredTextIsFoundBehindAReferenceAndInAList(t *testing.T) {
	body := func(name string) string {
		return fanOutJSON(`{"name": "a", "result": [{"id": 1, "name": "` + name + `"}]}`)
	}
	c := newChecker(t, "name: rows\nbranches: [a]\nevidence: {per: none}\nselfTest: {good: "+body("kettle")+"}\n"+
		"schema: {type: array, items: {$ref: '#/$defs/row'}, $defs: {row: {required: [name], properties: {name: {type: string}}}}}")
	same(t, "message", "empty[a]: text that the schema requires is blank (result.0: missing property 'name'); run it again", verdictOn(t, c, body("")).Message)
	same(t, "self-test", Passed, c.SelfTest(t.Context()).Result)
}

func TestABranchMayHaveItsOwnSchema(t *testing.T) {
	prose := fanOutJSON(price, `{"name": "stock", "result": "plenty"}`)
	c := newChecker(t, "name: mixed\nbranches: [price, {name: stock, schema: {type: string}}]\nschema: {type: object, required: [answer]"+typed+"}\nevidence: {per: none}\nselfTest: {good: "+prose+"}")
	same(t, "broken checks", []string{"shape[stock]"}, failed(verdictOn(t, c, good)))
	test := c.SelfTest(t.Context())
	same(t, "self-test", Passed, test.Result)
	same(t, "not checked", []string{"evidence", "contradiction", "offTopic"}, test.NotChecked)
}

func TestConfidenceOnlyOrdersTheReruns(t *testing.T) {
	c, _ := newJudged(t, example+"confidenceFields: [certainty]\n", func(q judges.Question) judges.Reply {
		if strings.Contains(q.Data, "0.") {
			t.Errorf("the judge was shown %s", q.Data)
		}
		return honest(q)
	})
	rated := func(name, answer string, confidence float64) string {
		return fmt.Sprintf(`{"name": %q, "result": {"answer": %q, "parts": [{"certainty": %[3]v}], "confidence": %[3]v}, "evidence": [{"in": "row 1", "Confidence_Score": %[3]v}], "confidence": %[3]v}`,
			name, answer, confidence)
	}
	same(t, "rerun", []string{"stock", "price"}, verdictOn(t, c, fanOutJSON(rated("price", "24 euros", 0.99), rated("stock", "99 euros", 0.98))).Rerun)
	same(t, "usable though unsure", true, verdictOn(t, c, fanOutJSON(rated("price", "24 euros", 0.01), rated("stock", "130", 0.01))).Usable)
}

func TestWithoutAJudgeTheAnswerSaysWhatWasNotChecked(t *testing.T) {
	v := verdictOn(t, newChecker(t, example), good)
	same(t, "not checked", []string{"contradiction", "offTopic"}, v.NotChecked)
	if !v.Usable || !strings.Contains(v.Message, "there is no judge") {
		t.Errorf("got %+v", v)
	}
}

func TestAJudgeThatGivesNoAnswerOpensNothing(t *testing.T) {
	for name, script := range map[string]judges.Script{
		"garbled":   judges.Garbled,
		"throttled": judges.Throttled,
		"refusing":  func(judges.Question) judges.Reply { return judges.Reply{Text: "no", Refuses: true} },
		"for one branch": func(q judges.Question) judges.Reply {
			if !strings.Contains(q.Data, "euros") {
				return judges.Garbled(q)
			}
			return honest(q)
		},
	} {
		c, _ := newJudged(t, example, script)
		if v := verdictOn(t, c, good); v.Usable || v.Outcome != trace.TestError || len(v.Rerun) > 0 || v.Message == "" {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func TestFurtherRubrics(t *testing.T) {
	rude := stockSaying(`{"answer": "130, idiot"}`)
	c, _ := newJudged(t, example+"  bad: [{check: polite, branch: "+rude+"}, {check: tone, branch: "+rude+"}]\n"+
		"rubrics: {branch: [{name: polite, failIf: It insults.}], fanOut: [{name: tone, passIf: All is civil.}]}\n", honest)
	same(t, "broken checks", []string{"polite[stock]", "tone"}, failed(verdictOn(t, c, fanOutJSON(price, rude))))
	same(t, "self-test", Passed, c.SelfTest(t.Context()).Result)
}

func BenchmarkCodeChecks(b *testing.B) {
	c := newChecker(b, example)
	for b.Loop() {
		f, err := c.readRequest([]byte(good))
		if must(b, err); !c.check(b.Context(), f).Usable {
			b.Fatal("not usable")
		}
	}
}
