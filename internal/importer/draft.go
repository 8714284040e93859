package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/rubric"
)

// draft is a scenario in the making.
type draft struct {
	v1alpha1.Scenario
	job *job
	// title makes the id of a case that has none.
	title   string
	objects []*object

	// number counts the cases from 1, and line is the record's.
	number, line int
	unit         string
}

// start begins a case's scenario.
func (j *job) start(c record) (*draft, *object) {
	d := &draft{job: j, number: len(j.drafts) + 1, line: c.line, unit: c.unit}
	o := d.object("", c.value)
	for _, name := range j.Ignore {
		o.leaveOut(fold(name))
	}
	return d, o
}

// each reads every case as one scenario.
func (j *job) each(file *source, read func(*draft, *object)) {
	for i, c := range file.cases {
		d, o := j.start(c)
		read(d, o)
		d.finish()
		file.cases[i] = record{} // so that its memory is freed
	}
}

// head reads what stands around the cases.
func (j *job) head(file *source) *object {
	head := j.everywhere.object("", file.head)
	head.drop("version")
	head.leaveOut("name", "description", "metadata")
	return head
}

// refuse records what makes the file unreadable.
func (d *draft) refuse(path, format string, args ...any) {
	var place []string
	if d.line > 0 {
		place = append(place, fmt.Sprintf("%s %d", d.unit, d.line))
	} else if d.number > 0 {
		place = append(place, fmt.Sprintf("case %d", d.number))
	}
	if path != "" {
		place = append(place, path)
	}
	d.job.problems.Add(strings.Join(place, ": "), format, args...)
}

func (d *draft) todo(format string, args ...any) {
	d.Todo = append(d.Todo, fmt.Sprintf(format, args...))
}

// maxQuoted keeps a todo readable. The imported file still has the whole.
const maxQuoted = 300

func quoted(value any) string { return v1alpha1.Truncate(jsonvalue.String(value), maxQuoted) }

// lost keeps a check that cannot be carried over in sight.
func (d *draft) lost(what string, value any) {
	if !isEmpty(value) {
		what += " " + quoted(value)
	}
	d.todo("write a check in place of %s", what)
}

func (d *draft) listLeftovers() {
	for _, o := range d.objects {
		for i := range o.fields {
			switch f := &o.fields[i]; {
			case f.taken || isEmpty(f.value):
			case d.job.ignores(f.name):
				o.leaveOutField(f)
			default:
				d.todo("%s was not carried over; write its check, or import with --rename or --ignore: %s", o.pathOf(f), quoted(f.value))
			}
		}
	}
	d.objects = nil
}

// readMetadata keeps a case of high risk from coming in as one that an average can hide. The rest holds no check.
func (d *draft) readMetadata(metadata *object) {
	if f := metadata.find("risklevel", "risk"); f != nil {
		// Low is left out, as it would keep a case from counting that counted before.
		written, _ := asText(f.value)
		if risk := v1alpha1.Risk(inEnglish(written)); risk == v1alpha1.RiskHigh {
			d.Risk, f.taken = risk, true
		} else if !isEmpty(f.value) && !slices.Contains(v1alpha1.Risks, risk) {
			d.todo("set the risk to high, medium or low; %s was %s", metadata.pathOf(f), quoted(f.value))
		}
	}
	if len(metadata.rest()) > 0 {
		d.job.leftOut = appendNew(d.job.leftOut, metadata.path)
	}
}

// readMetadataOf is for a field that may hold anything.
func (d *draft) readMetadataOf(c *object, name string) {
	if f := c.find(name); f != nil && isMapping(parsedIfJSON(f.value)) {
		d.readMetadata(c.child(name))
	}
	c.leaveOut(name)
}

// message is what the user says. It is nil if there is none.
func (d *draft) message(value any) *string {
	text, isText := asText(value)
	switch {
	case value == nil:
		return nil
	case !isText:
		d.todo("the input was not text and is now its JSON; make sure that the agent takes it so, or move it to context")
		text = jsonvalue.String(value)
	}
	return &text
}

const noInput = "write the input: what the user says to the agent"

func (d *draft) ask(value any) {
	if d.Input = d.message(value); d.Input == nil {
		d.todo(noInput)
	}
}

// exchange is a turn with the reply that is expected, if any.
type exchange struct {
	input  *string
	expect v1alpha1.Expect
	reply  string
}

// converse comes before the scenario's own checks. A judge reads a thread as a whole, so an earlier turn's reply becomes an assertion.
func (d *draft) converse(exchanges []exchange) {
	if len(exchanges) == 0 {
		d.ask(nil)
	}
	for i, e := range exchanges {
		if e.input == nil {
			d.todo("write what the user says in turn %d", i+1)
			e.input = new("")
		}
		if len(exchanges) == 1 {
			d.Input, d.Expect = e.input, e.expect
		} else if d.Turns = append(d.Turns, v1alpha1.Turn{Input: e.input}); checks(&e.expect) {
			d.Turns[i].Expect = &e.expect
		}
		if i == len(exchanges)-1 {
			d.answer(e.reply)
		} else if !isBlank(e.reply) {
			d.assert(fmt.Sprintf("The agent's reply to the user's message number %d agrees in substance with this: %s", i+1, e.reply))
		}
	}
}

