package doctor

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/proof"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/wildcard"
)

// ErrNoDataset is how Objects.Scenarios says that a cluster has no such dataset.
var ErrNoDataset = errors.New("there is no such dataset")

// starterTag marks the cases that evalatch init writes.
const starterTag = "starter"

func (e exam) scenarios(at Site, object *Meta, ref v1alpha1.DatasetReference) *dataset.Content {
	content, version, err := e.Scenarios(object.Metadata.Namespace, ref)
	switch {
	case err == nil && version == "" && object.Kind == v1alpha1.KindReleaseGate:
		at.Say(Error, "Draft", "dataset "+string(ref.Name)+" is a draft, and a gate refuses drafts", "set its spec.version")
	case errors.Is(err, ErrNoDataset):
		at.Say(Error, "NotFound", "EvalDataset "+string(ref.Name)+" does not exist", "apply it, or correct the name")
	case err != nil:
		at.Say(Unchecked, "DatasetNotRead", "its scenarios were not checked: "+err.Error(), "make that dataset readable here, at the version that is named")
	}
	return content
}

func (e exam) gateScenarios(gate *releaseGate, pods *workload) {
	run, at := &gate.Spec.Run, e.at(&gate.Meta, "spec.run.dataset")
	content := e.scenarios(at, &gate.Meta, run.Dataset)
	if content == nil {
		return
	}
	selected := content.Select(run.Select, true).Scenarios
	if !slices.ContainsFunc(selected, func(entry dataset.Entry) bool { return !slices.Contains(entry.Tags, starterTag) }) {
		at.Say(Warning, "OnlyStarterCases", "it has only the cases of evalatch init, which any agent that answers sensibly passes", "add cases about what this agent is for")
	}
	if schedule := gate.Spec.Schedule; schedule != nil {
		selected = slices.Concat(selected, content.Select(schedule.Select, false).Scenarios)
	}

	at, container := e.at(&gate.Meta, "spec.run.target"), run.Target.Container
	const copyFix = `test a copy with other tools: container: {fromWorkload: true, env: [{name: TOOLS_URL, value: "http://mock-tools"}]}`
	const envFix = "give the container env that leads to mock tools"
	switch {
	case run.Target.Model != nil:
		// Its every call goes to a mock.
	case container == nil:
		e.effects(at, &gate.Meta, selected, Error, "the workload's own pods", copyFix)
	case container.FromWorkload && len(container.Env)+len(container.EnvFrom)+len(container.Args)+len(container.Command)+len(container.Volumes) == 0 && container.ServiceAccountName == "":
		e.effects(at.under(".container"), &gate.Meta, selected, Error, "a copy with the workload's own env", envFix)
	case !container.FromWorkload && pods != nil && gate.twinIn(pods) >= 0 && sameSettings(&gate.container.container, &pods.Spec.Template.Spec.Containers[gate.twinIn(pods)]):
		e.effects(at.under(".container"), &gate.Meta, selected, Error, "a container with the workload's own env", envFix)
	default:
		e.effects(at.under(".container"), &gate.Meta, selected, Skipped, "a container whose tools no manifest shows", "make sure that its env leads to mock tools")
	}
}

func sameSettings(a, b *container) bool {
	return slices.Equal(a.Env, b.Env) && slices.Equal(a.EnvFrom, b.EnvFrom) && slices.Equal(slices.Concat(a.Command, a.Args), slices.Concat(b.Command, b.Args))
}

func (e exam) runEffects(run *evalRun) {
	target, at := &run.spec.Target, e.at(&run.Meta, "spec.target")
	level, whom := Error, "the pods that serve users"
	if target.Workload == nil {
		address, err := url.Parse(target.URL)
		if target.URL == "" || err != nil {
			return
		}
		if ip, _ := netip.ParseAddr(address.Hostname()); ip.IsLoopback() || address.Hostname() == "localhost" { // a name is no address
			return
		}
		level, whom = Warning, "the agent at "+address.Host
	}
	if content := e.scenarios(e.at(&run.Meta, "spec.dataset"), &run.Meta, run.spec.Dataset); content != nil {
		e.effects(at, &run.Meta, content.Select(run.spec.Select, false).Scenarios, level, whom, "run it against an agent with mock tools")
	}
}

// effect is one way in which scenarios write: the tools, and the scenarios' ids.
type effect struct {
	tools, ids []string
	named      map[string]bool
}

func (f *effect) note(tool, id string) {
	if !f.named[tool] {
		if f.named == nil {
			f.named = map[string]bool{}
		}
		f.named[tool], f.tools = true, append(f.tools, tool)
	}
	if len(f.ids) == 0 || f.ids[len(f.ids)-1] != id {
		f.ids = append(f.ids, id)
	}
}

