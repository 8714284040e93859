package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
)

// Greeting is all that is said to an agent outside a run. It asks for no action.
const Greeting = "Hello! What can you help me with?"

// Greet sends the Greeting once, in one way.
type Greet func(v1alpha1.Connection) (*trace.Trace, *target.Fault)

// ErrUnreached means that the agent was not there to be asked.
var ErrUnreached = errors.New("the agent was not reached")

// Found is how an agent is talked to.
type Found struct {
	Connection v1alpha1.Connection
	Said       string
	// Guessed says that the agent takes any request, so that the text is sent under every usual name.
	Guessed bool
}

// The members under which agents take the user's text.
var textMembers = []string{"message", "query", "question", "prompt", "input", "text", "chatInput"}

// Assume gives the connection that the URL suggests, or that of a protocol with its defaults.
func Assume(address string, given v1alpha1.Connection) v1alpha1.Connection {
	var path string
	if parsed, err := url.Parse(address); err == nil {
		path = strings.TrimSuffix(parsed.Path, "/")
	}
	switch responses := strings.HasSuffix(path, "/v1/responses"); {
	case given.Protocol != "":
	case responses || strings.HasSuffix(path, "/chat/completions"):
		given.Protocol = v1alpha1.ProtocolOpenAI
	case strings.HasSuffix(path, "/v1/messages"):
		given.Protocol = v1alpha1.ProtocolAnthropic
	default:
		given.Protocol = v1alpha1.ProtocolNative
	}
	if given.Protocol == v1alpha1.ProtocolOpenAI && given.API == "" && strings.HasSuffix(path, "/responses") {
		given.API = "responses"
	}
	return given
}

// Discover finds a way in which the agent answers with text. It keeps the credentials, the model's name and a custom request that are given.
func Discover(address string, given v1alpha1.Connection, greet Greet) (Found, error) {
	d := discovery{greet: greet, given: given}
	if given.Custom != nil {
		found, _ := d.custom(string(given.Custom.Request))
		return found, d.failure(found)
	}
	found := d.search(Assume(address, given))
	return found, d.failure(found)
}

type discovery struct {
	greet Greet
	given v1alpha1.Connection
	// first is the first thing that went wrong, and fatal one that no other request would get past.
	first, textless string
	fatal           error
}

func (d *discovery) search(assumed v1alpha1.Connection) Found {
	found, reportsEvents := d.standard(assumed.Protocol, assumed.API)
	// Many an agent answers with an output and never read the input. One that reports events was written for evalatch.
	if found.Said != "" && (reportsEvents || assumed.Protocol != v1alpha1.ProtocolNative) {
		return found
	}
	for _, other := range []v1alpha1.Connection{
		{Protocol: v1alpha1.ProtocolA2A}, {Protocol: v1alpha1.ProtocolA2A, API: "v0.3"}, {Protocol: v1alpha1.ProtocolOpenAI}, {Protocol: v1alpha1.ProtocolAnthropic},
	} {
		if found.Said == "" && other.Protocol != assumed.Protocol {
			if spoken, _ := d.standard(other.Protocol, other.API); spoken.Said != "" {
				return spoken
			}
		}
	}

	members := []string{"'messages': messages"}
	for _, name := range textMembers {
		members = append(members, fmt.Sprintf("'%s': input", name))
	}
	const session = "'session_id': sessionId, 'sessionId': sessionId"
	// An agent that answers an empty request would seem to take the first name that is tried.
	if _, takesAnything := d.custom("{}"); takesAnything {
		all, _ := d.custom("{" + strings.Join(append(members, session), ", ") + "}")
		all.Guessed = true
		return all
	}
	if found.Said != "" {
		return found
	}
	// Without a session, an agent may hold all trials in one conversation. A strict one refuses what it does not know.
	for _, rest := range []string{", " + session, ", 'session_id': sessionId", ""} {
		for _, member := range members {
			if found, answered := d.custom("{" + member + rest + "}"); answered {
				return found
			}
		}
	}
	return Found{}
}

