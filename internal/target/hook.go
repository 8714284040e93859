package target

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// SessionPlaceholder stands for the trial's session id in a hook's URL and body.
const SessionPlaceholder = "{{sessionId}}"

// Hook makes a setup, teardown or probe call for the attempt that call belongs to. Its fault is never the agent's Fail.
func (c *Client) Hook(ctx context.Context, call Call, hook v1alpha1.Hook) (body []byte, fault *Fault) {
	// A session's id is hex digits and hyphens, which need no escaping in a URL or in JSON.
	session := call.Session.ID()
	out := request{
		peer:    "the hook",
		method:  cmp.Or(hook.Method, http.MethodGet),
		url:     strings.ReplaceAll(hook.URL, SessionPlaceholder, session),
		timeout: call.Timeout,
		// No traceparent: the spans of a hook are not the agent's actions.
		header: http.Header{headerSession: {session}},
	}
	if len(hook.Body) > 0 {
		out.method = cmp.Or(hook.Method, http.MethodPost)
		out.body = bytes.ReplaceAll(hook.Body, []byte(SessionPlaceholder), []byte(session))
	}
	if agent, err := url.Parse(call.URL); err == nil && strings.HasPrefix(out.url, "/") {
		out.url = (&url.URL{Scheme: agent.Scheme, Host: agent.Host}).String() + out.url
	}
	out.anonymous = Origin(out.url) != Origin(call.URL)

	answer, fault := c.send(ctx, out)
	if fault == nil {
		fault = c.secrets.refuse(answer.body)
	}
	if fault == nil {
		return answer.body, nil
	}
	if fault.Cause == AgentError || fault.Cause == TimedOut {
		fault.Cause = Unavailable
	}
	return nil, c.secrets.scrub(fault)
}

// Origin is a URL's scheme, host and port in one spelling. It is empty if the URL cannot be read.
func Origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	usual := "80"
	if parsed.Scheme == "https" {
		usual = "443"
	}
	return parsed.Scheme + "://" + net.JoinHostPort(strings.ToLower(parsed.Hostname()), cmp.Or(parsed.Port(), usual))
}
