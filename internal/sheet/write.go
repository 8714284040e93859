package sheet

import (
	"bufio"
	"io"
	"iter"
	"strings"
)

// Write writes CSV whose cells, trimmed, Read gives back. An apostrophe goes before whatever could run as a formula.
func Write(w io.Writer, columns []string, rows iter.Seq[[]string]) error {
	// Its first error is kept for Flush.
	out := bufio.NewWriterSize(w, 64<<10)
	// Without the mark, Excel reads UTF-8 as the system's legacy encoding.
	_, _ = out.WriteString("\ufeff")
	writeRow(out, columns)
	for row := range rows {
		writeRow(out, row)
	}
	return out.Flush()
}

// writeRow quotes every cell, which encoding/csv cannot: LibreOffice splits a bare one at semicolons too.
func writeRow(out *bufio.Writer, cells []string) {
	for i, cell := range cells {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		if cell = strings.TrimSpace(cell); cell != "" {
			_, _ = out.WriteString(`"` + strings.ReplaceAll(guard(cell), `"`, `""`) + `"`)
		}
	}
	_, _ = out.WriteString("\r\n")
}
