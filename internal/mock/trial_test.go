package mock_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/internal/mock"
	"github.com/evalatch/evalatch/internal/trace"
)

const shop = `
initialState: {count: 0, orders: {"1": {paid: true, note: rush}}}
tools:
- name: refund
  description: Refunds an order.
  inputSchema: {type: object, required: [order], properties: {order: {type: string}}}
  replies:
  - {args: {order: flaky}, times: 2, error: bank timeout}
  - {where: "state.orders[?args.order].?refunded.orValue(false)", error: refunded already}
  - result: {ok: true}
    effectFrom: "{'orders': {args.order: {'refunded': dyn(true), 'note': dyn(null)}}}"
- name: count
  replies: [{resultFrom: state.count, effectFrom: "{'count': state.count + 1}"}]
- name: echo
  replies: [{resultFrom: args.value}]
- name: slow
  replies: [{result: done, delay: 1h, effect: {started: true}}]
- name: picky
  replies: [{args: {id: 1}, result: null}]
- {name: search, class: read}
- {name: "delete_*", class: write}
`

func openShop(t *testing.T) *mock.Trial {
	trial := mock.NewServer().Open(compile(t, shop), "session", "trace", "http://mocks.test/")
	t.Cleanup(trial.Close)
	return trial
}

// lines shows events as "tool args result" or "tool args !error".
func lines(events []trace.ReplyEvent) []string {
	var shown []string
	for _, event := range events {
		line := event.Tool + event.Approval + " " + string(event.Args) + " " + string(event.Result)
		if event.Error != nil {
			line += "!" + strings.Trim(string(event.Error), `"`)
		}
		shown = append(shown, strings.Join(strings.Fields(line), " "))
	}
	return shown
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// doubts wants no doubt if reason is empty.
func doubts(t *testing.T, trial *mock.Trial, reason string) {
	t.Helper()
	if doubt := trial.Doubt(); (doubt == nil) != (reason == "") || doubt != nil && !strings.Contains(doubt.Error(), reason) {
		t.Errorf("the doubt is %v, want %q", doubt, reason)
	}
}

func TestRepliesGoByArgumentsTimesAndState(t *testing.T) {
	trial := openShop(t)
	for _, order := range []string{"flaky", "1", "flaky", "flaky", "1"} {
		trial.Invoke(t.Context(), "refund", []byte(`{"order": "`+order+`"}`))
	}
	calls := trial.Calls()
	same(t, []string{
		`refund {"order":"flaky"} !bank timeout`,
		`refund {"order":"1"} {"ok":true}`,
		`refund {"order":"flaky"} !bank timeout`,
		`refund {"order":"flaky"} {"ok":true}`,
		`refund {"order":"1"} !refunded already`,
	}, lines(calls))
	var last int64
	for _, call := range calls {
		if call.SeenBy != trace.SeenByMock || call.StartMicros <= last || call.EndMicros <= call.StartMicros {
			t.Errorf("after %d comes %+v", last, call.Origin)
		}
		last = call.EndMicros
	}
	same(t, `{"count":0,"orders":{"1":{"paid":true,"refunded":true},"flaky":{"refunded":true}}}`, string(trial.State()))
	same(t, 0, len(trial.Calls()))
	doubts(t, trial, "")
}

func TestEveryCallIsRecorded(t *testing.T) {
	const noAnswer = "!the mock has no answer to this call"
	for _, c := range []struct{ tool, args, want, doubt string }{
		{"echo", `{"value": 12345678901234567891}`, `echo {"value":12345678901234567891} 12345678901234567891`, ""},
		{"count", ``, `count {} 0`, ""},
		{"picky", `{"id": 1.0}`, `picky {"id":1} null`, ""},
		{"drop_table", `{}`, `drop_table {} !there is no tool \"drop_table\`, ""},
		{"", `{}`, `(no name) {} !there is no tool \"\`, ""},
		{"refund", `{"order": 1}`, `refund {"order":1} !the arguments do not fit the tool's schema: at '/order': got number, want string`, ""},
		{"refund", `[1]`, `refund [1] !the arguments must be a JSON object`, ""},
		{"refund", `{order`, `refund "{order" !the arguments must be a JSON object`, ""},
		{"picky", `{"id": 2}`, `picky {"id":2} ` + noAnswer, "mock tool picky: no reply fits call 1"},
		{"echo", `{}`, `echo {} ` + noAnswer, "mock tool echo: replies[0]: cannot evaluate args.value"},
		{"search", `{}`, `search {} ` + noAnswer, "has no replies"},
	} {
		trial := openShop(t)
		result, failure := trial.Invoke(t.Context(), c.tool, []byte(c.args))
		same(t, []string{c.want}, lines(trial.Calls()))
		same(t, strings.Contains(c.want, "!"), failure != "" && result == nil)
		doubts(t, trial, c.doubt)
	}
}

func TestAReplyThatCannotBeEvaluatedChangesNothing(t *testing.T) {
	for _, reply := range []string{`{where: args.x, result: 1, effect: {a: 1}}`, `{resultFrom: args.z, effect: {a: 1}}`, `{result: 1, effectFrom: args.x}`} {
		trial := mock.NewServer().Open(compile(t, "tools: [{name: a, replies: ["+reply+"]}]"), "s", "t", "")
		trial.Invoke(t.Context(), "a", []byte(`{"x": 1}`))
		doubts(t, trial, "replies[0]")
		same(t, "{}", string(trial.State()))
	}
}

func TestWhatATrialOffers(t *testing.T) {
	trial := openShop(t)
	same(t, []string{"refund", "count", "echo", "slow", "picky"}, trial.Mocked())
	schemas := trial.Schemas()
	same(t, 6, len(schemas))
	same(t, "Refunds an order.", schemas[0].Description)
	same(t, `search {"type":"object"}`, schemas[5].Name+" "+string(schemas[5].InputSchema.Raw))
	if url := trial.URLs().MCP; !strings.HasPrefix(url, "http://mocks.test/trials/") || url == openShop(t).URLs().MCP {
		t.Errorf("%s is not a URL of its own", url)
	}

	for _, source := range []string{"tools: [{name: search}]", "input: hello"} {
		bare := mock.NewServer().Open(compile(t, source), "s", "t", "http://mocks.test")
		if bare.URLs().MCP != "" || bare.URLs().HTTP != "" || bare.State() != nil || bare.Mocked() != nil {
			t.Errorf("%s gives %v, %s, %v", source, bare.URLs(), bare.State(), bare.Mocked())
		}
	}
}

func TestEffectsAreAtomic(t *testing.T) {
	trial := openShop(t)
	var group sync.WaitGroup
	for range 100 {
		group.Go(func() { trial.Invoke(t.Context(), "count", nil) })
	}
	group.Wait()
	result, _ := trial.Invoke(t.Context(), "count", nil)
	same(t, "100", string(result))
}

func TestADelayHoldsUpNoOtherCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trial := openShop(t)
		var group sync.WaitGroup
		group.Go(func() { trial.Invoke(t.Context(), "slow", nil) })
		synctest.Wait()
		trial.Invoke(t.Context(), "count", nil)
		group.Wait()
		calls := trial.Calls()
		same(t, []string{`slow {} "done"`, `count {} 0`}, lines(calls))
		same(t, time.Hour.Microseconds(), calls[0].EndMicros-calls[0].StartMicros)
		same(t, true, calls[1].EndMicros < calls[0].EndMicros)
	})
}

func TestAnAnswerThatTheAgentNeverHadIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trial := openShop(t)
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		trial.Invoke(impatient, "slow", nil)
		failure := make(chan string)
		go func() { _, text := trial.Invoke(t.Context(), "slow", nil); failure <- text }()
		synctest.Wait()
		same(t, []string{"slow {} !the caller left before the mock answered", "slow {} !the mock had not answered yet when the turn ended"}, lines(trial.Calls()))
		same(t, true, strings.Contains(string(trial.State()), `"started":true`))
		trial.Close()
		same(t, true, strings.Contains(<-failure, "has ended"))
		same(t, 0, len(trial.Calls()))
	})
}

func TestATrialHasLimits(t *testing.T) {
	for args, recorded := range map[string]int{`{}`: 1000, `{"a":"` + strings.Repeat("a", 6<<20) + `"}`: 2} {
		trial := openShop(t)
		for range recorded {
			trial.Invoke(t.Context(), "count", []byte(args))
		}
		doubts(t, trial, "")
		_, failure := trial.Invoke(t.Context(), "count", []byte(args))
		doubts(t, trial, "at most 1000 calls and 16 MiB")
		same(t, trial.Doubt().Error(), failure)
		same(t, recorded, len(trial.Calls()))
	}
}
