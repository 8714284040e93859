// Package docs holds the manual to the product: its manifests to a real API server, its commands to the
// command line, and its links to their targets.
package docs

import (
	"bytes"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const root = "../.."

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// page is a Markdown file, with its path from the repository's root.
type page struct {
	path   string
	source []byte
	tree   ast.Node
}

func parsePage(path string, source []byte) *page {
	return &page{path, source, goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))}
}

// manual is the README and every page under docs.
func manual(t *testing.T) (pages []*page) {
	paths := []string{"README.md"}
	must(t, fs.WalkDir(os.DirFS(root), "docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return err
	}))
	for _, path := range paths {
		source, err := os.ReadFile(filepath.Join(root, path))
		must(t, err)
		pages = append(pages, parsePage(path, source))
	}
	return pages
}

// nodes gives those of one type at and under a node.
func nodes[T ast.Node](under ast.Node) iter.Seq[T] {
	var found []T
	_ = ast.Walk(under, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if typed, ok := node.(T); ok && entering {
			found = append(found, typed)
		}
		return ast.WalkContinue, nil
	})
	return slices.Values(found)
}

// place is the file and line of a node's block.
func (p *page) place(node ast.Node) string {
	for node.Type() != ast.TypeBlock {
		node = node.Parent()
	}
	if node.Lines().Len() == 0 {
		return p.path
	}
	return fmt.Sprintf("%s:%d", p.path, 1+bytes.Count(p.source[:node.Lines().At(0).Start], []byte("\n")))
}

// words is the text of a heading or a code span.
func (p *page) words(node ast.Node) string {
	var words strings.Builder
	for part := range nodes[*ast.Text](node) {
		words.Write(part.Value(p.source))
	}
	return strings.ReplaceAll(words.String(), "\n", " ")
}

// block is a fenced piece of code.
type block struct {
	place, language, code string
	// marker is the text of an HTML comment right above it.
	marker string
}

func (p *page) blocks() (blocks []block) {
	for fenced := range nodes[*ast.FencedCodeBlock](p.tree) {
		b := block{place: p.place(fenced), language: string(fenced.Language(p.source)), code: string(fenced.Lines().Value(p.source))}
		if html, ok := fenced.PreviousSibling().(*ast.HTMLBlock); ok && html.HTMLBlockType == ast.HTMLBlockType2 {
			b.marker = strings.Trim(string(html.Lines().Value(p.source)), "<!-> \n")
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// says fails unless the error holds the text, or is nil where the text is empty.
func says(t *testing.T, input string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
		t.Errorf("%s\ngave %v, want %q", input, err, want)
	}
}