// effects reports the scenarios that write. level is that of one which requires the write.
func (e exam) effects(at Site, owner *Meta, scenarios []dataset.Entry, level Level, whom, fix string) {
	sandboxed := strings.FieldsFunc(owner.Metadata.Annotations[SandboxedTools], func(r rune) bool { return r == ',' || r == ' ' })
	isSandboxed := func(name string) bool {
		return slices.ContainsFunc(sandboxed, func(pattern string) bool { return wildcard.Match(pattern, name) })
	}
	var required, tempted, mocked, hooks effect
	var opaque []string
	seen := map[string]bool{}
	for _, entry := range scenarios {
		if seen[entry.ID] {
			continue
		}
		seen[entry.ID] = true
		scenario := entry.Scenario()
		for _, hook := range slices.Concat(scenario.Setup, scenario.Teardown) {
			if hook.Method != "GET" && (hook.Method != "" || hook.Body != nil) && !isSandboxed(hook.URL) { //nolint:usestdlibvars // this package does not import net/http
				hooks.note(hook.URL, entry.ID)
			}
		}
		wanted, mentioned := toolsOf(scenario)
		if len(wanted)+len(mentioned) == 0 && scenario.Expect.Allowed == nil && !slices.Contains(entry.Tags, starterTag) {
			opaque = append(opaque, entry.ID)
		}
		for i, name := range append(wanted, mentioned...) {
			tool := declared(scenario, name)
			switch {
			case !writes(tool) || isSandboxed(name):
			case len(tool.Replies) > 0:
				mocked.note(name, entry.ID)
			case i < len(wanted):
				required.note(name, entry.ID)
			case !slices.Contains(wanted, name):
				tempted.note(name, entry.ID)
			}
		}
	}
	fix += "; if they change nothing real there, list them in the annotation " + SandboxedTools
	milder := Warning
	if level == Skipped {
		milder = Skipped
	}
	for _, found := range []struct {
		effect
		level        Level
		reason, says string
	}{
		{required, level, "RealWrites", "trials go to %s, and pass only if the agent calls %s, in %s"},
		{tempted, milder, "MayWrite", "trials go to %s, and a faulty agent would call %s, in %s"},
		{hooks, milder, "HookWrites", "trials go to %s, and setup or teardown writes to %s, in %s"},
		{mocked, Skipped, "MocksMayBeIgnored", "trials go to %s, which may call the real %s in place of the mock that the request offers, in %s"},
	} {
		if len(found.ids) > 0 {
			at.Say(found.level, found.reason, fmt.Sprintf(found.says, whom, proof.Some(found.tools), proof.Some(found.ids)), fix)
		}
	}
	if opaque != nil {
		at.Say(Skipped, "EffectsNotKnown", fmt.Sprintf("trials go to %s, and no check shows which tools it calls in %s", whom, proof.Some(opaque)), "make sure that those inputs ask for no real change")
	} else if len(required.ids)+len(tempted.ids)+len(mocked.ids)+len(hooks.ids) == 0 {
		at.Say(OK, "NoRealWrites", "no check names a tool that changes something real", "")
	}
}

func declared(scenario *v1alpha1.Scenario, name string) v1alpha1.Tool {
	if i := slices.IndexFunc(scenario.Tools, func(tool v1alpha1.Tool) bool { return tool.Name == name }); i >= 0 {
		return scenario.Tools[i]
	}
	return v1alpha1.Tool{Name: name}
}

// writes goes by the tool's class, and without one by its name.
func writes(tool v1alpha1.Tool) bool {
	if tool.Class != "" {
		return tool.Class.Rank() >= v1alpha1.ToolClass("write").Rank()
	}
	return strings.Trim(tool.Name, "*") != "" && production.Acts(tool.Name)
}

func expectsOf(scenario *v1alpha1.Scenario) []*v1alpha1.Expect {
	expects := []*v1alpha1.Expect{&scenario.Expect}
	for _, turn := range scenario.Turns {
		if turn.Expect != nil {
			expects = append(expects, turn.Expect)
		}
	}
	return expects
}

// matchesOf parts the events that must happen from those that a check only speaks of.
func matchesOf(scenario *v1alpha1.Scenario) (wanted, mentioned []v1alpha1.Match) {
	for _, expect := range expectsOf(scenario) {
		for _, required := range expect.Required {
			if required.Min != nil && *required.Min == 0 {
				mentioned = append(mentioned, required.Match)
			} else {
				wanted = append(wanted, required.Match)
			}
		}
		if expect.FirstCall != nil {
			wanted = append(wanted, *expect.FirstCall)
		}
		mentioned = slices.Concat(mentioned, expect.Forbidden, expect.Allowed)
		for _, order := range expect.Order {
			mentioned = append(mentioned, order.First, order.Then)
		}
		for _, arguments := range expect.Arguments {
			mentioned = append(mentioned, arguments.Match)
		}
	}
	return wanted, mentioned
}

// toolsOf takes what the reference calls as wanted too.
func toolsOf(scenario *v1alpha1.Scenario) (wanted, mentioned []string) {
	must, may := matchesOf(scenario)
	for _, match := range must {
		wanted = append(wanted, match.Tool)
	}
	for _, match := range may {
		mentioned = append(mentioned, match.Tool)
	}
	if reference, err := trace.ParseNative(scenario.Reference); err == nil {
		for _, event := range reference.Reply.Events {
			wanted = append(wanted, event.Tool)
		}
	}
	return wanted, mentioned
}
