package sheet

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	_ "github.com/evalatch/evalatch/test/seeded"
)

const tidy = "id,note,verdict\n1,\"返金; \"\"ok\"\",\nthanks\",correct\n2,,wrong\n"

func encoded(in encoding.Encoding, text string) string {
	out, _ := in.NewEncoder().String(text)
	return out
}

func cellsOf(table *Table, columns ...string) (rows [][]string) {
	for _, row := range table.Rows {
		var cells []string
		for _, column := range columns {
			cells = append(cells, row.Cell(table.Column(column))+row.Problem)
		}
		rows = append(rows, cells)
	}
	return rows
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const note = "\"返金; \"\"ok\"\",\nthanks\""
	tabs := "id\tnote\tverdict\n1\t" + note + "\tcorrect\n2\t\twrong\n"
	for name, file := range map[string]struct{ text, encoding string }{
		"tidy":             {text: tidy},
		"BOM and CRLF":     {text: "\ufeff" + strings.ReplaceAll(tidy, "\n", "\r\n")},
		"CR":               {text: strings.ReplaceAll(tidy, "\n", "\r")},
		"UTF-16 with tabs": {text: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), tabs)},
		"UTF-16BE":         {text: encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), tidy)},
		"Shift_JIS":        {encoded(japanese.ShiftJIS, tidy), "Shift_JIS"},
		"a BOM wins":       {"\ufeff" + tidy, "Shift_JIS"},
		"semicolons":       {text: "sep=;\nid;note;verdict;;\n1;" + note + ";correct;;\n2;;wrong"},
		"case and spaces":  {text: " ID ,Note, VERDICT\u00a0\n 1, " + note + ", correct \n2 , ,wrong\n"},
		"titles":           {text: "ID,,\nLabels of the 5\" run, January\n,,\n\n" + tidy},
		"empty rows":       {text: strings.Replace(tidy, "\n2", "\n\n,,\n , \n2", 1) + ",,\n"},
		"a comma too many": {text: strings.NewReplacer("correct", "correct,", "wrong", "wrong,").Replace(tidy)},
		"ISO-2022-JP":      {encoded(japanese.ISO2022JP, tidy), "iso-2022-jp"},
		"joined files":     {text: strings.Replace(tidy, "\n2", "\nid,note,verdict\n2", 1)},
	} {
		table, err := Read(strings.NewReader(file.text), file.encoding, "id")
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if got, want := fmt.Sprintf("%q", cellsOf(table, "id", "note", "verdict")), `[["1" "返金; \"ok\",\nthanks" "correct"] ["2" "" "wrong"]]`; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestRowsHaveASpreadsheetsNumbers(t *testing.T) {
	table, err := Read(strings.NewReader("Title\n\nid,note\n1,\"a\nb\n\nc\"\n\n2,yes, but\n"), "", "id")
	if err != nil {
		t.Fatal(err)
	}
	if rows := table.Rows; rows[0].Number != 4 || rows[0].Problem != "" || rows[1].Number != 6 || !strings.Contains(rows[1].Problem, `"but" is in column 3`) {
		t.Errorf("got %+v", rows)
	}
}

func TestRefusals(t *testing.T) {
	for want, file := range map[string]struct{ text, encoding string }{
		"line 2 is not text":          {text: encoded(japanese.ShiftJIS, tidy)},
		"line 1 is not text":          {text: encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), tidy)},
		"line 3 is not text":          {"id,a\n1,b\n2,\x81\n", "shift_jis"},
		"line 4 is not text":          {text: "\ufeffid,a\n\n\n\xe9"},
		"line 5 is not text":          {text: encoded(japanese.ISO2022JP, "id,a\n\n\n\n1,返金")},
		"would be garbled":            {tidy, "windows-1252"},
		`"klingon" is not known`:      {tidy, "klingon"},
		`must name the column "id"`:   {text: "a,b\n1,2\n"},
		"there is no header":          {},
		`two columns are named "A"`:   {text: "id,a,A\n"},
		"row 4 (line 5): a quotation": {text: tidy + "3,\"open,wrong\n4,,wrong\n"},
		"10000000 cells":              {text: "id,a\n" + strings.Repeat(",", maxCells)},
	} {
		if _, err := Read(strings.NewReader(file.text), file.encoding, "id"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhatIsWrittenRunsNoFormulaAndReadsBack(t *testing.T) {
	// A formula at the start of a cell, or where a spreadsheet that splits at other separators would start one.
	formula := regexp.MustCompile(`(^|[;\t\n])[" ]*[=+\-@＝]`)
	cell := rapid.StringOf(rapid.RuneFrom([]rune("=+-@＝'\" ,;\t\n\u00a0a1日")))
	rapid.Check(t, func(t *rapid.T) {
		var rows, want [][]string
		for i, text := range rapid.SliceOfN(cell, 1, 30).Draw(t, "cells") {
			rows, want = append(rows, []string{fmt.Sprint(i), text}), append(want, []string{fmt.Sprint(i), strings.TrimSpace(text)})
		}
		var file bytes.Buffer
		if err := Write(&file, []string{"id", "text"}, slices.Values(rows)); err != nil {
			t.Fatal(err)
		}
		raw, err := newReader(strings.TrimPrefix(file.String(), "\ufeff"), ',').ReadAll()
		if err != nil || slices.ContainsFunc(slices.Concat(raw...), formula.MatchString) {
			t.Fatalf("%q holds a formula, or %v", raw, err)
		}
		table, err := Read(&file, "", "id")
		if err != nil {
			t.Fatal(err)
		}
		if got := cellsOf(table, "id", "text"); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{tidy, "x\nid;a\n'=1;\"b\n\";c", "\xff\xfei\x00d\x00\t\x00a\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		table, err := Read(strings.NewReader(text), "", "id")
		if err != nil {
			return
		}
		if table.Column("id") < 0 {
			t.Fatalf("the header %q lacks its key", table.Columns)
		}
		last := 1
		for _, row := range table.Rows {
			if row.Number <= last || strings.Join(row.cells, "") == "" {
				t.Fatalf("after row %d comes %+v", last, row)
			}
			last = row.Number
		}
	})
}
