package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// adk is Google ADK's eval sets, current and legacy.
type adk struct{}

func (adk) name() string { return "adk" }

func (adk) recognises(file *source) bool {
	return file.has("evalid", "conversationscenario", "expectedtooluse") || (file.has("data") && file.has("name")) ||
		// Rows and lines with these fields are cases of their own, and not the turns of one.
		(file.has("query") && file.has("reference") && !slices.ContainsFunc(file.cases, func(c record) bool { return c.line > 0 }))
}

// adkCriteria is what test_config.json asks of every case.
type adkCriteria struct {
	// trajectory is empty if calls are not checked.
	trajectory Trajectory
	ignoreArgs bool
	// overlap is the ROUGE-1 score that a reply needs, and judged says that a judge compares it.
	overlap float64
	judged  bool
	rubrics []string
}

func (adk) read(j *job, file *source) error {
	head := j.head(file)
	head.drop("evalsetid", "creationtimestamp")
	criteria, err := readADKCriteria(j)
	if err != nil {
		return fmt.Errorf("%s: %w", adkConfig, err)
	}
	if file.has("query") { // the file is the turns of one case
		j.note("the file was read as the turns of one conversation, as ADK does; if each is a case, import with --format flat --rename query=input,reference=answer")
		var turns []any
		for _, c := range file.cases {
			turns = append(turns, c.value)
		}
		file.cases = []record{{value: map[string]any{"data": turns}}}
	}
	j.each(file, criteria.readCase)
	return nil
}

const adkConfig = "test_config.json"

func readADKCriteria(j *job) (*adkCriteria, error) {
	j.used["trajectory"], j.used["judge-answers"] = true, true
	data, err := j.readFile(adkConfig)
	if errors.Is(err, fs.ErrNotExist) {
		j.note("there is no %s beside the file, so ADK's default criteria apply", adkConfig)
		return &adkCriteria{trajectory: cmp.Or(j.Trajectory, Exact), overlap: 0.8}, nil
	} else if err != nil {
		return nil, err
	}
	file, err := j.open(adkConfig, data, false)
	if err != nil {
		return nil, err
	} else if len(file.cases) != 1 || !file.has("criteria") {
		return nil, errors.New("must be one mapping with criteria")
	}
	config, criteria := j.everywhere.object(adkConfig, file.cases[0].value), &adkCriteria{}
	config.leaveOut("usersimulatorconfig")
	metrics := config.child("criteria")
	for i := range metrics.fields {
		metrics.fields[i].taken = true
		criteria.add(j, metrics.pathOf(&metrics.fields[i]), metrics.fields[i])
	}
	criteria.trajectory = cmp.Or(j.Trajectory, criteria.trajectory)
	return criteria, nil
}

func (c *adkCriteria) add(j *job, path string, metric field) {
	if !slices.Contains([]string{"tooltrajectoryavgscore", "responsematchscore", "finalresponsematchv2"}, metric.folded) && !strings.HasPrefix(metric.folded, "rubricbased") {
		j.everywhere.lost("ADK's criterion "+metric.name, metric.value)
		return
	}
	if !isMapping(metric.value) {
		metric.value = map[string]any{"threshold": metric.value}
	}
	settings := j.everywhere.object(path, metric.value)
	settings.leaveOut("judgemodeloptions")
	threshold, given := settings.number("threshold")
	if given && threshold <= 0 {
		settings.rest()
		j.note("%s has the threshold 0, so it checks nothing and was left out", metric.name)
		return
	}
	switch metric.folded {
	case "responsematchscore":
		c.overlap = cmp.Or(threshold, 0.8)
		return
	case "tooltrajectoryavgscore":
		match := settings.text("matchtype")
		c.trajectory = map[string]Trajectory{"": Exact, "0": Exact, "exact": Exact, "1": InOrder, "inorder": InOrder, "2": AnyOrder, "anyorder": AnyOrder}[fold(match)]
		if c.ignoreArgs = settings.text("ignoreargs") == "true"; c.trajectory == "" {
			j.everywhere.refuse(path, "the match type %.40q is not known; use EXACT, IN_ORDER or ANY_ORDER", match)
		}
	case "finalresponsematchv2":
		c.judged = true
	default:
		c.rubrics = append(c.rubrics, adkRubrics(settings)...)
	}
	if given && threshold < 1 {
		j.note("%s let a share of its checks fail, at the threshold %v; here each must hold", metric.name, threshold)
	}
}

