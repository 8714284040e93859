package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/target"
)

// outsideCall is one that a run makes to an address of its own choosing.
type outsideCall struct {
	caller, url string
	secrets     []v1alpha1.KeyReference
}

func callsOf(spec *v1alpha1.EvalRunSpec, content *dataset.Content) (calls []outsideCall) {
	if model := spec.Target.Model; model != nil {
		calls = append(calls, outsideCall{"the model", model.URL, spec.Target.Secrets()})
	}
	if judge := spec.Judge; judge != nil {
		calls = append(calls, outsideCall{"the judge", judge.URL, judge.Secrets()})
	}
	if simulator := spec.Simulator; simulator != nil {
		calls = append(calls, outsideCall{"the simulated user", simulator.URL, simulator.Secrets()})
	}
	for _, entry := range content.Select(spec.Select, false).Scenarios {
		scenario := entry.Scenario()
		for _, hook := range slices.Concat(scenario.Setup, scenario.Teardown, slices.Collect(maps.Values(scenario.Probes))) {
			// A path goes to the agent.
			if !strings.HasPrefix(hook.URL, "/") {
				calls = append(calls, outsideCall{caller: "a hook of scenario " + entry.ID, url: strings.ReplaceAll(hook.URL, target.SessionPlaceholder, "session")})
			}
		}
	}
	return calls
}

// refuseOthers keeps an object that someone else wrote from saying where this machine's requests and credentials go.
func refuseOthers(calls []outsideCall, allowed []string) error {
	var lines, flags []string
	for _, call := range calls {
		origin := target.Origin(call.url)
		if origin != "" && slices.ContainsFunc(allowed, func(url string) bool { return target.Origin(url) == origin }) {
			continue
		}
		flag := "--allow " + report.ShellWord(origin)
		known := slices.Contains(flags, flag)
		if !known {
			flags = append(flags, flag)
		}
		line := v1alpha1.Printable(fmt.Sprintf("  %s, for %s", origin, call.caller))
		for _, key := range call.secrets {
			line += ", with $" + target.SecretVariable(key)
		}
		if !known || call.secrets != nil {
			lines = append(lines, line)
		}
	}
	if flags == nil {
		return nil
	}
	return fmt.Errorf("the cluster's run would have this machine call:\n%s\nif you trust that, add %s", strings.Join(lines, "\n"), strings.Join(flags, " "))
}
