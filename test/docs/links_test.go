package docs

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
)

var (
	htmlAddress = regexp.MustCompile(`(?:src|srcset|href)="([^"]+)"`)
	notInAnchor = regexp.MustCompile(`[^\p{L}\p{N}_ -]`)
)

type link struct{ place, address string }

func (p *page) links() (links []link) {
	for node := range nodes[ast.Node](p.tree) {
		var html []byte
		switch node := node.(type) {
		case *ast.Link:
			links = append(links, link{p.place(node), string(node.Destination)})
		case *ast.Image:
			links = append(links, link{p.place(node), string(node.Destination)})
		case *ast.HTMLBlock:
			html = node.Lines().Value(p.source)
		case *ast.RawHTML:
			html = node.Segments.Value(p.source)
		}
		for _, found := range htmlAddress.FindAllSubmatch(html, -1) {
			links = append(links, link{p.place(node), string(found[1])})
		}
	}
	return links
}

// anchors are those that GitHub gives the headings.
func (p *page) anchors() (anchors []string) {
	uses := map[string]int{}
	for heading := range nodes[*ast.Heading](p.tree) {
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(p.words(heading)), ""), " ", "-")
		if uses[name]++; uses[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, uses[name]-1)
		}
		anchors = append(anchors, name)
	}
	return anchors
}

func (p *page) checkLinks(pages []*page) (err error) {
	for _, link := range p.links() {
		if broken := p.follow(link.address, pages); broken != nil {
			err = errors.Join(err, fmt.Errorf("%s: the link to %s: %w", link.place, link.address, broken))
		}
	}
	return err
}

func (p *page) follow(written string, pages []*page) error {
	address, err := url.Parse(written)
	if err != nil || address.IsAbs() {
		return err
	}
	target := p.path
	if address.Path != "" {
		target = path.Join(path.Dir(p.path), address.Path)
	}
	if _, err := os.Stat(filepath.Join(root, target)); err != nil || !filepath.IsLocal(target) {
		return fmt.Errorf("the repository has no %s", target)
	}
	i := slices.IndexFunc(pages, func(other *page) bool { return other.path == target })
	if i >= 0 && address.Fragment != "" && !slices.Contains(pages[i].anchors(), address.Fragment) {
		return fmt.Errorf("%s has no such heading; it has #%s", target, strings.Join(pages[i].anchors(), ", #"))
	}
	return nil
}

func TestLinksResolve(t *testing.T) {
	pages := manual(t)
	for _, page := range pages {
		if err := page.checkLinks(pages); err != nil {
			t.Error(err)
		}
	}
}

func TestABrokenLinkIsFound(t *testing.T) {
	for markdown, want := range map[string]string{
		"# n, `k` and more\n# Twice\n# Twice\n[a](#n-k-and-more) [b](#twice-1) [c](../LICENSE) [d](https://example.com/gone)": "",
		"\n\n[a](gone.md)":                    "docs/runs.md:3: the link to gone.md: the repository has no docs/gone.md",
		"# Status\n[a](runs.md#state)":        "has no such heading; it has #status",
		"| a |\n|---|\n| ![b](gone.png) |":    "no docs/gone.png",
		`<p><img src="gone.svg" alt=""></p>`:  "no docs/gone.svg",
		`Text and <a href="../..">a link</a>`: "the repository has no ..",
	} {
		p := parsePage("docs/runs.md", []byte(markdown))
		says(t, markdown, p.checkLinks([]*page{p}), want)
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	const index = "docs/README.md"
	pages := manual(t)
	listed := map[string]bool{"README.md": true, index: true}
	for _, link := range pages[slices.IndexFunc(pages, func(p *page) bool { return p.path == index })].links() {
		file, _, _ := strings.Cut(link.address, "#")
		listed[path.Join("docs", file)] = true
	}
	for _, page := range pages {
		if !listed[page.path] {
			t.Errorf("nothing leads a reader to %s; add it to %s", page.path, index)
		}
	}
}
