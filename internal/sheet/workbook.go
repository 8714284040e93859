package sheet

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// maxUnpackedBytes bounds the memory, which is several times a worksheet's XML.
const maxUnpackedBytes = 128 << 20

// IsWorkbook says whether a file is a zip archive or an OLE file, as Excel's are.
func IsWorkbook(data []byte) bool {
	return bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0"))
}

// ReadWorkbook reads the named sheet of an xlsx file, or else the only one with a header, and lists the others.
// Cells are as Excel shows them, and each of several merged cells has their value.
func ReadWorkbook(data []byte, name string, isHeader Header) (table *Table, others []string, err error) {
	// With equal limits nothing is unpacked to a temporary file.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxUnpackedBytes, UnzipXMLSizeLimit: maxUnpackedBytes})
	if err != nil {
		return nil, nil, fmt.Errorf("%w; save it as CSV in UTF-8, or as xlsx with no password and under %d MiB unpacked", err, maxUnpackedBytes>>20)
	}
	defer func() { _ = book.Close() }()
	sheets, chosen := book.GetSheetList(), ""
	if name != "" && indexOf(sheets, name) < 0 {
		return nil, nil, fmt.Errorf("there is no sheet %.60q; it has %s", name, jsonvalue.Excerpt(strings.Join(sheets, ", ")))
	}
	plain := isPlain(book)
	for _, sheet := range sheets {
		var found *Table
		if name == "" || strings.EqualFold(name, sheet) {
			if found, err = readSheet(book, sheet, isHeader, plain); err != nil {
				return nil, nil, fmt.Errorf("sheet %.60q: %w", sheet, err)
			}
		}
		switch {
		case found == nil:
			others = append(others, sheet)
		case table != nil:
			return nil, nil, fmt.Errorf("the sheets %.60q and %.60q both hold a table; choose one with --sheet", chosen, sheet)
		default:
			table, chosen = found, sheet
		}
	}
	if table == nil {
		return nil, nil, ErrNoHeader
	}
	return table, others, nil
}

// readSheet gives no table for a sheet without a header.
func readSheet(book *excelize.File, sheet string, isHeader Header, plain bool) (*Table, error) {
	rows, err := shownCells(book, sheet)
	if err != nil {
		return nil, err
	}
	header := slices.IndexFunc(rows[:min(len(rows), maxTitleLines+1)], func(cells []string) bool {
		named := withoutEmpty(cells)
		return len(named) > 0 && isHeader(named)
	})
	if header < 0 {
		return nil, nil
	}
	if !plain {
		if err := errors.Join(refuseUncalculated(book, sheet, rows, header), spreadMerged(book, sheet, rows, header)); err != nil {
			return nil, err
		}
	}
	table := &Table{}
	for i := header; i < len(rows); i++ {
		if err := table.add(Row{Number: i + 1, cells: rows[i]}); err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, err)
		}
	}
	return table, nil
}

// isPlain says that no sheet has a formula, a merged cell, or damage that reading row by row would pass over.
// To be asked about those, excelize holds the whole sheet, which takes ten times its XML.
func isPlain(book *excelize.File) (plain bool) {
	sheets := 0
	book.Pkg.Range(func(_, part any) bool {
		data, _ := part.([]byte)
		decoder := xml.NewDecoder(bytes.NewReader(data))
		if root, err := nextElement(decoder); err == nil && root.Name.Local == "worksheet" {
			plain, sheets = isPlainSheet(decoder), sheets+1
			return plain
		}
		return true
	})
	return plain && sheets == len(book.GetSheetList())
}

func isPlainSheet(decoder *xml.Decoder) bool {
	for {
		element, err := nextElement(decoder)
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		switch element.Name.Local {
		case "f", "mergeCell", "r", "rPh": // the last two are rich text
			return false
		case "row", "c":
			for _, attr := range element.Attr {
				if attr.Name.Local == "s" || (attr.Name.Local == "r" && element.Name.Local == "row") {
					if _, err := strconv.Atoi(attr.Value); err != nil {
						return false
					}
				}
			}
		}
	}
}

func nextElement(decoder *xml.Decoder) (xml.StartElement, error) {
	for {
		token, err := decoder.Token()
		if element, starts := token.(xml.StartElement); starts || err != nil {
			return element, err
		}
	}
}

var errTooManyCells = fmt.Errorf("it is over the limit of %d cells or %d MiB of text; split it", maxCells, maxBytes>>20)

// shownCells counts as it goes, since one cell far to the right stands for thousands, and one shared text for many copies.
func shownCells(book *excelize.File, sheet string) (rows [][]string, err error) {
	reader, err := book.Rows(sheet)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	for count, size := 0, 0; reader.Next(); {
		cells, err := reader.Columns()
		if err != nil {
			return nil, err
		}
		for _, cell := range cells {
			size += len(cell)
		}
		if count += len(cells) + 1; count > maxCells || size > maxBytes {
			return nil, errTooManyCells
		}
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(cell, "\r\n", "\n")
		}
		rows = append(rows, clean(cells))
	}
	return rows, reader.Error()
}

// refuseUncalculated finds formulas as scripts write them, which would read as empty cells.
func refuseUncalculated(book *excelize.File, sheet string, rows [][]string, header int) error {
	for row := header + 1; row < len(rows); row++ {
		for column, cell := range rows[row][:min(len(rows[row]), len(rows[header]))] {
			if cell != "" {
				continue
			}
			name, _ := excelize.CoordinatesToCellName(column+1, row+1) // it was read there
			formula, err := book.GetCellFormula(sheet, name)
			if err != nil {
				return err
			} else if formula != "" {
				return fmt.Errorf("%s has a formula and no result; open the file and save it as CSV in UTF-8", name)
			}
		}
	}
	return nil
}

// spreadMerged keeps a check that is written once for several rows from reaching only the first.
func spreadMerged(book *excelize.File, sheet string, rows [][]string, header int) error {
	merged, err := book.GetMergeCells(sheet, true)
	if err != nil {
		return err
	}
	size := 0
	for _, area := range merged {
		left, top, startErr := excelize.CellNameToCoordinates(area.GetStartAxis())
		right, bottom, endErr := excelize.CellNameToCoordinates(area.GetEndAxis())
		if err := cmp.Or(startErr, endErr); err != nil {
			return err
		}
		if top <= header+1 || top > len(rows) || left > len(rows[top-1]) {
			continue
		}
		value := rows[top-1][left-1]
		for row := top - 1; row < min(bottom, len(rows)); row++ {
			if size += right * max(len(value), maxBytes/maxCells); size > maxBytes {
				return errTooManyCells
			}
			rows[row] = append(rows[row], make([]string, max(0, right-len(rows[row])))...)
			for column := left - 1; column < right; column++ {
				rows[row][column] = value
			}
		}
	}
	return nil
}
