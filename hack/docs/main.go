// Command docs writes the manual's references from the types, the commands and the metrics themselves.
// It runs in the repository's root.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

const folder = "docs/reference"

func main() {
	for name, write := range map[string]func(*page) error{"api.md": writeAPI, "cli.md": writeCommands, "metrics.md": writeMetrics} {
		if err := generate(name, write); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func generate(name string, write func(*page) error) error {
	var p page
	p.paragraph("<!-- Written by make docs. Change the source, not this page. -->")
	if err := write(&p); err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, name), []byte(strings.TrimSuffix(p.String(), "\n")), 0o644)
}

// page is Markdown.
type page struct{ strings.Builder }

func (p *page) paragraph(format string, args ...any) { fmt.Fprintf(&p.Builder, format+"\n\n", args...) }

// table writes nothing if there is no row.
func (p *page) table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(&p.Builder, "| %s |\n%s|\n", strings.Join(header, " | "), strings.Repeat("|---", len(header)))
	cell := strings.NewReplacer("|", `\|`, "\n", " ")
	for _, row := range rows {
		for _, text := range row {
			fmt.Fprintf(&p.Builder, "| %s ", cell.Replace(text))
		}
		p.WriteString("|\n")
	}
	p.WriteString("\n")
}

// plain keeps text that was not written as Markdown from being read as such.
var plain = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`, "$", `\$`).Replace

// code sets each word in code, with commas between.
func code(words ...string) string {
	if strings.Join(words, "") == "" {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

func linkTo(heading, text string) string {
	return fmt.Sprintf("[%s](#%s)", text, strings.ReplaceAll(strings.ToLower(heading), " ", "-"))
}
