package importer_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/importer"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
)

func workbook(t tester, edit func(*excelize.File) error, rows ...[]string) string {
	book := excelize.NewFile()
	for i, row := range rows {
		must(t, book.SetSheetRow("Sheet1", fmt.Sprintf("A%d", i+1), &row))
	}
	if edit != nil {
		must(t, edit(book))
	}
	saved, err := book.WriteToBuffer()
	must(t, err)
	return saved.String()
}

func TestATableAsPeopleSaveItGivesTheSameScenarios(t *testing.T) {
	want := imported(t, "a.json", `[
	{"scenario_id": 1, "input": "返金して; 今, \"すぐ\"", "required_tools": ["check", "refund"], "assertions": ["丁寧", "Brief, and kind"], "risk_level": "high"},
	{"scenario_id": 2, "input": "Hi", "forbidden_tools": ["mail"]}]`, options{}).Digest
	rapid.Check(t, func(t *rapid.T) {
		one := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
		rows := [][]string{
			{one("scenario_id", " Scenario ID", "ID"), one("input", "INPUT ", "Ｉｎｐｕｔ"), one("required_tools", "Required Tools"), "forbiddenTools", "Assertions", one("risk_level", "Risk")},
			{"1", `返金して; 今, "すぐ"`, one("check,refund", "check; refund", "check、refund", "check\nrefund", `["check", "refund"]`), "", one("丁寧\nBrief, and kind", "・丁寧\n\n- Brief, and kind"), one("high", " High ", "高")},
			{"2", "Hi", "", "mail", "", one("", "medium")},
		}
		if rapid.Bool().Draw(t, "untidy") {
			rows = slices.Concat([][]string{{one("Cases", "Input")}, {""}}, rows[:2], [][]string{{"", "", ""}}, rows[2:])
		}
		var text strings.Builder
		writer := csv.NewWriter(&text)
		writer.Comma, writer.UseCRLF = rune(one(",", ";", "\t")[0]), rapid.Bool().Draw(t, "crlf")
		must(t, writer.WriteAll(rows))
		saved, with, err := text.String(), options{}, error(nil)
		switch one("utf-8", "bom", "utf-16", "shift_jis", "xlsx") {
		case "bom":
			saved = "\ufeff" + saved
		case "utf-16":
			saved, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved)
		case "shift_jis":
			saved, err = japanese.ShiftJIS.NewEncoder().String(saved)
			if _, err := try("a.csv", saved, with); err == nil {
				t.Fatalf("it was read without its encoding")
			}
			with.Encoding = "shift_jis"
		case "xlsx":
			saved = workbook(t, nil, rows...)
		}
		must(t, err)
		equal(t, imported(t, one("a.csv", "a.txt", "-"), saved, with).Digest, want)
	})
}