func adkRubrics(in *object) (sentences []string) {
	for _, rubric := range in.children("rubrics") {
		rubric.drop("rubricid", "type")
		if sentence := rubric.child("rubriccontent").text("textproperty"); sentence != "" {
			sentences = append(sentences, sentence)
			rubric.leaveOut("description")
		}
	}
	return sentences
}

// invocation is a turn as ADK has it.
type invocation struct {
	exchange
	calls []call
	// recorded says that it gives the calls, if only as an empty list.
	recorded bool
	rubrics  []string
}

func (c *adkCriteria) readCase(d *draft, o *object) {
	d.ID = strings.TrimSpace(o.text("evalid", "name"))
	o.drop("creationtimestamp")
	session := o.child("sessioninput", "initialsession", "initialstate")
	session.drop("appname")
	context := session.rest()
	for name, value := range context {
		if isEmpty(value) {
			delete(context, name)
		}
	}
	d.send(context)

	if o.has("conversationscenario") {
		plan := o.child("conversationscenario")
		persona := plan.value("userpersona")
		if isMapping(persona) {
			persona = jsonvalue.String(persona)
		}
		d.simulate(plan.text("conversationplan"), plan.text("startingprompt"), d.text(persona, "user_persona"))
	} else {
		var turns []invocation
		for _, turn := range o.children("conversation") {
			turns = append(turns, readInvocation(d, turn))
		}
		for _, turn := range o.children("data") {
			turns = append(turns, readLegacyInvocation(d, turn))
		}
		c.converse(d, turns)
	}
	d.assert(slices.Concat(adkRubrics(o), c.rubrics)...)
	if state := o.child("finalsessionstate").rest(); len(state) > 0 {
		d.Expect.State = jsonvalue.Append(nil, state)
	}
}

func (c *adkCriteria) converse(d *draft, turns []invocation) {
	hasReplies := slices.ContainsFunc(turns, func(turn invocation) bool { return !isBlank(turn.reply) })
	// To ADK a turn without calls expects none. A case with no expectation at all is only a question.
	hasCalls := hasReplies || slices.ContainsFunc(turns, func(turn invocation) bool { return turn.recorded })
	transfers := slices.ContainsFunc(turns, func(turn invocation) bool { return slices.ContainsFunc(turn.calls, isTransfer) })
	exchanges := make([]exchange, len(turns))
	for i, turn := range turns {
		for k := range turn.calls {
			if c.ignoreArgs {
				turn.calls[k].args = nil
			}
		}
		if hasCalls && c.trajectory != "" {
			d.expectCalls(&turn.expect, turn.calls, c.trajectory)
			if transfers {
				countHandoffs(&turn.expect, turn.calls, c.trajectory)
			} else if c.trajectory == Exact {
				d.job.note("a case that expects no %s does not check handoffs; forbid them if the agent has sub-agents", adkTransfer)
			}
		} else if len(turn.calls) > 0 {
			d.job.note("no criterion of %s checks calls, so they were left out; --trajectory brings them in", adkConfig)
		}
		if turn.reply != "" && c.overlap == 0 && !c.judged && !d.job.JudgeAnswers {
			d.job.note("no criterion of %s checks replies, so they were left out; --judge-answers brings them in", adkConfig)
			turn.reply = ""
		}
		exchanges[i] = turn.exchange
	}
	d.converse(exchanges)
	for i, turn := range turns {
		for _, rubric := range turn.rubrics {
			if len(turns) > 1 {
				rubric = fmt.Sprintf("On the user's message number %d: %s", i+1, rubric)
			}
			d.assert(rubric)
		}
	}
	if hasReplies && c.overlap > 0 && !d.job.JudgeAnswers {
		d.todo("ADK asked for a ROUGE-1 score of %v with the expected replies, and here a judge compares their substance; "+
			"if that will do, remove this or import with --judge-answers", c.overlap)
	}
}

