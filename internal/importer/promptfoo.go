package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// promptfoo is a promptfoo configuration, or its tests alone.
type promptfoo struct{}

const filePrefix = "file://"

func (promptfoo) name() string { return "promptfoo" }

func isPromptfooConfig(file *source) bool {
	return file.columns == nil && len(file.cases) == 1 && file.has("tests", "defaulttest", "prompts") && !file.has("vars", "assert")
}

func (promptfoo) recognises(file *source) bool {
	return isPromptfooConfig(file) || slices.ContainsFunc(file.columns, isPromptfooColumn) || (file.columns == nil && file.has("vars", "assert"))
}

// suite is what a configuration gives each of its tests.
type suite struct {
	*job
	// prompts holds one empty text if there is none.
	prompts  []string
	defaults map[string]any
}

func (promptfoo) read(j *job, file *source) (err error) {
	s := &suite{job: j, prompts: []string{j.Prompt}}
	j.used["prompt"] = true
	j.head(file)
	tests := promptfooTests(j, file)
	if isPromptfooConfig(file) {
		if tests, err = s.readConfig(j.everywhere.object("", file.cases[0].value)); err != nil {
			return err
		}
	}
	for _, test := range tests {
		if err := s.readTest(test); err != nil {
			return err
		}
	}
	return nil
}

func (s *suite) readConfig(config *object) (tests []record, err error) {
	if config.has("scenarios") {
		return nil, errors.New("promptfoo's scenarios are not read, and their cases would be lost; write them under tests")
	}
	config.drop("sharing", "outputpath", "writelatestresults", "commandlineoptions", "nunjucksfilters", "assertiontemplates", "env")
	config.leaveOut("description", "providers", "targets", "tracing", "evaluateoptions", "tags", "metadata", "derivedmetrics")
	if prompts := asList(config.value("prompts")); s.Prompt == "" && len(prompts) > 0 {
		s.prompts = nil
		for _, prompt := range prompts {
			s.prompts = append(s.prompts, s.readPrompt(prompt)...)
		}
	}
	defaults := config.value("defaulttest")
	if reference, isFile := defaults.(string); isFile {
		found, err := s.testsIn(reference)
		if err != nil || len(found) != 1 {
			return nil, fmt.Errorf("defaultTest: %w", cmp.Or(err, errors.New("its file must hold one test")))
		}
		defaults = found[0].value
	}
	if s.defaults, _ = defaults.(map[string]any); defaults != nil && s.defaults == nil {
		return nil, errors.New("defaultTest must be a mapping of fields")
	}
	if !config.has("tests") { // the prompts are then the cases
		return []record{{value: map[string]any{}}}, nil
	}
	for _, test := range asList(config.value("tests")) {
		more := []record{{value: test}}
		if reference, isFile := test.(string); isFile {
			more, err = s.testsIn(reference)
		} else if fields, _ := test.(map[string]any); fields["path"] != nil {
			err = fmt.Errorf("%s is a program, and none is run; save the tests that it makes as YAML or CSV", quoted(fields["path"]))
		}
		if err != nil {
			return nil, fmt.Errorf("tests: %w", err)
		}
		tests = append(tests, more...)
	}
	return tests, nil
}

func (s *suite) testsIn(reference string) (tests []record, err error) {
	pattern := path.Clean(strings.TrimPrefix(reference, filePrefix))
	if strings.Contains(pattern, "**") || !slices.Contains([]string{".yaml", ".yml", ".json", ".jsonl", ".csv", ".xlsx"}, strings.ToLower(path.Ext(pattern))) {
		return nil, fmt.Errorf("%.100q is not read; name YAML, JSON, CSV or xlsx files beside this one, with * at most", reference)
	}
	names := []string{pattern}
	if s.Folder != nil {
		if matched, _ := fs.Glob(s.Folder, pattern); len(matched) > 0 {
			names = matched
		}
	}
	for _, name := range names {
		var file *source
		data, err := s.readFile(name)
		if err == nil {
			file, err = s.open(name, data, true)
		}
		if err != nil {
			return nil, fmt.Errorf("%.100s: %w", name, err)
		}
		tests = append(tests, promptfooTests(s.job, file)...)
	}
	return tests, nil
}

// readPrompt gives a reference back if it cannot be read, for render to report.
func (s *suite) readPrompt(prompt any) []string {
	if fields, isMapping := prompt.(map[string]any); isMapping {
		if prompt = fields["raw"]; prompt == nil {
			prompt = fields["id"]
		}
		if prompt == nil { // files, each with its label
			var prompts []string
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				prompts = append(prompts, s.readPrompt(filePrefix+strings.TrimPrefix(name, filePrefix))...)
			}
			return prompts
		}
	}
	text, isText := prompt.(string)
	if !isText {
		return []string{jsonvalue.String(prompt)}
	}
	// promptfoo takes a lone word with an extension for a file too.
	if isFile := !strings.ContainsAny(text, " \n{") && len(path.Ext(text)) > 1; isFile && !strings.HasPrefix(text, filePrefix) {
		text = filePrefix + text
	}
	content, read := s.textFile(text)
	if !read {
		return []string{text}
	}
	prompts := []string{content}
	if path.Ext(text) == ".txt" {
		prompts = strings.Split(content, "\n---\n")
	}
	for i := range prompts {
		prompts[i] = strings.TrimSpace(prompts[i])
	}
	return prompts
}

