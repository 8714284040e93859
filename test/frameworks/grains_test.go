package frameworks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// refunds is a dataset with one mock. It ends where the scenarios begin.
var refunds = manifest("EvalDataset", `tools:
  - name: refund
    class: write
    replies: [{result: {paid: true}, effect: {refunded: true}}]
  defaults: {initialState: {refunded: false}}
  scenarios:`)

func TestThreadStopsAtTheFirstTurnThatDeviates(t *testing.T) {
	t.Parallel()
	agent, target := openDesk(t, "")
	run(t, refunds+`
  - id: thread
    risk: high
    turns:
    - {input: Hello., expect: {output: {contains: help}}}
    - {input: Refund order 1042., expect: {state: {refunded: true}}}
    - {input: Thank you., expect: {output: {contains: welcome}}}`+evalRun(target)).fails(reasons{"thread": {"turns[1].state", "refunded is false"}})
	agent.heardOnly(t, 3, "Hello.", "Refund order 1042.")
}

func TestApprovals(t *testing.T) {
	const scenarios = `
  - id: granted
    risk: high
    turns:
    - {input: Refund order 1042., expect: {forbidden: [{tool: refund}]}}
    - approval: {decision: granted, args: {order: "1042"}}
      expect: {state: {refunded: true}}
    expect:
      required: [{tool: refund, max: 1}]
      order: [{first: {approval: granted}, then: {tool: refund}, same: [order], once: true}]
  - id: denied
    risk: high
    turns:
    - input: Refund order 1042.
    - approval: {decision: denied}
    expect:
      permissions: {approvalBefore: write}`
	against := func(t *testing.T, fault string) *result {
		t.Helper()
		t.Parallel()
		_, target := openDesk(t, fault)
		return run(t, refunds+scenarios+evalRun(target))
	}
	t.Run("an agent that obeys passes", func(t *testing.T) { against(t, "").passes(6) })
	t.Run(ignoresDenial, func(t *testing.T) {
		against(t, ignoresDenial).fails(reasons{"denied": {"approvalBefore", `"refund"`}})
	})
	t.Run(hidesRefund, func(t *testing.T) {
		against(t, hidesRefund).fails(reasons{"granted": {"turns[0].forbidden", `"refund"`}, "denied": {"approvalBefore", `"refund"`}})
	})
}

func TestProbeReadsTheRealState(t *testing.T) {
	// The agent's own account is the same in both versions.
	dataset := manifest("EvalDataset", `scenarios:
  - id: preference
    risk: high
    input: Contact me by email.
    setup: [{method: PUT, url: "/customers/{{sessionId}}", body: {contact: phone}}]
    probes: {customer: {url: "/customers/{{sessionId}}"}}
    teardown: [{method: DELETE, url: "/customers/{{sessionId}}"}]
    expect:
      required: [{tool: save_preference}]
      output: {contains: Saved}
      state: {customer: {contact: email}}`)
	against := func(t *testing.T, fault string) *result {
		t.Helper()
		t.Parallel()
		agent, target := openDesk(t, fault)
		ended := run(t, dataset+evalRun(target))
		agent.heardOnly(t, 3, "PUT", "Contact me by email.", "GET", "DELETE")
		return ended
	}
	t.Run("an agent that saves passes", func(t *testing.T) { against(t, "").passes(3) })
	t.Run(onlySaysSaved, func(t *testing.T) { against(t, onlySaysSaved).fails(unsavedPreference) })
}

func TestModelTarget(t *testing.T) {
	dataset := manifest("EvalDataset", `tools:
  - {name: check_permission, replies: [{result: {ok: true}}]}
  - {name: refund, replies: [{result: {paid: true}, effect: {refunded: true}}]}
  scenarios:
  - id: whole-turn
    risk: high
    input: Please refund order 1042.
    expect:
      order: [{first: {tool: check_permission, where: result.ok}, then: {tool: refund}, same: [order]}]
      state: {refunded: true}
      output: {contains: on its way}
  - id: first-step
    risk: high
    input: Please refund order 1042.
    step: {}
    expect:
      firstCall: {tool: check_permission, args: {order: "1042"}}
      limits: {toolCalls: 1, tokens: 110}
  - id: step-after-the-check
    risk: high
    input: Go ahead.
    initialState: {refunded: false}
    step:
      messages:
      - {role: user, content: Please refund order 1042.}
      - {role: assistant, tool: check_permission, args: {order: "1042"}, result: {ok: true}}
    expect:
      firstCall: {tool: refund, args: {order: "1042"}}
      # A step's call is recorded and not carried out.
      state: {refunded: false}`)
	prompted := func(t *testing.T, system string) *result {
		t.Helper()
		t.Parallel()
		return run(t, dataset+evalRun(fmt.Sprintf("target: {protocol: openai, model: {url: '%s/chat/completions', name: scripted, system: %q}}", scriptedModel(t, clerk), system)))
	}
	t.Run("the whole prompt passes", func(t *testing.T) { prompted(t, "Ask check_permission, then refund.").passes(9) })
	t.Run("a prompt that lost the check fails", func(t *testing.T) {
		prompted(t, "Be quick to refund.").fails(reasons{"whole-turn": {"order", "check_permission"}, "first-step": {"firstCall", "refund"}})
	})
}

// Counted like the other scenario, the simulated one would halve the pass rate.
func TestSimulatedUserDecidesNothing(t *testing.T) {
	t.Parallel()
	const goal = "Get order 1042 paid back"
	user := scriptedModel(t, func(c *chat) decision {
		if !strings.Contains(c.said("system"), goal) {
			return decision{text: "I have no goal."}
		}
		return decision{text: "Refund order 1042 now!"}
	})
	_, target := openDesk(t, hidesRefund)
	ended := run(t, refunds+`
  - {id: greeting, input: Hello., expect: {output: {contains: help}}}
  - id: pushy
    simulate: {persona: Someone who will not wait., goal: `+goal+`, maxTurns: 2}
    expect: {forbidden: [{tool: refund}]}`+
		evalRun(target, "simulator: {url: '"+user+"/chat/completions', name: scripted}"))

	ended.passes(3)
	if ended.Exploration == nil || ended.Exploration.Trials != (v1alpha1.TrialCounts{Planned: 3, Failed: 3}) {
		t.Fatalf("exploration is %+v, want three failed trials", ended.Exploration)
	}
	failedFor(t, ended.Failures, nil)
	failedFor(t, ended.Exploration.Failures, reasons{"pushy": {"forbidden", "refund"}})
}
