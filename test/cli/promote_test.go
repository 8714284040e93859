package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/production"
)

// refundChat is a conversation in OpenAI's form, in which the agent makes those calls about an order.
func refundChat(order string, tools ...string) string {
	messages := `{"role":"user","content":"Good morning. I am ann@corp.test. Please refund order ` + order + `. It came broken!"}`
	for _, tool := range tools {
		messages += fmt.Sprintf(`,{"role":"assistant","tool_calls":[{"id":%[1]q,"type":"function","function":{"name":%[1]q,"arguments":"{\"order\":\"%[2]s\"}"}}]}`+
			`,{"role":"tool","tool_call_id":%[1]q,"content":"{\"ok\":true}"}`, tool, order)
	}
	return `[` + messages + `,{"role":"assistant","content":"Done."}]`
}

func (p *project) importChat(chat string) (id string) {
	p.t.Helper()
	p.stdin = chat
	p.evalatch("trace", "import", "-").exits(exitPassed)
	var newest []production.Summary
	must(p.t, json.Unmarshal([]byte(p.evalatch("trace", "list", "-o", "json").exits(exitPassed).stdout.String()), &newest))
	return newest[0].ID
}

// refunder calls those mock tools if it is asked for a refund, with the order if it is told it.
func refunder(t *testing.T, tools ...string) (url string) {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			Input string
			Eval  struct{ Tools struct{ HTTP string } }
		}
		if json.NewDecoder(r.Body).Decode(&asked) != nil {
			return
		}
		for i := 0; i < len(tools) && strings.Contains(asked.Input, "refund"); i++ {
			order := map[bool]string{true: "1042"}[strings.Contains(asked.Input, "1042")]
			if answer, err := http.Post(asked.Eval.Tools.HTTP+"/"+tools[i], "application/json", strings.NewReader(`{"order":"`+order+`"}`)); err == nil {
				_ = answer.Body.Close()
			}
		}
		_, _ = io.WriteString(w, `{"output":"Done."}`)
	}))
}

func TestAPromotedTraceBlocksItsFaultPassesTheFixAndShrinks(t *testing.T) {
	p := newProject(t)
	bad, good := p.importChat(refundChat("1042", "refund")), p.importChat(refundChat("1042", "check_permission", "refund"))
	promote := []string{"dataset", "promote", bad, "--grain", "turn", "--risk", "high", "--id", "asks-first"}
	p.evalatch(promote[:5]...).isRefused("--risk high, medium or low")
	p.evalatch(promote...).isRefused("evalatch label add " + bad + " --verdict wrong")
	p.evalatch("label", "add", bad, "--verdict", "wrong", "--cause", "instruction_missing").exits(exitPassed)
	p.evalatch("label", "add", good, "--verdict", "correct").exits(exitPassed)
	p.evalatch(append(promote, "--good", "nothing.json")...).isRefused("neither a file nor a stored trace")
	p.write("good.txt", `{"events": [{"tool": "refund", "arguments": {}}]}`)
	p.evalatch(append(promote, "--good", "good.txt")...).isRefused("good.txt", "arguments")
	p.evalatch(append(promote, "--turn", "1")...).isRefused("0 to 0")

	promoted := p.evalatch(promote...).exits(exitPassed)
	contains(t, promoted.stderr.String(), "compared with "+good)
	contains(t, promoted.stdout.String(), "provenance: production", "cause: instruction_missing", "I am user1@example.com.", "first: {tool: check_permission}")
	p.write("cases.yaml", promoted.stdout.String())
	faulty, fixed := refunder(t, "refund"), refunder(t, "check_permission", "refund")
	p.run("--target", faulty).exits(exitFailed)
	p.run("--target", fixed).exits(exitPassed)

	minimize := []string{"dataset", "minimize", "-f", "cases.yaml", "asks-first", "--target"}
	small := p.evalatch(append(minimize, faulty, "--good-target", fixed)...).exits(exitPassed)
	contains(t, small.stderr.String(), "calls the real agent", "following order[0]")
	contains(t, small.stdout.String(), "input: refund 1042.\n", "counterexamples:")
	contains(t, p.evalatch(append(minimize, fixed)...).exits(exitInconclusive).stderr.String(), "does not reproduce")
	contains(t, p.evalatch(append(minimize, agentDown(t))...).exits(exitInconclusive).stderr.String(), "the agent cannot be tried")
	p.evalatch(append(minimize, faulty, "--good-target", faulty)...).isRefused("the good agent does not pass")
	p.evalatch(append(minimize, uncalledAgent(t), "--budget", "2")...).isRefused("needs at least 9")
	p.evalatch("dataset", "minimize", "-f", "cases.yaml", "ask-first", "--target", faulty).isRefused("did you mean asks-first")
	p.write("cases.yaml", small.stdout.String())
	p.run("--target", faulty).exits(exitFailed)
	p.run("--target", fixed).exits(exitPassed)
}

func TestMinimizeStartsAnAgentThatIsACommand(t *testing.T) {
	p := newProject(t)
	p.write("cases.yaml", "- {id: never, input: Hello there. Please refund order 1042. Thanks., context: {user: u7}, expect: {forbidden: [{tool: refund}]}}\n")
	p.write("run.yaml", manifest("EvalRun", "local", "dataset: {name: cases}", "target: {path: /eval, command: ['"+binary(t, "demo-agent")+"', -listen, '127.0.0.1:$(PORT)']}"))
	small := p.evalatch("dataset", "minimize", "-f", ".", "never").exits(exitPassed).stdout.String()
	contains(t, small, "refund", "1042")
	lacks(t, small, "Hello", "Thanks")
}

func TestSavingClustersAgainTakesOutATraceThatNoLongerLooksFailed(t *testing.T) {
	p := newProject(t)
	ids := []string{p.importChat(refundChat("1", "refund")), p.importChat(refundChat("2", "refund")), p.importChat(refundChat("3", "refund"))}
	contains(t, p.evalatch("trace", "cluster").exits(exitPassed).stderr.String(), "left out 3 of 3 traces")
	found := p.evalatch("trace", "cluster", "--all", "--save").exits(exitPassed).stdout.String()
	contains(t, found, "3 traces (100%): each acts last with refund")
	for _, id := range ids[:2] {
		p.evalatch("label", "add", id, "--verdict", "wrong").exits(exitPassed)
	}
	p.evalatch("trace", "cluster", "--save").exits(exitPassed)
	listed := p.evalatch("trace", "list", "--in-cluster", strings.Fields(found)[0]).exits(exitPassed).stdout.String()
	contains(t, listed, ids[:2]...)
	lacks(t, listed, ids[2])
}
