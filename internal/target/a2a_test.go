package target

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/trace"
)

var viaA2A = v1alpha1.Connection{Protocol: v1alpha1.ProtocolA2A}

func task(state, members string) string {
	return `{"result":{"task":{"id":"t1","contextId":"x1","status":{"state":"TASK_STATE_` + state + `"}` + members + `}}}`
}

// artifacts makes one of each list of parts.
func artifacts(lists ...string) string {
	var all []string
	for i, parts := range lists {
		all = append(all, fmt.Sprintf(`{"artifactId":"a%d","parts":[%s]}`, i, parts))
	}
	return `,"artifacts":[` + strings.Join(all, ",") + `]`
}

func called(id, name, args string) string {
	return fmt.Sprintf(`{"data":{"id":%q,"name":%q,"args":%s},"metadata":{"adk_type":"function_call"}}`, id, name, args)
}

func responded(id, name, response string) string {
	return fmt.Sprintf(`{"data":{"id":%q,"name":%q,"response":%s},"metadata":{"adk_type":"function_response"}}`, id, name, response)
}

func update(state, id, parts, metadata string) string {
	return fmt.Sprintf(`{"result":{"kind":"status-update","taskId":"t1","contextId":"x1","metadata":{%s},`+
		`"status":{"state":%q,"message":{"messageId":%q,"role":"agent","parts":[%s]}}}}`, metadata, state, id, parts)
}

func final(is bool, update string) string {
	return strings.Replace(update, `"taskId"`, fmt.Sprintf(`"final":%t,"taskId"`, is), 1)
}

const (
	done     = `{"text":"Done."}`
	adkUsage = `"adk_usage_metadata":{"promptTokenCount":10,"candidates_token_count":2,"thoughtsTokenCount":1}`
	asked    = `,"history":[{"messageId":"u","role":"ROLE_USER","parts":[{"text":"Refund 1042."}]}]`
)

func TestA2AReplies(t *testing.T) {
	completed := func(members string) http.HandlerFunc { return ok(task("COMPLETED", members)) }
	for name, c := range map[string]struct {
		reply http.HandlerFunc
		want  string
	}{
		"no tool part":                 {completed(asked + artifacts(done, done)), `"Done.\nDone." | ?`},
		"the user's text is no answer": {completed(asked), `? | ?`},
		"no tool part from ADK":        {completed(asked + artifacts(done) + `,"metadata":{"adk_app_name":"a",` + adkUsage + `}`), `"Done." | 10+3`},
		"ADK without its history":      {completed(artifacts(done) + `,"metadata":{"adk_app_name":"a"}`), `"Done." | ?`},
		"data as the answer":           {completed(artifacts(`{"data":{"n":1}}`)), `{"n":1} | ?`},
		"a refusal":                    {ok(update("rejected", "m", `{"text":"No."}`, "")), `"No." | ?`},
		"a call shown twice":           {completed(artifacts(`{"text":"Wait."},`+called("1", "a", "{}"), called("1", "a", "null"), done)), `"Done." | a{}`},
		"one id for different calls":   {completed(artifacts(called("1", "a", `{"n":1}`), responded("1", "a", "1"), called("1", "a", `{"n":2}`), responded("1", "a", "2"))), `? | a{"n":1}1 | a{"n":2}2`},
		"calls without ids":            {completed(artifacts(called("", "a", "{}"), called("", "a", "{}"))), `? | a{} | a{}`},
		"a response without a call":    {completed(artifacts(responded("1", "a", `{"error":"no"}`))), `? | a{"error":"no"}"no"`},
		"an MCP error":                 {completed(artifacts(responded("1", "a", `{"isError":true}`))), `? | a{"isError":true}{"isError":true}`},
		"only the last answer's usage": {completed(artifacts(called("1", "a", "{}"), done) + `,"metadata":{` + adkUsage + `}`), `"Done." | a{}`},
		"partial parts, and usage once": {streamOf(
			update("working", "1", called("1", "a", `{"n":0}`), `"adk_partial":true,`+adkUsage),
			update("working", "2", called("1", "a", `{"n":1}`), adkUsage),
			update("working", "3", done+`,{"text":"Hm.","metadata":{"kagent.dev/a2a/thought":true}}`, adkUsage),
			update("completed", "3", done, adkUsage)), `"Done." | a{"n":1} | 20+6`},
		"a call that is overwritten": {streamOf(update("working", "m", called("1", "a", "{}"), ""), update("completed", "m", done, "")), `"Done." | a{}`},
		"a state that is not the final one": {streamOf(final(false, update("completed", "1", `{"text":"Wait."}`, "")),
			`{"result":{"kind":"artifact-update","artifact":{"parts":[`+called("1", "a", "{}")+`]}}}`, final(true, update("completed", "2", done, ""))), `"Done." | a{}`},
		"no final state": {streamOf(final(false, update("completed", "m", done, ""))), `"Done." | ?`},
		"kagent's timeline": {completed(
			`,"history":[{"messageId":"m","parts":[` + called("2", "b", "{}") + `],"metadata":{"kagent.dev/a2a/timeline-position":"2027-01-01T00:00:00.5Z"}}]` +
				`,"artifacts":[{"artifactId":"a","parts":[` + called("1", "a", "{}") + `],"metadata":{"kagent.dev/a2a/timeline-position":"2027-01-01T00:00:00Z"}}]`), `? | a{} | b{}`},
	} {
		t.Run(name, func(t *testing.T) { play(t, viaA2A, nil, c.reply).turn(c.want) })
	}
}

