package ui_test

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/evalatch/evalatch/test/browser"
)

const (
	rightAnswer = `{"output":"ok","events":[{"tool":"look_up","args":{"order":"1042"},"result":{"ok":true}}]}`
	wrongAnswer = `{"output":"no","events":[]}`
)

func (p *project) writeCases(count int) {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"id":"case-%d","input":"hi","expect":{"output":{"equals":"ok"}}}`+"\n", i)
	}
	p.write("cases.jsonl", lines.String())
}

// flakyAgent fails a tenth of its trials.
func flakyAgent(t testing.TB) (url string) {
	return agent(t, func(scenario string, trial int) string {
		if crc32.ChecksumIEEE(fmt.Append(nil, scenario, trial))%10 == 0 {
			return wrongAnswer
		}
		return rightAnswer
	})
}

func TestARunOfAnotherProcessIsShownAsItGoes(t *testing.T) {
	p := newProject(t)
	p.writeCases(6)
	p.run("earlier", "cases.jsonl", flakyAgent(t), "trials: 1")
	page := p.open()

	release := make(chan struct{})
	run := p.command(p.runArgs("nightly", "cases.jsonl", agent(t, func(scenario string, _ int) string {
		if scenario == "case-5" {
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
		return rightAnswer
	}), "trials: 2", "concurrency: 12")...)
	must(t, run.Start())

	page.Shows("tbody", "Unfinished").Click(".row-link", "nightly").Shows(".card", "10 of 12 trials").Look("live")
	equal(t, "cells that are not run", 2, page.Count(".grid .cell.none"))
	page.Press("/case-5").Shows(".grid-foot", "1 of 6")
	close(release)
	must(t, run.Wait())
	page.Shows(".title", "Passed").Shows(".grid-passed", "2/2").Shows(".grid-foot", "1 of 6").Until(`document.activeElement.type === 'search'`)
	equal(t, "progress bars", 0, page.Count("[role=progressbar]"))
}

func TestTheGridHoldsOnlyTheRowsInView(t *testing.T) {
	p := newProject(t)
	p.writeCases(2000)
	p.run("nightly", "cases.jsonl", flakyAgent(t), "trials: 2")

	page := p.open("nightly").Shows(".grid-foot", "2,000 of 2,000").Shows(".grid-rows .grid-row:first-child", "/2").Choose("[aria-label=order]", "By id")
	page.Press("g"+kb.End+kb.ArrowUp).Shows(".grid-row:focus-within", "case-1998")
	if rows := page.Count(".grid-row"); rows > 60 {
		t.Errorf("the page holds %d rows", rows)
	}
	page.Press(kb.Enter).Shows("h1", "case-1998")
}

// BenchmarkARunOf100000Trials times what a person waits for, from the address or the key to the next frame.
func BenchmarkARunOf100000Trials(b *testing.B) {
	for _, k := range []int{1, 4, 100} {
		b.Run(fmt.Sprint("k=", k), func(b *testing.B) {
			p := newProject(b)
			p.writeCases(100_000 / k)
			p.run("nightly", "cases.jsonl", flakyAgent(b), fmt.Sprint("trials: ", k), "concurrency: 64")
			page := p.open()
			totals := map[string]float64{}
			timed := func(what, script string) {
				totals[what] += browser.Eval[float64](page, `(async () => {
					const start = performance.now();
					`+script+`;
					do await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))); while (document.querySelector('[aria-busy=true]'));
					return performance.now() - start;
				})()`)
			}
			const open = `document.querySelector('.row-link').click()`
			timed("ms/first-open", open)
			for b.Loop() {
				page.Go("/runs")
				timed("ms/open", open)
				timed("ms/scroll", `document.querySelector('.grid').scrollTop = 20000`)
				timed("ms/filter", `const field = document.querySelector('.toolbar input'); field.value = 'case-7'; field.dispatchEvent(new Event('input'))`)
				timed("ms/trial", `document.querySelector('.grid .cell').click()`)
				page.Shows("h1", "case-7")
			}
			page.Go("/review")
			timed("ms/review", open)
			b.ReportMetric(totals["ms/review"], "ms/review")
			for _, what := range []string{"ms/open", "ms/scroll", "ms/filter", "ms/trial"} {
				b.ReportMetric(totals[what]/float64(b.N), what)
			}
			b.ReportMetric(totals["ms/first-open"], "ms/first-open")
		})
	}
}