func (d *draft) assert(sentences ...string) {
	for _, sentence := range sentences {
		switch sentence = strings.TrimSpace(sentence); {
		case sentence == "":
		case len(d.Expect.Assertions) == rubric.MaxRubrics:
			d.todo("move this assertion to another scenario, as one takes only %d: %s", rubric.MaxRubrics, quoted(sentence))
		default:
			d.Expect.Assertions = append(d.Expect.Assertions, sentence)
		}
	}
}

func (d *draft) answer(text string) {
	if text = strings.TrimSpace(text); d.Expect.Answer == "" {
		d.Expect.Answer = text
	} else if text != "" {
		d.assert("The agent's final answer agrees in substance with this: " + text)
	}
}

func (d *draft) send(context map[string]any) {
	if len(context) > 0 {
		d.Context = jsonvalue.Append(nil, context)
	}
}

// simulate has a model play the user, who can only be told how to begin.
func (d *draft) simulate(goal, opening string, persona ...string) {
	if !isBlank(opening) {
		goal += "\nBegin with exactly this message: " + opening
	}
	if goal = strings.TrimSpace(goal); goal == "" {
		d.todo("write simulate, with the goal of the user")
		return
	}
	d.Simulate = &v1alpha1.Simulation{Goal: goal, Persona: strings.Join(slices.DeleteFunc(persona, isBlank), "\n")}
	d.job.note("scenarios with a simulated user are reported apart and decide no verdict")
}

func checks(expect *v1alpha1.Expect) bool { return !reflect.ValueOf(expect).Elem().IsZero() }

// accepts says whether the checks compile. A pattern, schema or number that suits another tool may not.
func (d *draft) accepts(expect v1alpha1.Expect) bool {
	return len(d.job.Validator.Validate(&v1alpha1.Scenario{Input: new(""), Expect: expect})) == 0
}

// finished is a draft as JSON, which takes a fraction of the memory. Only its id and its todo depend on the rest of the file.
type finished struct {
	id, title string
	todo      []string
	// rest is what follows those two.
	rest []byte
	line int
	unit string
}

func (d *draft) finish() {
	d.listLeftovers()
	if !checks(&d.Expect) && !slices.ContainsFunc(d.Turns, func(turn v1alpha1.Turn) bool { return turn.Expect != nil }) && len(d.Todo) == 0 {
		d.todo("add a check under expect; the case had none")
	}
	if d.title == "" && len(d.Turns) > 0 && d.Turns[0].Input != nil {
		d.title = *d.Turns[0].Input
	} else if d.title == "" && d.Input != nil {
		d.title = *d.Input
	}
	done := finished{id: d.ID, title: d.title, todo: d.Todo, line: d.line, unit: d.unit}
	d.ID, d.Todo = "", nil
	// The checks go last, after what they are about.
	encoded, err := json.Marshal(struct {
		*v1alpha1.Scenario
		Expect v1alpha1.Expect `json:"expect,omitzero"`
	}{&d.Scenario, d.Expect})
	if err != nil {
		d.refuse("", "%v", err)
	}
	done.rest = bytes.TrimPrefix(encoded, []byte(`{"id":""`))
	d.job.drafts = append(d.job.drafts, done)
}

func (f *finished) encode() ([]byte, error) {
	head, err := json.Marshal(struct {
		ID   string   `json:"id"`
		Todo []string `json:"todo,omitempty"`
	}{f.id, f.todo})
	return slices.Concat(bytes.TrimSuffix(head, []byte("}")), f.rest), err
}

// ids are made of what a case says, so that they stay the same when cases are added or moved.
type ids struct {
	taken map[string]bool
	last  map[string]int
}

func newIDs(drafts []finished) *ids {
	all := &ids{map[string]bool{}, map[string]int{}}
	for _, d := range drafts {
		all.taken[d.id] = true
	}
	return all
}

func (all *ids) from(title string) string {
	const most = 48
	words := strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(title, "’", ""), "'", "")), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	stem := cmp.Or(strings.Join(words, "-"), "case")
	if len(stem) > most {
		stem = strings.ToValidUTF8(stem[:most], "")
		if end := strings.LastIndexByte(stem, '-'); end > most/2 {
			stem = stem[:end]
		}
		stem += "-" + v1alpha1.DigestOf("", []byte(title)).Short()[:6]
	}
	id := stem
	for all.taken[id] {
		all.last[stem]++
		id = stem + "-" + strconv.Itoa(all.last[stem]+1)
	}
	all.taken[id] = true
	return id
}