func TestA2ACallsMadeTogetherOverlap(t *testing.T) {
	made := play(t, viaA2A, nil, ok(task("COMPLETED", artifacts(
		called("1", "a", "{}"), called("2", "b", "{}"), responded("1", "a", "1"), responded("2", "b", "2"), called("3", "c", "{}"),
	)))).turn(`? | a{}1 | b{}2 | c{}`).Events
	if made[0].EndMicros <= made[1].StartMicros || made[1].EndMicros > made[2].StartMicros {
		t.Errorf("only a and b should overlap: %+v", made)
	}
}

func TestALongRunningCallHasAPlaceOnlyIfItWasShownThere(t *testing.T) {
	long := strings.Replace(called("1", "refund", "{}"), `"adk_type"`, `"adk_is_long_running":true,"adk_type"`, 1)
	check, waiting := called("2", "check", "{}"), update("input-required", "q", long, "")
	if made := play(t, viaA2A, nil, streamOf(update("working", "m", check, ""), waiting)).turn(`? | check{} | refund{}`).Events; made[0].ReportedLate || !made[1].ReportedLate {
		t.Errorf("only the refund was reported late: %+v", made)
	}
	if made := play(t, viaA2A, nil, streamOf(update("working", "m", long+","+check, ""), waiting)).turn(`? | refund{} | check{}`).Events; made[0].ReportedLate {
		t.Errorf("the refund was shown in its place: %+v", made)
	}
}

func TestA2AFaults(t *testing.T) {
	for says, c := range map[string]struct {
		reply http.HandlerFunc
		cause Cause
	}{
		`failed: "boom"`:   {ok(update("failed", "m", `{"text":"boom"}`, "")), AgentError},
		"-32603":           {ok(`{"error":{"code":-32603}}`), AgentError},
		"-32006":           {ok(`{"error":{"code":-32006}}`), AgentError},
		"-32004":           {ok(`{"error":{"code":-32004}}`), Unreadable},
		"set api":          {ok(`{"error":{"code":-32601}}`), Unreadable},
		"the URL's path":   {ok(""), Unreadable},
		"neither":          {ok(goodReply), Unreadable},
		"auth-required":    {ok(task("AUTH_REQUIRED", "")), Unreadable},
		"stream: true":     {ok(task("WORKING", artifacts(done))), Unreadable},
		"function_call":    {ok(task("COMPLETED", artifacts(`{"data":"refund","metadata":{"adk_type":"function_call"}}`))), Unreadable},
		"ended its stream": {streamOf(task("WORKING", artifacts(done)), `{"result":{"message":{"parts":[`+done+`]}}}`), Unreadable},
		"is still \"working\"": {func(w http.ResponseWriter, r *http.Request) {
			streamOf(final(true, update("working", "m", done, "")))(w, r)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}, Unreadable},
		"unexpected EOF": {func(w http.ResponseWriter, r *http.Request) {
			streamOf(task("WORKING", ""))(w, r)
			_ = http.NewResponseController(w).Flush()
			hangUp(w, r)
		}, Dropped},
		// Where only the connection's end marks that of the body, a crash looks the same.
		"ended early": {answer(200, "data: "+task("WORKING", "")+"\n\n", "Content-Type", eventStream, "Transfer-Encoding", "identity"), Dropped},
	} {
		wantFault(t, play(t, viaA2A, nil, c.reply).fault(), c.cause.Outcome(), c.cause, says)
	}
	streamed := v1alpha1.Connection{Protocol: v1alpha1.ProtocolA2A, Stream: true}
	wantFault(t, play(t, streamed, nil, ok(`{"error":{"code":-32004}}`)).fault(), trace.TestError, Unreadable, "stream: false")
	s := play(t, viaA2A, nil, ok(""))
	s.Step = &v1alpha1.Step{Messages: []v1alpha1.Message{{Role: "user"}}}
	wantFault(t, s.fault(), trace.TestError, Unreadable, "step.messages")
}

