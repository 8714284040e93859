package report_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	rawhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// parsedPage is a page as a browser reads it.
type parsedPage struct {
	// shape is every element and attribute, less the titles' text.
	shape []string
	// prose is the text outside code, and text all of it.
	prose, text string
}

func parsePage(t rapid.TB, text []byte) (page parsedPage) {
	t.Helper()
	root, err := html.Parse(bytes.NewReader(text))
	if err != nil || !utf8.Valid(text) {
		t.Fatalf("%v in %q", err, text)
	}
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			if page.text += node.Data; node.Parent.Data != "code" {
				page.prose += node.Data
			}
			continue
		}
		page.shape = append(page.shape, node.Parent.Data+">"+node.Data)
		for _, attribute := range node.Attr {
			if attribute.Key != "title" {
				page.shape = append(page.shape, attribute.Key+"="+attribute.Val)
			}
		}
	}
	if strings.ContainsFunc(page.text, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
		t.Fatalf("a control character is left in %q", page.text)
	}
	return page
}

func parseComment(t rapid.TB, text []byte) parsedPage {
	t.Helper()
	var rendered bytes.Buffer
	github := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(rawhtml.WithUnsafe()))
	if err := github.Convert(text, &rendered); err != nil {
		t.Fatalf("%v", err)
	}
	return parsePage(t, rendered.Bytes())
}

// GitHub finds mentions, references and emoji only outside code, so the prose must not change either.
func TestNothingThatAnAgentSaysChangesAComment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hostile, harmless := drawRun(t)
		got, want := parseComment(t, written(t, "markdown", hostile.document())), parseComment(t, written(t, "markdown", harmless.document()))
		if diff := cmp.Diff(want.shape, got.shape) + cmp.Diff(want.prose, got.prose); diff != "" {
			t.Fatalf("(-harmless +hostile):\n%s", diff)
		}
		if said := strings.TrimSpace(v1alpha1.Printable(hostile.said)); !strings.Contains(got.text, strings.ReplaceAll(said, "`", "ˋ")) {
			t.Fatalf("%q is not shown in %q", said, got.text)
		}
	})
}

func TestNothingThatAnAgentSaysChangesAPage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hostile, harmless := drawRun(t)
		got, want := parsePage(t, written(t, "html", hostile.document())), parsePage(t, written(t, "html", harmless.document()))
		if diff := cmp.Diff(want.shape, got.shape); diff != "" {
			t.Fatalf("(-harmless +hostile):\n%s", diff)
		}
		if said := v1alpha1.Printable(hostile.said); !strings.Contains(got.text, said) {
			t.Fatalf("%q is not shown in %q", said, got.text)
		}
	})
}

func TestACommentFitsGitHubsLimit(t *testing.T) {
	for _, character := range []string{"x", "`", "😀", "\x00", "'"} {
		run := staged{rows: manyRows(200, strings.Repeat(character, 190), "fe"), said: strings.Repeat(character, 5000)}
		d := run.document()
		d.Status.Findings = slices.Repeat([]v1alpha1.Finding{{Effect: v1alpha1.EffectFailed, Message: run.said}}, 32)
		text := written(t, "markdown", d)
		page := parseComment(t, text)
		if len(text) > 60_000 || !strings.Contains(page.prose, "more findings") || !strings.Contains(page.prose, "list the other") || !strings.Contains(page.text, "4 shards") {
			t.Errorf("with %q, %d bytes: %s", character, len(text), page.prose)
		}
	}
}

func TestAPageLoadsNothingAndShowsTheBrokenCheckBesideItsEvent(t *testing.T) {
	text := written(t, "html", staged{rows: manyRows(2, "s", "pf"), said: "refunded", steps: 1000}.document())
	shape := parsePage(t, text).shape
	loads := regexp.MustCompile(`>(script|link|img|iframe)$|^(src|on\w+)=|^href=[^#]`)
	if i := slices.IndexFunc(shape, loads.MatchString); i >= 0 || regexp.MustCompile(`url\(|@import|ZgotmplZ`).Match(text) {
		t.Errorf("the page loads something, or has a value that the template refused: %d", i)
	}
	for _, part := range shape {
		if anchor, isLink := strings.CutPrefix(part, "href=#"); isLink && !slices.Contains(shape, "id="+anchor) {
			t.Errorf("no element is %s", anchor)
		}
	}
	beside := regexp.MustCompile(`(?s)left out</p>.*call-499 .*?broken Fail.{0,200}call-500 .{0,300}<b>forbidden\[0\]</b>.*?call-501 .*?left out</p>`)
	if !beside.Match(text) {
		t.Errorf("the middle of the trace is not shown:\n%s", text)
	}
}

func TestAPageIsBounded(t *testing.T) {
	t.Parallel()
	// A quote takes five bytes in HTML, and none takes more.
	quotes := strings.Repeat(`"`, 10_000)
	for _, steps := range []int{6, 12, 200} {
		run := staged{rows: manyRows(1100, quotes[:190], strings.Repeat("f", 20)), said: quotes, steps: steps, allBroken: true}
		if size := len(written(t, "html", run.document())); size > 20_000_000 {
			t.Errorf("with %d steps, %d bytes", steps, size)
		}
	}
}