func (d *discovery) try(connection v1alpha1.Connection) (output any, seen *trace.Trace) {
	if d.fatal != nil {
		return nil, nil
	}
	seen, failed := d.greet(connection)
	// An answer that was cut off shows the protocol as well as a whole one.
	if failed == nil || (seen != nil && failed.Cause == target.CutOff) {
		output, _ = seen.Output.Get("output") // without one there is no text
		return output, seen
	}
	d.first = cmp.Or(d.first, failed.Message)
	answered := func(statuses ...string) bool {
		return slices.ContainsFunc(statuses, func(status string) bool { return strings.HasPrefix(failed.Message, "the agent answered "+status) })
	}
	switch {
	case failed.Cause == target.NoConnection:
		d.fatal = fmt.Errorf("%w: %s", ErrUnreached, failed.Message)
	case answered("401", "403"):
		d.fatal = fmt.Errorf("%s; if it takes a bearer token or an API key, add --token", failed.Message)
	case answered("404", "405"):
		d.fatal = fmt.Errorf("%s; --target must be the whole URL that takes the POST, with its path, and a model's endpoint needs --model-name", failed.Message)
	case answered("3"), failed.Cause == target.Throttled, failed.Cause == target.TimedOut, failed.Cause == target.Unavailable:
		d.fatal = errors.New(failed.Message)
	}
	return nil, nil
}

func (d *discovery) standard(protocol v1alpha1.Protocol, api string) (found Found, reportsEvents bool) {
	found.Connection = v1alpha1.Connection{Protocol: protocol, API: api, Credentials: d.given.Credentials}
	if protocol == v1alpha1.ProtocolOpenAI || protocol == v1alpha1.ProtocolAnthropic {
		found.Connection.ModelName = d.given.ModelName
	}
	output, seen := d.try(found.Connection)
	if found.Said, _ = output.(string); output != nil && seen.Events != nil && found.Said == "" {
		found.Said = jsonvalue.String(output)
	}
	return found, seen != nil && seen.Events != nil
}

// custom takes the whole reply for the output, and looks for the text in it.
func (d *discovery) custom(request string) (found Found, answered bool) {
	mapping := &v1alpha1.Custom{Request: v1alpha1.Expression(request), Output: "reply"}
	found.Connection = v1alpha1.Connection{Protocol: v1alpha1.ProtocolCustom, Custom: mapping, Credentials: d.given.Credentials}
	reply, seen := d.try(found.Connection)
	if seen == nil {
		return Found{}, false
	}
	best := textIn(reply, "reply", false)
	if best.text == "" {
		d.textless = jsonvalue.Excerpt(reply)
		return Found{}, false
	}
	mapping.Output, found.Said = v1alpha1.Expression(best.place), best.text
	return found, true
}

func (d *discovery) failure(found Found) error {
	const byHand = `say what it takes and gives in CEL, as in --request "{'q': input}" --reply reply.data.answer, or name its --protocol`
	switch {
	case found.Said != "":
		return nil
	case d.fatal != nil:
		return d.fatal
	case d.textless != "":
		return fmt.Errorf("the agent's answer holds no text that looks like a reply: %s; %s", d.textless, byHand)
	default:
		return fmt.Errorf("the agent took none of the requests that were tried, and of the first: %s; %s", d.first, byHand)
	}
}

// saying is a text in a reply, and the CEL that leads to it.
type saying struct {
	place, text string
	// named says that its member has a name such as answer.
	named bool
}

// textIn finds the longest text under a usual name, or else the longest sentence. Of a list it reads the last item, as of messages.
func textIn(value any, place string, named bool) (best saying) {
	switch value := value.(type) {
	case string:
		if value != Greeting && strings.TrimSpace(value) != "" && (named || place == "reply" || strings.Count(value, " ") > 1) {
			return saying{place, value, named}
		}
	case []any:
		if len(value) > 0 {
			return textIn(value[len(value)-1], fmt.Sprintf("%[1]s[size(%[1]s) - 1]", place), named)
		}
	case map[string]any:
		// Some agents refuse a request with a 200.
		if refusal := value["error"]; refusal != nil && refusal != false && refusal != "" {
			return saying{}
		}
		identifier := regexp.MustCompile(`^[A-Za-z_]\w*$`)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			word := strings.ToLower(key)
			if slices.Contains([]string{"detail", "errors", "sources", "source_documents", "context", "steps", "reasoning", "thinking"}, word) {
				continue
			}
			inner := place + "." + key
			if !identifier.MatchString(key) || slices.Contains([]string{"in", "null", "true", "false"}, key) {
				inner = place + "[" + jsonvalue.String(key) + "]"
			}
			usual := slices.Contains([]string{"output", "answer", "reply", "response", "text", "content", "message", "result", "completion"}, word)
			if found := textIn(value[key], inner, usual); found.text != "" && ((found.named && !best.named) || (found.named == best.named && len(found.text) > len(best.text))) {
				best = found
			}
		}
	}
	return best
}
