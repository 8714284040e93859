// The small pieces that every page is made of.
import { h, svg, toast } from '../lib/dom.js';
import { band, number, percent, words } from '../lib/format.js';

const icons = {
  good: 'M3.5 8.5l3 3 6-7',
  bad: 'M4 4l8 8M12 4l-8 8',
  warn: 'M8 3.5v5.5M8 12.4v.1',
  busy: 'M8 2a6 6 0 110 12A6 6 0 018 2zM8 5v3l2 1.5',
  none: 'M4.5 8h7',
  theme: 'M13.5 9.5A6 6 0 016.5 2.5a6 6 0 107 7z',
  keyboard: 'M1.5 4h13v8h-13zM5 9.5h6M4.5 6.7h.1M8 6.7h.1M11.4 6.7h.1',
  tool: 'M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5',
  state: 'M4 14V2.5h8l-2 3 2 3H4',
  approval: 'M8 2.5a2.5 2.5 0 110 5 2.5 2.5 0 010-5zM3 13.5c.5-4.5 9.5-4.5 10 0',
  handoff: 'M2.5 8h11M9.5 4l4 4-4 4',
  guardrail: 'M8 2l5 2v4c0 3-2.5 5-5 6-2.5-1-5-3-5-6V4z',
};

export const icon = (name) => svg('svg.icon', { viewBox: '0 0 16 16', 'aria-hidden': 'true' }, svg('path', { d: icons[name] }));

const tones = {
  good: ['Passed', 'Pass', 'Better', 'Calibrated', 'correct'],
  bad: ['Failed', 'Fail', 'Worse', 'MissedBar', 'wrong'],
  warn: ['Inconclusive', 'TestError', 'NeedsApproval', 'Warning', 'Uncalibrated', 'partly-correct', 'Stalled'],
  busy: ['Pending', 'Running', 'Unfinished'],
};

export const toneOf = (state) => Object.keys(tones).find((tone) => tones[tone].includes(state)) ?? 'none';

// A badge has a sign and a word as well as a colour.
export const badge = (state, text = words(state)) => h('span.badge', { class: toneOf(state) }, icon(toneOf(state)), text);

export const tag = (text, tone) => h('span.tag', { class: tone }, text);

export const riskTag = ({ risk, critical }) => critical ? tag(risk === 'high' ? 'high risk' : 'critical', 'bad') : tag(`${risk} risk`);

export const card = (title, aside, ...content) => h('section.card', h('header', h('h2', title), aside && h('div.aside', aside)), content);

export const empty = (title, ...text) => h('div.empty', h('h2', title), text.map((part) => (part instanceof Node ? part : h('p', part))));

export const notice = (tone, ...text) => h('div.notice', { class: tone }, icon(tone), h('div', text));

export const problem = (error) => h('div', { role: 'alert' }, notice('bad', error.message));

export const stat = (name, value, ...notes) => h('div.stat', h('dt', name), h('dd.value', value), notes.filter(Boolean).map((note) => h('dd.note', note)));

// facts lists [name, value] pairs, less those without a value.
export const facts = (pairs) => h('dl.facts', pairs.filter(([, value]) => value).map(([name, value]) => [h('dt', name), h('dd', value)]));

export const field = (name, control) => h('label.field', h('span', name), control);

// select takes [value, text] pairs.
export const select = (properties, options, chosen) => h('select', properties, options.map(([value, text]) => h('option', { value, selected: value === chosen }, text)));

export const pageHead = ({ trail = [], title, beside, meta = [], actions }) =>
  h('header.page-head',
    trail.length > 0 && h('nav.trail', { 'aria-label': 'Breadcrumbs' }, trail.map(([href, text]) => h('a', { href }, text))),
    h('div.title', h('h1', title), beside, actions && h('div.actions', actions)),
    meta.some(Boolean) && h('p.meta', meta.filter(Boolean).map((part) => h('span', part))));

// table takes columns of [heading, cell, class]. On a narrow screen its rows become cards.
export const table = (columns, items) =>
  h('table.list',
    h('thead', h('tr', columns.map(([heading, , kind]) => h('th', { scope: 'col', class: kind }, heading)))),
    h('tbody', items.map((item, i) => h('tr', columns.map(([, cell, kind]) => h('td', { class: kind }, cell(item, i)))))));

export const copyButton = (text, name = 'Copy') =>
  h('button.small', { type: 'button', onclick: () => navigator.clipboard.writeText(text).then(() => toast('Copied'), (error) => toast(error.message)) }, name);

export const command = (line) => h('div.command', h('code', line), copyButton(line));

// bandBar draws a rate within its band, and the least rate that would do.
export const bandBar = ({ rate, noiseBand }, threshold) =>
  h('span.band-bar', { role: 'img', 'aria-label': `95% band ${band(noiseBand)}`, title: `95% band ${band(noiseBand)}`, style: { '--low': noiseBand.low, '--high': noiseBand.high, '--rate': rate } },
    h('i.range'), threshold > 0 && h('i.threshold', { style: { '--at': threshold } }), h('i.point'));

export const rate = (score, threshold) =>
  score?.rate === undefined ? '' : h('span.rate', h('b', percent(score.rate)), bandBar(score, threshold), h('small', `n=${number(score.n)} k=${score.k}`));

export const outcomeCounts = (counts) => [['good', counts.passed, 'passed'], ['bad', counts.failed, 'failed'], ['warn', counts.errored, 'test errors'], ['none', counts.notRun, 'not run']].filter(([, count]) => count);

export const countsInWords = (counts) => outcomeCounts(counts).map(([, count, name]) => `${number(count)} ${name}`).join(', ');

export const outcomeBar = (counts) =>
  h('span.outcome-bar', { role: 'img', 'aria-label': countsInWords(counts), title: countsInWords(counts) },
    outcomeCounts(counts).map(([tone, count]) => h('i', { class: tone, style: { 'flex-grow': count } })));

export const findings = (all = []) =>
  all.length > 0 && h('ul.findings', all.map(({ effect, reason, message }) => h('li', notice(toneOf(effect), h('b', words(reason)), ' ', message))));
