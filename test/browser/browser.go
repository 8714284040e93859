// Package browser drives the web UI in Chromium.
//
// CHROMIUM names the browser, if it is not on PATH. SCREENSHOTS names a folder for a picture of each page that a test looks at.
package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// patience is far above what anything takes, so that only a fault reaches it.
const patience = 30 * time.Second

// The sizes of a desktop's window and a phone's.
var wide, narrow = [2]int64{1360, 860}, [2]int64{390, 800}

// Page is a tab of a browser of its own. An exception or a breach of the page's security policy fails its test.
type Page struct {
	t    testing.TB
	ctx  context.Context
	base string
}

// Open follows the link that evalatch ui printed. Without Chromium it skips the test, unless CI is set.
func Open(t testing.TB, link string) *Page {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("%v; install Chromium, or name it in CHROMIUM", err)
	} else if err != nil {
		t.Fatal(err)
	}
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("hide-scrollbars", true), chromedp.WSURLReadTimeout(patience),
	})
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	messages, ended := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := range messages {
			if err != nil {
				return
			}
			// The network's are of refusals that a test asks for.
			if message.IsException() || (message.Type == "error" && message.Source != "network") {
				t.Errorf("the page complains: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stop()
		<-ended
	})
	p := &Page{t, ctx, "http://" + strings.Split(link, "/")[2]}
	p.resize(wide)
	return p.Go(strings.TrimPrefix(link, p.base))
}

func (p *Page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	_ = run(p, chromedp.Steps(steps...))
}

func run[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatal(err)
	}
	return value
}

func call[P any](p *Page, command cdp.Command[P, cdp.Empty], params P) {
	p.t.Helper()
	if _, err := chromedp.Call(p.ctx, command, params); err != nil {
		p.t.Fatal(err)
	}
}

// Eval gives the value of a script, after filling in the arguments as JavaScript strings at each %s.
func Eval[T any](p *Page, script string, args ...string) T {
	p.t.Helper()
	quoted := make([]any, len(args))
	for i, arg := range args {
		quoted[i], _ = json.Marshal(arg)
	}
	return run(p, chromedp.Evaluate[T](fmt.Sprintf(script, quoted...), chromedp.EvalAwaitPromise))
}

// Until waits until the page has loaded and a script, as for Eval, is true.
func (p *Page) Until(script string, args ...string) *Page {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !Eval[bool](p, `Boolean(document.querySelector('main') && !document.querySelector('[aria-busy=true]') && (`+script+`))`, args...); time.Sleep(15 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("waited in vain for %s %q at %s:\n%.3000s", script, args, Eval[string](p, `location.href`), Eval[string](p, `document.body.innerText`))
		}
	}
	return p
}

// Go loads an address afresh, as a deep link does.
func (p *Page) Go(address string) *Page {
	p.t.Helper()
	p.do(chromedp.Navigate(p.base + address))
	return p.Until("true")
}

// Address is the path and the query.
func (p *Page) Address() string {
	return Eval[string](p, `location.pathname + location.search + location.hash`)
}

// Shows waits until each part can be seen in an element of a selector, or is the title of a shape. Any run of spaces counts as one.
func (p *Page) Shows(selector string, parts ...string) *Page {
	p.t.Helper()
	for _, part := range parts {
		p.Until(`[...document.querySelectorAll(%s)].some((node) =>
			(node.matches('title') ? node.textContent : node.checkVisibility() ? node.innerText : '').replace(/\s+/g, ' ').includes(%s))`, selector, part)
	}
	return p
}

// Count is how many elements a selector has now.
func (p *Page) Count(selector string) int {
	p.t.Helper()
	return Eval[int](p, `document.querySelectorAll(%s).length`, selector)
}

// Click clicks, with the mouse, the first element of a selector that holds a text.
func (p *Page) Click(selector, text string) *Page {
	p.t.Helper()
	const find = `[...document.querySelectorAll(%s)].find((node) => node.textContent.includes(%s))`
	p.Until(find, selector, text)
	at := Eval[[2]float64](p, `(() => {
		const node = `+find+`;
		node.scrollIntoView({block: 'center'});
		const box = node.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})()`, selector, text)
	p.do(chromedp.MouseClickXY(at[0], at[1]))
	return p.Until("true")
}

// Choose picks the option of a select that holds a text.
func (p *Page) Choose(selector, text string) *Page {
	p.t.Helper()
	return p.Until(`(() => {
		const select = document.querySelector(%s);
		select.value = [...select.options].find((option) => option.text.includes(%s)).value;
		return select.dispatchEvent(new Event('change', {bubbles: true}));
	})()`, selector, text).Until("true")
}

// Press types keys, such as those of package kb.
func (p *Page) Press(keys string) *Page {
	p.t.Helper()
	for _, key := range keys {
		// chromedp sends a key's text as an event of its own, which unlike a keyboard's cannot be prevented.
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		call(p, input.DispatchKeyEvent, *down)
		call(p, input.DispatchKeyEvent, *up)
	}
	return p.Until("true")
}

func (p *Page) resize(size [2]int64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(size[0], size[1]))
	Eval[bool](p, `new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(() => drawn(true))))`)
}

// faults lists what no page may have: markup that the UI never makes, a control with no name, a slip in a template, or too much width.
const faults = `[
	window.pwned && 'an agent ran a script',
	...[...document.querySelectorAll('main :is(script, img, iframe, style, object), [onerror], a:not([href^="/"])')].map((node) => 'foreign markup: ' + node.outerHTML),
	...[...document.querySelectorAll('a, button, input, select, textarea')]
		.filter((node) => !(node.textContent.trim() && node.matches('a, button')) && !node.getAttribute('aria-label') && !node.labels?.length).map((node) => 'no name: ' + node.outerHTML),
	document.body.innerText.match(/.{0,40}(undefined|NaN|\[object |[\u202e\x1b]).{0,40}/)?.[0],
	document.documentElement.scrollWidth > innerWidth && 'it is ' + document.documentElement.scrollWidth + ' wide',
].filter(Boolean)`

// Look checks the page as it stands on a phone and on a desktop, and takes its pictures.
func (p *Page) Look(name string) *Page {
	p.t.Helper()
	for _, size := range [][2]int64{narrow, wide} {
		p.resize(size)
		for _, fault := range Eval[[]string](p, faults) {
			p.t.Errorf("%s at a width of %d: %.300s", name, size[0], fault)
		}
		if folder := os.Getenv("SCREENSHOTS"); folder != "" {
			p.photograph(filepath.Join(folder, fmt.Sprint(name, "-", size[0])), size)
		}
	}
	return p
}

func (p *Page) photograph(prefix string, size [2]int64) {
	p.t.Helper()
	const tallest = 1700
	p.resize([2]int64{size[0], min(Eval[int64](p, `scrollTo(0, 0), document.documentElement.scrollHeight`), tallest)})
	for _, scheme := range []string{"dark", "light"} {
		call(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		if err := os.WriteFile(prefix+"-"+scheme+".png", run(p, chromedp.CaptureScreenshot()), 0o600); err != nil {
			p.t.Fatal(err)
		}
	}
	p.resize(size)
}
