package mock

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/target"
)

func validateHooks(env *v1alpha1.Environment) (problems strict.Problems) {
	for i, hook := range env.Setup {
		validateHook(&problems, fmt.Sprintf("setup[%d]", i), hook)
	}
	for i, hook := range env.Teardown {
		validateHook(&problems, fmt.Sprintf("teardown[%d]", i), hook)
	}
	if len(env.Probes) == 0 {
		return problems
	}
	for _, key := range slices.Sorted(maps.Keys(env.Probes)) {
		if key == "" {
			problems.Add("probes", "a probe needs a name, under which its answer goes in the state")
		}
		validateHook(&problems, "probes."+key, env.Probes[key])
	}
	return problems
}

func validateHook(problems *strict.Problems, place string, hook v1alpha1.Hook) {
	if fault := urlFault(hook.URL); fault != "" {
		problems.Add(place+".url", "%s", fault)
	}
	if hook.Method != "" {
		strict.OneOf(problems, place+".method", hook.Method, http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete)
	}
	if hook.Method == http.MethodGet && hook.Body != nil {
		problems.Add(place+".body", "a GET has no body; leave out the method or the body")
	}
}

// urlFault never quotes the URL, which may hold a credential.
func urlFault(text string) string {
	text = strings.ReplaceAll(text, target.SessionPlaceholder, "session")
	if strings.Contains(text, "{{") {
		return "the only placeholder is " + target.SessionPlaceholder
	}
	parsed, err := url.Parse(text)
	switch {
	case err == nil && parsed.User != nil:
		return "must not hold a user or a password, since a dataset is no place for credentials"
	case err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Hostname() != "":
		return ""
	case err == nil && strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "//"):
		return ""
	}
	return "must be an http or https URL, or a path on the agent's host such as /reset"
}