func TestWorkbooks(t *testing.T) {
	rows := [][]string{{"id", "input", "forbidden_tools"}, {"", "a", "rm"}, {"b", "b"}}
	saved := workbook(t, func(book *excelize.File) error {
		_, _ = book.NewSheet("Notes")
		_ = book.SetCellInt("Sheet1", "A2", 1001)
		return book.MergeCell("Sheet1", "C2", "C3")
	}, rows...)
	result := imported(t, "a.xlsx", saved, options{})
	holds(t, result, `[{id: "1001", input: a, expect: {forbidden: [{tool: rm}]}}, {id: b, input: b, expect: {forbidden: [{tool: rm}]}}]`)
	equal(t, result.Notes, []string{"these sheets were not read: Notes"})

	two := workbook(t, func(book *excelize.File) error {
		index, _ := book.NewSheet("More")
		return book.CopySheet(0, index)
	}, rows...)
	equal(t, len(imported(t, "a.xlsx", two, options{Sheet: "more"}).Scenarios), 2)
	uncalculated := workbook(t, func(book *excelize.File) error { return book.SetCellFormula("Sheet1", "C3", `"r"&"m"`) }, rows...)
	for saved, want := range map[string]string{two: "choose one with --sheet", uncalculated: "C3 has a formula"} {
		if _, err := try("a.xlsx", saved, options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADamagedSheetLosesNoRowUnseen(t *testing.T) {
	const part = "xl/worksheets/sheet1.xml"
	saved := workbook(t, nil, []string{"id", "input", "contains"}, []string{"a", "a", "a"}, []string{"b", "b", "b"})
	equal(t, len(imported(t, "a.xlsx", saved, options{}).Scenarios), 2)
	for sound, damaged := range map[string]string{`<row r="3"`: `&<row r="3"`, `<c r="C3"`: `<c r="C3" s="x"`, `</sheetData>`: ``} {
		book, err := excelize.OpenReader(strings.NewReader(saved))
		must(t, err)
		text, _ := book.Pkg.Load(part)
		book.Pkg.Store(part, bytes.Replace(text.([]byte), []byte(sound), []byte(damaged), 1))
		written, err := book.WriteToBuffer()
		must(t, err)
		if _, err := try("a.xlsx", written.String(), options{}); err == nil {
			t.Errorf("%q in place of %q was accepted", damaged, sound)
		}
	}
}

func FuzzWorkbook(f *testing.F) {
	f.Add(workbook(f, nil, []string{"id", "input"}, []string{"a", "b"}))
	f.Fuzz(func(t *testing.T, saved string) {
		if result, err := try("a.xlsx", saved, options{}); err == nil && len(result.Scenarios) == 0 {
			t.Error("no scenario, and no error")
		}
	})
}

var awkward = rapid.OneOf(
	rapid.SampledFrom([]string{"y", "N", "on", "010", "1e3", "0x1F", "1_000", "1:30", "~", "null", "2001-01-01", "<<", "=1+1", "'=a", "@a", "-1", "“a”", "!a", "a #1", "a: b", "input", "\"a\"", "#N/A"}),
	rapid.StringOfN(rapid.SampledFrom([]rune("a=+-@'\",;#:|> \t\n\r\x00\u0085\u00a0\u2028\ufeff日😀")), 1, 6, -1),
).Filter(func(text string) bool { return strings.TrimSpace(text) != "" })

func drawContent(t *rapid.T) *dataset.Content {
	var documents []strict.Document
	for i := range rapid.IntRange(1, 3).Draw(t, "count") {
		text := func() string { return jsonvalue.String(awkward.Draw(t, "text")) }
		asks := rapid.SampledFrom([]string{`"input":TEXT,`, `"input":"",`, `"turns":[{"input":TEXT}],`, `"simulate":{"goal":TEXT},`, `"todo":[TEXT],`, ""}).Draw(t, "asks")
		scenario := fmt.Sprintf(`{"id":"%s%d",%s"risk":"low","tags":["=t"],"context":{%s:[%s,%s]},"expect":{"allowed":[],"output":{"contains":[%s]}}}`,
			rapid.SampledFrom([]string{"", "0", "=", `\"`, "'"}).Draw(t, "id"), i, strings.Replace(asks, "TEXT", text(), 1), text(), text(),
			rapid.SampledFrom([]string{"1e3", "0.1", "-0", "1e-7", "9007199254740993", "true", "{}"}).Draw(t, "value"), text())
		documents = append(documents, strict.Document{JSON: []byte(scenario), Line: i + 1})
	}
	content, err := dataset.FromDocuments("a", documents, compiler)
	must(t, err)
	return content
}

func TestWhatIsWrittenImportsToTheSameDigest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := drawContent(t)
		var lines, table bytes.Buffer
		must(t, content.Encode(&lines))
		must(t, importer.WriteCSV(&table, content))
		equal(t, imported(t, "a.csv", table.String(), options{}).Digest, content.Digest)
		result := imported(t, "a.jsonl", lines.String(), options{})
		equal(t, result.Digest, content.Digest)
		_, err := result.Manifest("a", true, compiler) // it loads what it has written
		must(t, err)

		rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(table.String(), "\ufeff"))).ReadAll()
		must(t, err)
		for _, cell := range slices.Concat(rows...) {
			if cell != "" && strings.ContainsAny(cell[:1], "=+-@") {
				t.Fatalf("%q would run as a formula", cell)
			}
		}
	})
}

func TestEveryFieldOfAScenarioHasAColumn(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[v1alpha1.Scenario]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if result, err := try("a.csv", "expect,"+name+"\n{},null\n", options{}); name != "" && err == nil && strings.Contains(fmt.Sprint(result.Todo), "not carried over") {
			t.Errorf("%s has none", name)
		}
	}
}

func TestWhatAnEvalDatasetCannotHoldIsSentToJSONLines(t *testing.T) {
	for _, context := range []string{"123456789012345678901234567890", "0.12345678901234567890123", `"` + strings.Repeat("a", 1<<19) + `"`} {
		line := `{"input":"a","context":` + context + `,"expect":{"allowed":[]}}`
		if _, err := imported(t, "a.jsonl", line+line, options{}).Manifest("a", true, compiler); err == nil || !strings.Contains(err.Error(), "-o jsonl") {
			t.Errorf("%.40s gives %v", context, err)
		}
	}
}
