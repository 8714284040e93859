// Package sheet reads tables as people save them, and writes tables that are safe to open in a spreadsheet.
package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxBytes = 256 << 20
	// maxCells bounds the memory, since an empty cell takes one byte of a file.
	maxCells       = 10_000_000
	maxTitleLines  = 100
	maxHeaderBytes = 1 << 20
)

// ErrEncoding means that a file is not in the encoding that it was read in.
var ErrEncoding = errors.New("is not text in the expected encoding")

// ErrNoHeader means that no row near the top is a header.
var ErrNoHeader = errors.New("there is no header")

// Table is the rows under a header.
type Table struct {
	// Columns are trimmed, and no two are the same but for case. One with no name is empty in every sound row.
	Columns []string
	// Rows leaves out those that are empty.
	Rows []Row
}

// Row is a row's cells, trimmed.
type Row struct {
	// Number is the one that a spreadsheet shows.
	Number int
	// Problem says why the cells cannot be matched to the columns, if they cannot.
	Problem string
	cells   []string
}

// Cell is empty for a column that the row or the table lacks.
func (r *Row) Cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// Column is the index of the column of that name in any case, or -1.
func (t *Table) Column(name string) int { return indexOf(t.Columns, name) }

func indexOf(cells []string, name string) int {
	return slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(cell, name) })
}

// Read reads cells that are separated by commas, semicolons or tabs. The header is the first line with a column that
// keys names. The text is UTF-8, or what its byte order mark says, unless encoding names another.
func Read(r io.Reader, encoding string, keys ...string) (*Table, error) {
	text, err := Text(r, encoding)
	if err != nil {
		return nil, err
	}
	table, err := Parse(text, func(names []string) bool {
		// A title may be a key's word.
		return len(names) > 1 && slices.ContainsFunc(keys, func(key string) bool { return indexOf(names, key) >= 0 })
	})
	if errors.Is(err, ErrNoHeader) {
		err = fmt.Errorf("%w: a row near the top must name the column %q", err, keys[0])
	}
	return table, err
}

// Header says whether a row is the header, given its cells that are not empty.
type Header func(names []string) bool

// Parse is Read for text that is decoded, and for any kind of header.
func Parse(text string, isHeader Header) (*Table, error) {
	above := 0
	for line := range strings.Lines(text) {
		if separator, found := separatorOf(line, isHeader); found {
			return parse(text, separator, above)
		}
		if text, above = text[len(line):], above+1; above > maxTitleLines {
			break
		}
	}
	return nil, ErrNoHeader
}

// Text decodes a file as Read does. Its lines end in LF.
func Text(r io.Reader, name string) (string, error) {
	decoder := transform.Transformer(transform.Nop)
	if name != "" {
		encoding, err := htmlindex.Get(name)
		if err != nil {
			return "", fmt.Errorf("the encoding %.40q is not known; use a name such as shift_jis, windows-1252 or gbk", name)
		}
		decoder = encoding.NewDecoder()
	}
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return "", err
	} else if len(data) > maxBytes {
		return "", fmt.Errorf("the file is over the limit of %d MiB; split it", maxBytes>>20)
	}
	if name != "" && isPlainlyUTF8(data) && !strings.Contains(strings.ToLower(name), "utf") {
		return "", fmt.Errorf("the file is UTF-8, and would be garbled as %s; leave out --encoding", name)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(decoder), data); err != nil {
		return "", err
	}
	text := string(bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n")))
	// A decoder gives the replacement character for what it cannot read. ISO-2022-JP is valid UTF-8, and shows only by its escape.
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) || strings.Contains(line, "\x1b$B") || (name != "" && strings.ContainsRune(line, utf8.RuneError)) {
			return "", fmt.Errorf("line %d %w; save the file as CSV in UTF-8", number, ErrEncoding)
		}
	}
	return text, nil
}

// isPlainlyUTF8 is false of ASCII, which reads the same in a legacy encoding, and of a file whose byte order mark decides.
func isPlainlyUTF8(data []byte) bool {
	return utf8.Valid(data) && utf8.RuneCount(data) < len(data) && !bytes.HasPrefix(data, []byte("\ufeff"))
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	// Trimming would swallow an empty cell between two tabs.
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// separatorOf is the one that makes the widest header of the line.
func separatorOf(line string, isHeader Header) (separator rune, found bool) {
	if len(line) > maxHeaderBytes {
		return 0, false
	}
	most := 0
	for _, candidate := range ",;\t" {
		cells, _ := newReader(line, candidate).Read()
		if named := withoutEmpty(clean(cells)); len(named) > most && isHeader(named) {
			separator, most = candidate, len(named)
		}
	}
	return separator, most > 0
}

func withoutEmpty(cells []string) []string {
	return slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" })
}

func clean(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(unguard(strings.TrimSpace(cell)))
	}
	return cells
}

// parse takes the text from its header on, and the number of lines above that.
func parse(text string, separator rune, above int) (*Table, error) {
	if strings.Count(text, string(separator))+strings.Count(text, "\n") > maxCells {
		return nil, fmt.Errorf("the file is over the limit of %d cells; split it", maxCells)
	}
	reader, table := newReader(text, separator), &Table{}
	for brokenLines := 0; ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			table.findShiftedRows()
			return table, nil
		} else if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf(`row %d (line %d): a quotation mark is out of place or not closed; put the cell in quotes, and write each " in it twice`,
				above+bad.StartLine-brokenLines, above+bad.StartLine)
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		number := above + line - brokenLines
		for _, cell := range cells {
			brokenLines += strings.Count(cell, "\n")
		}
		if err := table.add(Row{Number: number, cells: clean(cells)}); err != nil {
			return nil, fmt.Errorf("row %d: %w", number, err)
		}
	}
}

// findShiftedRows finds a separator that lacks its quotes in a row whose last cell is empty. Some programs end every row with one.
func (t *Table) findShiftedRows() {
	width := len(t.Columns)
	if len(t.Rows) > 0 {
		width = max(width, len(slices.MinFunc(t.Rows, func(a, b Row) int { return len(a.cells) - len(b.cells) }).cells))
	}
	for i := range t.Rows {
		if row := &t.Rows[i]; row.Problem == "" && len(row.cells) > width {
			row.Problem = fmt.Sprintf("it has %d cells, and other rows have %d; put a cell that holds the separator in quotes, or remove the separator at its end", len(row.cells), width)
		}
	}
}

func (t *Table) add(row Row) error {
	if t.Columns == nil {
		seen := map[string]bool{}
		for _, name := range row.cells {
			if name != "" && seen[strings.ToLower(name)] {
				return fmt.Errorf("two columns are named %.60q; remove or rename one", name)
			}
			seen[strings.ToLower(name)] = true
		}
		t.Columns = row.cells
		return nil
	}
	filled := false
	for i, cell := range row.cells {
		if filled = filled || cell != ""; cell != "" && (i >= len(t.Columns) || t.Columns[i] == "") {
			row.Problem = fmt.Sprintf("%.40q is in column %d, which has no name; name the column, or put a cell that holds the separator in quotes", cell, i+1)
			break
		}
	}
	// Files that were joined repeat their header.
	if filled && !slices.Equal(row.cells, t.Columns) {
		t.Rows = append(t.Rows, row)
	}
	return nil
}