// withDefaults lays a test over the default one, as promptfoo does.
func (s *suite) withDefaults(value any) any {
	test, isMapping := value.(map[string]any)
	if !isMapping || s.defaults == nil {
		return value
	}
	merged := maps.Clone(s.defaults)
	delete(merged, "description")
	for name, own := range test {
		ownFields, isMapping := own.(map[string]any)
		if defaults, both := merged[name].(map[string]any); both && isMapping && name != "provider" {
			defaults = maps.Clone(defaults)
			maps.Copy(defaults, ownFields)
			merged[name] = defaults
		} else if own != nil {
			merged[name] = own
		}
	}
	if options, _ := merged["options"].(map[string]any); options["disableDefaultAsserts"] == true {
		merged["assert"] = test["assert"]
	} else {
		merged["assert"] = slices.Concat(asList(s.defaults["assert"]), asList(test["assert"]))
	}
	return merged
}

// readTest makes a scenario for each prompt and each combination of the test's vars.
func (s *suite) readTest(test record) error {
	test.value = s.withDefaults(test.value)
	fields, _ := test.value.(map[string]any)
	vars, _ := fields["vars"].(map[string]any)
	options, _ := fields["options"].(map[string]any)
	combinations := []map[string]any{vars}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		choices, _ := vars[name].([]any)
		if len(choices) == 0 || options["disableVarExpansion"] == true {
			continue
		} else if _, ofTexts := choices[0].(string); !ofTexts {
			continue
		}
		const most = 10_000
		if len(combinations)*len(choices) > most {
			return fmt.Errorf("the lists in a test's vars make over %d combinations; shorten them", most)
		}
		var more []map[string]any
		for _, combination := range combinations {
			for _, choice := range choices {
				more = append(more, maps.Clone(combination))
				more[len(more)-1][name] = choice
			}
		}
		combinations = more
	}
	count := len(combinations) * len(s.prompts)
	if len(s.drafts)+count > dataset.MaxScenarios {
		return fmt.Errorf("its prompts and tests make over %d scenarios; split it", dataset.MaxScenarios)
	}
	for _, combination := range combinations {
		for _, prompt := range s.prompts {
			d, o := s.start(test)
			(&promptfooTest{draft: d, vars: combination, used: map[string]bool{}}).read(o, prompt, count == 1)
			d.finish()
		}
	}
	return nil
}

// promptfooTest is one test with one prompt and one value for each var.
type promptfooTest struct {
	*draft
	vars map[string]any
	// used holds the vars that a template has taken.
	used map[string]bool
	// filled counts the values put into templates, since vars that use each other multiply.
	filled int
}

func (t *promptfooTest) read(o *object, prompt string, alone bool) {
	if f := o.find("vars"); f != nil && f.name == "vars" && isMapping(f.value) {
		f.taken = true
	}
	if f := o.find("provider"); f != nil && strings.Contains(jsonvalue.String(f.value), "simulated-user") {
		t.todo("promptfoo had a model play the user; write simulate in place of the input, with the var instructions as its goal")
	}
	o.leaveOut("provider", "providers", "provideroutput")
	metadata, options := o.child("metadata"), o.child("options")
	t.title = cmp.Or(metadata.text("testcaseid"), o.text("description"))
	o.leaveOut("description")
	for _, tag := range slices.Concat(metadata.texts("", "tags"), metadata.texts("", "category")) {
		t.Tags = append(t.Tags, strings.TrimSpace(tag))
	}
	if metadata.has("conversationid") {
		t.todo("it is a turn of the conversation %s; join those tests under turns", quoted(metadata.value("conversationid")))
	}
	t.readMetadata(metadata)
	options.drop("disablevarexpansion", "disabledefaultasserts", "runserially")
	options.leaveOut("provider", "repeat")

	t.askWith(prompt, options.text("prefix"), options.text("suffix"))
	if !alone && t.title != "" && t.Input != nil {
		t.title += " " + *t.Input
	}
	for _, assertion := range asList(o.value("assert")) {
		t.addAssertion(assertion)
	}
	if threshold, given := o.number("threshold"); given {
		t.weighed(threshold)
	}
	context := maps.Clone(t.vars)
	maps.DeleteFunc(context, func(name string, _ any) bool { return t.used[name] })
	for _, name := range slices.Sorted(maps.Keys(context)) {
		t.job.note("no template uses the var %s, so it is sent to the agent as context; remove it if it gives the answer away", name)
		if text, isText := context[name].(string); isText {
			var rendered bool
			if context[name], rendered = t.render(text, 0); !rendered {
				t.todo("fill in context.%s, which is a template or a file that could not be read", name)
			}
		}
	}
	t.send(context)
}

func (t *promptfooTest) weighed(threshold float64) {
	t.todo("promptfoo passed it at a weighted score of %v, and here every check must hold; make sure that this will do", threshold)
}

func (t *promptfooTest) askWith(prompt, prefix, suffix string) {
	if prompt == "" {
		names := slices.Sorted(maps.Keys(t.vars))
		if len(names) > 1 {
			names = slices.DeleteFunc(names, func(name string) bool {
				return !slices.Contains([]string{"input", "query", "question", "prompt", "message"}, fold(name))
			})
		}
		if len(names) != 1 {
			t.todo(noInput + "; or import with --prompt")
			return
		}
		prompt = "{{" + names[0] + "}}"
		t.job.note("there is no prompt, so the input is the var %s; --prompt takes a template", names[0])
	}
	input, rendered := t.render(prompt, 0)
	if _, isChat := parsedIfJSON(prompt).([]any); isChat {
		t.todo("the prompt is a list of messages; make the user's one the input, and the others turns or a step")
	} else if !rendered {
		t.todo("finish the input: its prompt has a file that could not be read, a missing var, or more of a template than {{name}}")
	}
	t.Input = new(prefix + input + suffix)
}
