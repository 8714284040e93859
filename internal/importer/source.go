package importer

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/sheet"
	"github.com/evalatch/evalatch/internal/strict"
)

// MaxBytes is the largest file that can be imported.
const MaxBytes = 256 << 20

// source is a file's cases, in whatever syntax it was.
type source struct {
	// head is the mapping around the list of cases, less that list.
	head  map[string]any
	cases []record
	// columns are nil unless it is a table, all of whose values are text.
	columns []string
	isYAML  bool
}

// record is a case as it was written.
type record struct {
	value any
	// line counts the unit, which is rows or lines. It is 0 for an item of a list.
	unit string
	line int
}

// wrappers are the fields that hold a file's list of cases.
var wrappers = []string{"evalcases", "examples", "goldens", "scenarios", "cases"}

// open reads a file. With anyHeader a table is promptfoo's, whose columns may have any names.
func (j *job) open(name string, data []byte, anyHeader bool) (*source, error) {
	if sheet.IsWorkbook(data) {
		j.used["sheet"] = true
		return j.table(anyHeader, func(isHeader sheet.Header) (*sheet.Table, error) {
			table, others, err := sheet.ReadWorkbook(data, j.Sheet, isHeader)
			if len(others) > 0 {
				j.note("these sheets were not read: %s", strings.Join(others, ", "))
			}
			return table, err
		})
	}
	text, err := sheet.Text(bytes.NewReader(data), j.Encoding)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("it is empty")
	} else if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return nil, errors.New("it starts with a Markdown fence; remove the lines that start with ```")
	}
	j.used["encoding"] = true
	asTable := func(isHeader sheet.Header) (*sheet.Table, error) { return sheet.Parse(text, isHeader) }
	switch strings.ToLower(path.Ext(name)) {
	case ".csv", ".tsv":
		return j.table(anyHeader, asTable)
	case ".json", ".jsonl", ".ndjson", ".yaml", ".yml":
		return j.structured(name, text)
	}
	file, err := j.structured(name, text)
	if err == nil && len(file.cases) > 0 && isMapping(file.cases[0].value) {
		return file, nil
	}
	if table, tableErr := j.table(anyHeader, asTable); err == nil || !errors.Is(tableErr, sheet.ErrNoHeader) {
		return table, tableErr
	}
	return nil, err
}

// cellErrors are what a spreadsheet saves in place of a text that it took for a formula, or of a formula that failed.
var cellErrors = []string{"#NAME?", "#REF!", "#VALUE!", "#N/A", "#DIV/0!", "#NUM!", "#ERROR!", "#SPILL!"}

func (j *job) ignores(name string) bool {
	return slices.ContainsFunc(j.Ignore, func(ignored string) bool { return fold(ignored) == fold(name) })
}

func (j *job) table(anyHeader bool, read func(sheet.Header) (*sheet.Table, error)) (*source, error) {
	marks := j.marksHeader
	if anyHeader {
		marks = isPromptfooColumn
	}
	// A title may be a column's word, so a header of one column comes second.
	table, err := read(func(names []string) bool { return len(names) > 1 && slices.ContainsFunc(names, marks) })
	if errors.Is(err, sheet.ErrNoHeader) {
		table, err = read(func(names []string) bool { return anyHeader || slices.ContainsFunc(names, marks) })
	}
	if errors.Is(err, sheet.ErrNoHeader) {
		return nil, fmt.Errorf("%w: a row near the top must name the column input; if it has another name, give it, as in --rename question=input", err)
	} else if err != nil {
		return nil, err
	}
	file := &source{}
	for _, column := range table.Columns {
		name := j.renamed(column)
		if name != "" && slices.Contains(file.columns, name) {
			return nil, fmt.Errorf("with --rename, two columns are named %.60q; rename one", name)
		}
		file.columns = append(file.columns, name)
	}
	var problems strict.Problems
	for _, row := range table.Rows {
		if row.Problem != "" {
			problems.Add(fmt.Sprintf("row %d", row.Number), "%s", row.Problem)
		}
		cells := map[string]any{}
		for i, column := range file.columns {
			if cell := row.Cell(i); slices.Contains(cellErrors, cell) && !j.ignores(column) {
				problems.Add(fmt.Sprintf("row %d: %s", row.Number, column), "%s is a spreadsheet's error; write the text again, after an apostrophe if it starts with =, + or -", cell)
			} else if cell != "" {
				cells[column] = cell
			}
		}
		file.cases = append(file.cases, record{cells, "row", row.Number})
	}
	return file, problems.Err()
}

func (j *job) marksHeader(column string) bool {
	column = strings.ToLower(j.renamed(column))
	return slices.Contains([]string{"input", "scenario", "scenarioid", "expect"}, fold(column)) || isPromptfooColumn(column) || isLangSmithColumn(column)
}

func (j *job) renamed(name string) string {
	if len(j.Rename) == 0 {
		return name
	}
	for _, from := range slices.Sorted(maps.Keys(j.Rename)) {
		if fold(from) == fold(name) {
			return j.Rename[from]
		}
	}
	return name
}

func (j *job) structured(name, text string) (*source, error) {
	documents, err := strict.Documents(name, []byte(text))
	if err != nil {
		return nil, err
	}
	file := &source{isYAML: len(documents) > 0 && documents[0].FromYAML}
	if file.isYAML {
		if file.cases, err = readYAML(text); err != nil {
			return nil, err
		}
		documents = nil
	}
	for _, document := range documents {
		value, err := jsonvalue.Parse(document.JSON)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", document.Line, err)
		}
		file.cases = append(file.cases, record{value, "line", document.Line})
	}
	file.unwrap()
	if len(j.Rename) > 0 {
		for _, c := range file.cases {
			fields, _ := c.value.(map[string]any)
			for _, from := range slices.Sorted(maps.Keys(fields)) {
				if to := j.renamed(from); fields[to] == nil {
					value := fields[from]
					delete(fields, from)
					fields[to] = value
				}
			}
		}
	}
	return file, nil
}

// unwrap turns documents into cases.
func (s *source) unwrap() {
	if len(s.cases) == 1 && !s.has("prompts", "tests", "providers", "input") {
		head, _ := s.cases[0].value.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(head)) {
			if items, isList := head[name].([]any); isList && slices.Contains(wrappers, fold(name)) {
				delete(head, name)
				s.head, s.cases[0].value = head, items
				break
			}
		}
	}
	var cases []record
	for _, document := range s.cases {
		items, isList := document.value.([]any)
		if !isList {
			cases = append(cases, document)
		}
		for _, item := range items {
			cases = append(cases, record{value: item})
		}
	}
	s.cases = cases
}

// has says whether any case has one of the fields, whose names are folded.
func (s *source) has(names ...string) bool {
	wanted := func(name string) bool { return slices.Contains(names, fold(name)) }
	if s.columns != nil {
		return slices.ContainsFunc(s.columns, wanted)
	}
	// A field that only a later case has still ends up in its todo.
	const sampled = 1000
	for _, c := range s.cases[:min(len(s.cases), sampled)] {
		fields, _ := c.value.(map[string]any)
		for name := range fields {
			if wanted(name) {
				return true
			}
		}
	}
	return false
}

func isMapping(value any) bool {
	_, is := value.(map[string]any)
	return is
}