const adkTransfer = "transfer_to_agent"

func isTransfer(c call) bool { return c.tool == adkTransfer }

// countHandoffs rewrites the checks of expectCalls, since what ADK lists as a call of adkTransfer is a handoff in a trace.
func countHandoffs(expect *v1alpha1.Expect, calls []call, mode Trajectory) {
	const withHandoffs = `events.filter(e, has(e.tool) || has(e.handoff))` +
		`.map(e, has(e.tool) ? e : {"tool": "` + adkTransfer + `", "args": {"agent_name": e.handoff}})`
	if len(calls) == 0 && mode == Exact {
		expect.Forbidden = []v1alpha1.Match{{Handoff: "*"}}
	}
	for i, expression := range expect.CEL {
		expect.CEL[i] = withHandoffs + strings.TrimPrefix(expression, "calls")
	}
	expect.Required = slices.DeleteFunc(expect.Required, func(r v1alpha1.Required) bool { return r.Tool == adkTransfer })
	if len(expect.CEL) > 0 {
		return
	}
	var handoffs []call
	for _, c := range calls {
		if args, _ := c.args.(map[string]any); isTransfer(c) {
			to, _ := args["agent_name"].(string)
			handoffs = append(handoffs, call{tool: cmp.Or(to, "*")})
		}
	}
	for _, r := range required(handoffs) {
		expect.Required = append(expect.Required, v1alpha1.Required{Match: v1alpha1.Match{Handoff: r.Tool}, Min: r.Min})
	}
}

func readInvocation(d *draft, o *object) invocation {
	o.drop("invocationid", "creationtimestamp")
	o.leaveOut("appdetails")
	turn := invocation{recorded: o.has("intermediatedata"), rubrics: adkRubrics(o)}
	if o.has("usercontent") {
		turn.input = new(adkText(o.child("usercontent")))
	}
	turn.reply = adkText(o.child("finalresponse"))
	between := o.child("intermediatedata")
	between.leaveOut("toolresponses", "intermediateresponses")
	uses := between.children("tooluses")
	for _, event := range between.children("invocationevents") {
		event.drop("author")
		content := event.child("content")
		content.drop("role")
		for _, part := range content.children("parts") {
			if part.has("functioncall") {
				uses = append(uses, part.child("functioncall"))
			}
			part.leaveOut("functionresponse")
			part.rest()
		}
	}
	for _, use := range uses {
		use.drop("id")
		turn.calls = append(turn.calls, adkCall(d, use, "name", "args"))
	}
	return turn
}

func adkCall(d *draft, use *object, name, args string) call {
	value, path := use.take(args)
	if value == nil {
		value = map[string]any{}
	} else if !isMapping(value) {
		d.refuse(path, "must map argument names to values")
	}
	return call{use.text(name), value}
}

// adkText leaves an image or a file among the parts to the todo.
func adkText(content *object) string {
	content.drop("role")
	var texts []string
	for _, part := range content.children("parts") {
		part.drop("thoughtsignature")
		if text, isThought := part.text("text"), part.text("thought") == "true"; text != "" && !isThought {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

func readLegacyInvocation(d *draft, o *object) invocation {
	o.leaveOut("expectedintermediateagentresponses")
	turn := invocation{exchange: exchange{input: d.message(o.value("query")), reply: o.text("reference")}, recorded: o.has("expectedtooluse")}
	for _, use := range o.children("expectedtooluse") {
		use.leaveOut("mocktooloutput")
		turn.calls = append(turn.calls, adkCall(d, use, "toolname", "toolinput"))
	}
	return turn
}