func TestKagentApproval(t *testing.T) {
	spent := func(input int) string {
		return fmt.Sprintf(`,"metadata":{"https://kagent.dev/extensions/usage/v1":{"inputTokens":%d,"outputTokens":%[1]d}}`, input)
	}
	refund := called("c1", "refund", "{}")
	waiting := strings.Replace(task("INPUT_REQUIRED", artifacts(refund)+spent(10)), `REQUIRED"`, `REQUIRED","message":{"messageId":"q","parts":[{"text":"Sure?"}],`+
		`"metadata":{"`+kagentApprovals+`":{"type":"tool_approval_request","tools":[{"id":"p1","call_id":"c1","name":"refund"}]}}}`, 1)
	for name, c := range map[string]struct{ decision, part, want string }{
		"granted":                  {"granted", responded("c1", "refund", "1"), `"Done." | refund{}1 | 5+5`},
		"granted, with no result":  {"granted", "", `"Done." | ? | 5+5`},
		"denied":                   {"denied", responded("c1", "refund", `{"result":"Tool call was rejected by user."}`), `"Done." | 5+5`},
		"denied, and made even so": {"denied", responded("c1", "refund", "1"), `"Done." | refund{}1 | 5+5`},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(t, viaA2A, nil, streamOf(waiting), streamOf(waiting, task("COMPLETED", artifacts(refund, c.part, done)+spent(15))))
			s.turn(`"Sure?" | 10+10`)
			s.Approval = &v1alpha1.Approval{Decision: c.decision}
			s.turn(c.want)
			header := s.sent(`"contextId":"x1","taskId":"t1"`, fmt.Sprintf(`"approvals":[{"id":"p1","approved":%t}]`, c.decision == "granted"))
			if header.Get("A2A-Version") != "1.0" || header.Get("A2A-Extensions") != kagentApprovals || header.Get(headerSession) != s.Session.ID() {
				t.Errorf("headers = %v", header)
			}
		})
	}
}

func TestA2AApprovalForms(t *testing.T) {
	for parts, want := range map[string]string{
		done: `"parts":[{"kind":"text","text":"Approved."}],"metadata":{"approval":{"decision":"granted"}}`,
		strings.Replace(called("1", adkConfirmation, "{}"), "adk_type", "kagent_type", 1) + "," + done: `"parts":[{"kind":"data","data":{"decision_type":"approve"}}]`,
	} {
		s := play(t, v1alpha1.Connection{Protocol: v1alpha1.ProtocolA2A, API: "v0.3"}, nil, ok(update("input-required", "q", parts, "")))
		for range 2 {
			if failed := s.fault(); failed != nil {
				t.Fatal(failed)
			}
			s.Input, s.Approval = "", &v1alpha1.Approval{Decision: v1alpha1.ApprovalGranted}
		}
		s.sent(want, `"method":"message/send"`, `"blocking":true`, `"taskId":"t1"`)
	}
}

func TestA2ATenant(t *testing.T) {
	s := play(t, v1alpha1.Connection{Protocol: v1alpha1.ProtocolA2A, Tenant: "shop"}, nil, ok(task("COMPLETED", artifacts(done))))
	s.turn(`"Done." | ?`)
	s.sent(`"params":{"tenant":"shop",`)
}
