// Package importer turns other tools' datasets into scenarios, and writes scenarios out again.
//
// A check comes in with its meaning or not at all. What does not come in becomes an item of the scenario's todo.
package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/strict"
)

// format is one tool's way of writing cases down.
type format interface {
	name() string
	recognises(*source) bool
	// read starts a draft for each case.
	read(*job, *source) error
}

// formats are tried in this order, so one that has a field of its own comes before those that share theirs.
var formats = [...]format{native{}, promptfoo{}, adk{}, langSmith{}, expected{}, agentCore{}, deepEval{}, flat{}}

// Formats lists the names that Options.Format takes.
func Formats() (names []string) {
	for _, f := range formats {
		names = append(names, f.name())
	}
	return names
}

// Options say what a file cannot. All but Validator may be left out.
type Options struct {
	Validator dataset.Validator
	// Folder holds the file, and those that it refers to.
	Folder fs.FS

	Format, Encoding, Sheet string
	// Rename gives columns and fields of a case another name, and Ignore lists those that hold no check.
	Rename map[string]string
	Ignore []string

	Trajectory Trajectory
	// JudgeAnswers accepts a judge in place of ADK's count of shared words.
	JudgeAnswers bool
	// Prompt is the template that makes an input of promptfoo's vars.
	Prompt string
	// InputPath, AnswerPath and ToolsPath lead into a LangSmith example, as in inputs.question.
	InputPath, AnswerPath, ToolsPath string
}

// Result is a file's cases as scenarios that load.
type Result struct {
	Format string
	// Scenarios are JSON, in the file's order.
	Scenarios [][]byte
	Digest    v1alpha1.Digest
	// Drafts counts the scenarios with a todo, and Todo lists the different items.
	Drafts int
	Todo   []Todo
	// Notes say what was left out or assumed.
	Notes []string
}

// Todo is one thing that is left to write, and the scenarios that it is left in.
type Todo struct {
	Item string
	IDs  []string
}

// job is one import.
type job struct {
	Options
	// everywhere is about the file as a whole. Its todo goes to every scenario.
	everywhere *draft
	drafts     []finished
	leftOut    []string
	notes      []string
	problems   strict.Problems
	// used holds the flags that the format has looked at.
	used map[string]bool
}

// Import reads a file. Its errors leave the file's name to the caller.
func Import(name string, data []byte, options Options) (*Result, error) {
	j := &job{Options: options, used: map[string]bool{}}
	j.everywhere = &draft{job: j}
	if options.Format != "" {
		strict.OneOf(&j.problems, "--format", options.Format, Formats()...)
	}
	if options.Trajectory != "" {
		strict.OneOf(&j.problems, "--trajectory", options.Trajectory, Exact, InOrder, AnyOrder)
	}
	if len(j.problems) > 0 {
		return nil, j.problems
	}
	if j.Format == "" && j.Prompt != "" {
		j.Format = promptfoo{}.name()
	}
	file, err := j.open(name, data, j.Format == promptfoo{}.name())
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(formats[:], func(f format) bool { return f.name() == j.Format || (j.Format == "" && f.recognises(file)) })
	if i < 0 {
		return nil, fmt.Errorf("its format is not known; name the field that holds the user's message, as in --rename question=input, or give --format, one of %s",
			strings.Join(Formats(), ", "))
	}
	if err := formats[i].read(j, file); err != nil {
		return nil, err
	}
	j.refuseUnusedFlags(formats[i])
	return j.finish(formats[i])
}

func (j *job) refuseUnusedFlags(of format) {
	for _, flag := range [...]struct {
		name  string
		given bool
	}{
		{"encoding", j.Encoding != ""}, {"sheet", j.Sheet != ""},
		{"trajectory", j.Trajectory != ""}, {"judge-answers", j.JudgeAnswers}, {"prompt", j.Prompt != ""},
		{"input-path", j.InputPath != ""}, {"answer-path", j.AnswerPath != ""}, {"tools-path", j.ToolsPath != ""},
	} {
		if flag.given && !j.used[flag.name] {
			j.problems.Add("", "--%s means nothing for this file, whose format is %s; leave it out", flag.name, of.name())
		}
	}
}

const maxNotes = 50

func (j *job) note(format string, args ...any) {
	j.notes = appendNew(j.notes, fmt.Sprintf(format, args...))
}

func appendNew(list []string, item string) []string {
	switch {
	case len(list) > maxNotes || slices.Contains(list, item):
		return list
	case len(list) == maxNotes:
		return append(list, "and more")
	default:
		return append(list, item)
	}
}

// readFile reads a file that the imported one refers to.
func (j *job) readFile(path string) ([]byte, error) {
	if j.Folder == nil {
		return nil, fs.ErrNotExist
	}
	if !fs.ValidPath(path) {
		return nil, errors.New("it is outside the imported file's folder; copy it there")
	}
	if info, err := fs.Stat(j.Folder, path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > MaxBytes {
		return nil, fmt.Errorf("it is not a file of at most %d MiB", MaxBytes>>20)
	}
	return fs.ReadFile(j.Folder, path)
}

func (j *job) finish(of format) (*Result, error) {
	if len(j.drafts) == 0 && len(j.problems) == 0 {
		return nil, errors.New("it holds no case")
	}
	j.everywhere.listLeftovers()
	result, ids, itemAt := &Result{Format: of.name()}, newIDs(j.drafts), map[string]int{}
	for i, d := range j.drafts {
		if d.todo = append(d.todo, j.everywhere.Todo...); d.id == "" {
			d.id = ids.from(d.title)
		}
		encoded, err := d.encode()
		if err != nil {
			j.problems.Add(fmt.Sprintf("case %d", i+1), "%v", err)
		}
		result.Scenarios, j.drafts[i].rest = append(result.Scenarios, encoded), nil
		if len(d.todo) > 0 {
			result.Drafts++
		}
		for _, item := range d.todo {
			if _, known := itemAt[item]; !known {
				itemAt[item], result.Todo = len(result.Todo), append(result.Todo, Todo{Item: item})
			}
			todo := &result.Todo[itemAt[item]]
			todo.IDs = append(todo.IDs, d.id)
		}
	}
	if len(j.problems) > 0 {
		return nil, j.problems
	}
	if result.Notes = j.notes; len(j.leftOut) > 0 {
		result.Notes = append(result.Notes, "left out, as they hold no check: "+strings.Join(j.leftOut, ", "))
	}
	origin, documents := j.documents(result.Scenarios)
	j.drafts = nil // so that their memory is freed
	content, err := dataset.FromDocuments(origin, documents, j.Validator)
	if err != nil {
		return nil, err
	}
	result.Digest = content.Digest
	return result, nil
}

// documents are placed so that a problem names the case's row or line if it has one.
func (j *job) documents(scenarios [][]byte) (origin string, documents []strict.Document) {
	for i, d := range j.drafts {
		if d.line == 0 {
			return "cases", []strict.Document{{JSON: list(scenarios)}}
		}
		documents = append(documents, strict.Document{JSON: scenarios[i], Line: d.line})
	}
	return j.drafts[0].unit, documents
}

func list(items [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
}
