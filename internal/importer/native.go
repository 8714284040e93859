package importer

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/sheet"
	"github.com/evalatch/evalatch/internal/strict"
)

// native is what `dataset export` writes. Its CSV has a column for each field of a scenario.
type native struct{}

// textColumns hold text as it is, unless a spreadsheet would change it. The others hold JSON.
var (
	textColumns = []string{"id", "risk", "tier", "provenance", "input", "cause"}
	jsonColumns = []string{
		"expect", "tags", "todo", "context", "step", "turns", "simulate", "tools", "initialState", "setup", "teardown", "probes",
		"reference", "counterexamples", "causes", "source",
	}
)

func (native) name() string { return "evalatch" }

func (native) recognises(file *source) bool {
	return file.has("expect") || (file.columns == nil && file.has("todo", "apiversion"))
}

func (native) read(j *job, file *source) error {
	if file.isYAML || file.has("apiversion") {
		return errors.New("it is in evalatch's own format already; give it to validate, run or dataset export with -f")
	}
	j.head(file)
	j.each(file, func(d *draft, c *object) {
		fields := map[string]any{}
		if file.columns == nil {
			fields = c.rest()
		} else {
			readCells(c, fields)
		}
		todo := d.Todo
		for _, problem := range strict.Decode(jsonvalue.Append(nil, fields), &d.Scenario, "expect", "turns") {
			d.refuse(problem.Place, "%s", problem.Message)
		}
		d.Todo = append(d.Todo, todo...)
	})
	return nil
}

func readCells(row *object, fields map[string]any) {
	for _, column := range slices.Concat(textColumns, jsonColumns) {
		cell, isText := row.text(strings.ToLower(column)), slices.Contains(textColumns, column)
		if cell == "" {
			continue
		}
		if fields[column] = cell; isText && column != "id" && column != "input" {
			fields[column] = strings.ToLower(cell)
		}
		if !isText || cell[0] == '"' {
			if value, err := jsonvalue.Parse([]byte(cell)); err == nil {
				fields[column] = value
			} else if !isText {
				row.draft.refuse(column, "must be JSON: %v", err)
			}
		}
	}
}

// WriteCSV writes a table that Import reads back as the same content, and in which nothing runs as a formula.
func WriteCSV(w io.Writer, content *dataset.Content) error {
	// Body is canonical JSON that package dataset wrote, so it can be read.
	fieldsOf := func(entry dataset.Entry) (fields map[string]jsontext.Value) {
		_ = json.Unmarshal(entry.Body, &fields)
		return fields
	}
	used := map[string]jsontext.Value{"input": nil}
	for _, entry := range content.Scenarios {
		maps.Copy(used, fieldsOf(entry))
	}
	known := slices.Concat(textColumns, jsonColumns)
	columns := slices.Sorted(maps.Keys(used))
	slices.SortStableFunc(columns, func(a, b string) int { return slices.Index(known, a) - slices.Index(known, b) })
	return sheet.Write(w, columns, func(yield func([]string) bool) {
		for _, entry := range content.Scenarios {
			fields, cells := fieldsOf(entry), make([]string, len(columns))
			for i, column := range columns {
				var text string
				if cells[i] = string(fields[column]); slices.Contains(textColumns, column) && json.Unmarshal(fields[column], &text) == nil && survivesInCell(text) {
					cells[i] = text
				}
			}
			if !yield(cells) {
				return
			}
		}
	})
}

func survivesInCell(text string) bool {
	return text != "" && text[0] != '"' && text == strings.TrimSpace(text) && !slices.Contains(cellErrors, text) &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.IsControl(r) })
}
