// The scenario × trial grid. It filters the whole run here, and keeps only the rows in view in the page.
import { trialAddress, withQuery } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { counted, number, words } from '../lib/format.js';
import { riskTag, select, tag } from './basics.js';

const rowHeight = 34;
const spareRows = 3;
const tallest = 720;

export const outcomes = { P: ['good', '✓', 'passed'], F: ['bad', '✕', 'failed'], T: ['warn', '!', 'test error'], N: ['none', '·', 'not run'] };

export function cell(letter, trial, properties) {
  const [tone, sign, name] = outcomes[letter];
  return h('a.cell', { class: tone, title: `trial ${trial}: ${name}`, 'aria-label': `trial ${trial}: ${name}`, ...properties }, sign);
}

const shows = {
  '': ['All', () => true],
  failing: ['Failing', (row) => row.outcomes.includes('F')],
  flaky: ['Flaky', (row) => row.outcomes.includes('F') && row.outcomes.includes('P')],
  errors: ['Errors', (row) => row.outcomes.includes('T')],
  passing: ['Passing', (row) => !/[^P]/.test(row.outcomes)],
};

export const groupKey = (group) => [group.check, group.cause].filter(Boolean).join(':');

// prepare adds what filters and the order go by: a critical failure first, then the share that failed.
function prepare({ rows, k }) {
  const count = (text, letter) => text.split(letter).length - 1;
  for (const row of rows) {
    const planned = row.outcomes.slice(0, k);
    const failed = count(planned, 'F');
    row.passed = count(planned, 'P');
    row.severity = (failed && row.critical ? 4 : 0) + (failed ? 2 + failed / k : count(planned, 'T') / k);
  }
}

// trialGrid keeps its filters in the address, so that a view can be linked to and come back to.
export function trialGrid(run, query, signal) {
  const filter = Object.fromEntries(['q', 'show', 'risk', 'tier', 'group', 'order'].map((name) => [name, query.get(name) ?? '']));
  const byID = new Intl.Collator('en', { numeric: true }).compare;
  let data = { rows: [], groups: [], k: 0 };
  let order = [];
  let shown = [];
  let cursor = { row: 0, trial: 0 };
  const drawn = new Map();
  const models = {};

  const rows = h('div.grid-rows', { role: 'rowgroup' });
  const head = h('div.grid-row.grid-head', { role: 'row', 'aria-rowindex': 1 });
  const viewport = h('div.grid', { role: 'grid', 'aria-label': 'Scenarios by trial', onscroll: drawRows, onkeydown: move, onfocusin: follow }, head, rows);
  const segments = h('div.segments', { role: 'group', 'aria-label': 'Outcome' }, Object.entries(shows).map(([value, [name]]) =>
    h('button', { value, onclick: () => set({ show: value }) }, name, h('small'))));
  const [chips, confirms] = [h('span'), h('span')];
  const summary = h('span', { role: 'status' });
  const choice = (name, all, values, text) => select({ 'aria-label': name, onchange: (event) => set({ [name]: event.target.value }) }, [['', all], ...values.map((value) => [value, text(value)])], filter[name]);
  const node = h('div',
    h('div.toolbar',
      h('input', { type: 'search', placeholder: 'Scenario, tag or reason', 'aria-label': 'Filter scenarios', value: filter.q, oninput: (event) => set({ q: event.target.value }) }),
      segments,
      choice('risk', 'Any risk', ['high', 'medium', 'low'], (risk) => `${risk} risk`),
      choice('tier', 'Any tier', ['golden', 'negative', 'edge'], String),
      choice('order', 'Worst first', ['id'], () => 'By id'), chips),
    viewport,
    h('footer.grid-foot', summary, h('span.legend', Object.values(outcomes).map(([tone, sign, name]) => h('span', h('i.cell', { class: tone }, sign), name)), confirms)));

  function set(change) {
    Object.assign(filter, change);
    history.replaceState(history.state, '', withQuery(location.pathname, filter));
    cursor = { row: 0, trial: 0 };
    viewport.scrollTop = 0;
    apply();
  }

  function apply() {
    const text = filter.q.trim().toLowerCase();
    const group = data.groups.findIndex((other) => groupKey(other) === filter.group);
    const fitting = order.map((i) => data.rows[i]).filter((row) =>
      (!filter.risk || row.risk === filter.risk) && (!filter.tier || row.tier === filter.tier) && (!filter.group || row.groups?.includes(group)) &&
      (!text || (row.text ??= [row.id, row.tags, row.reason].join('\n').toLowerCase()).includes(text)));
    for (const button of segments.children) {
      button.setAttribute('aria-pressed', button.value === filter.show);
      fill(button.lastChild, number(fitting.filter(shows[button.value][1]).length));
    }
    shown = fitting.filter((Object.hasOwn(shows, filter.show) ? shows[filter.show] : shows[''])[1]);
    if (filter.order !== 'id') shown.sort((a, b) => b.severity - a.severity);
    fill(chips, filter.group && h('button.chip', { onclick: () => set({ group: '' }), 'aria-label': `Stop filtering by ${filter.group}` }, words(filter.group.replace(':', ', ')), ' ✕'));
    fill(summary, shown.length === 0 ? 'No scenario fits these filters.' : `${number(shown.length)} of ${counted(data.rows.length, 'scenario')}`);
    viewport.setAttribute('aria-rowcount', shown.length + 1);
    rows.style.height = `${shown.length * rowHeight}px`;
    const focused = rows.contains(document.activeElement);
    drawn.clear();
    fill(rows);
    drawRows();
    if (focused) cellAt(cursor)?.focus({ preventScroll: true });
  }

  // A screen may hold 2,500 cells, and copying one is much quicker than making it.
  function cellsOf(row) {
    const address = trialAddress(run, row.id);
    return [...row.outcomes].map((letter, trial) => {
      const copy = (models[letter + trial] ??= cell(letter, trial, { tabindex: -1, 'data-confirms': trial >= data.k })).cloneNode(true);
      copy.setAttribute('href', `${address}&trial=${trial}`);
      return copy;
    });
  }

  function follow({ target }) {
    if (target.matches('.cell')) cursor = { row: target.closest('.grid-row').ariaRowIndex - 2, trial: [...target.parentNode.children].indexOf(target) };
  }

  const drawRow = (row, i) =>
    h('div.grid-row', { role: 'row', 'aria-rowindex': i + 2, style: { top: `${i * rowHeight}px` } },
      h('div.grid-id', { role: 'rowheader' }, h('a', { href: trialAddress(run, row.id), title: row.id, tabindex: -1 }, row.id), row.explores ? tag('explores') : (row.critical || row.risk === 'low') && riskTag(row)),
      h('div.grid-passed', { role: 'gridcell' }, `${row.passed}/${data.k}`),
      h('div.grid-cells', { role: 'gridcell' }, cellsOf(row)),
      h('div.grid-reason', { role: 'gridcell', title: row.reason }, row.reason));

  const cellAt = ({ row, trial }) => drawn.get(row)?.querySelectorAll('.cell')[Math.min(trial, shown[row].outcomes.length - 1)];

  function drawRows() {
    const top = Math.floor(viewport.scrollTop / rowHeight);
    const first = Math.max(top - spareRows, 0);
    const end = Math.min(top + Math.ceil(Math.min(innerHeight, tallest) / rowHeight) + spareRows, shown.length);
    for (const [i, row] of drawn) {
      if ((i < first || i >= end) && !row.contains(document.activeElement)) {
        row.remove();
        drawn.delete(i);
      }
    }
    for (let i = end - 1; i >= first; i--) {
      if (!drawn.has(i)) drawn.set(i, rows.insertBefore(drawRow(shown[i], i), drawn.get(i + 1) ?? null));
    }
    // One cell is in the order of tabs, and the arrows reach the rest.
    rows.querySelector('[tabindex="0"]')?.setAttribute('tabindex', -1);
    (cellAt(cursor) ?? cellAt({ row: top, trial: 0 }))?.setAttribute('tabindex', 0);
  }

  function move(event) {
    const page = Math.floor(viewport.clientHeight / rowHeight) - 1;
    const [down, right] = { ArrowDown: [1, 0], ArrowUp: [-1, 0], ArrowRight: [0, 1], ArrowLeft: [0, -1], PageDown: [page, 0], PageUp: [-page, 0], End: [Infinity, 0], Home: [-Infinity, 0] }[event.key] ?? [];
    if (down === undefined || event.altKey || event.metaKey || shown.length === 0) return;
    event.preventDefault();
    const row = Math.max(Math.min(cursor.row + down, shown.length - 1), 0);
    cursor = { row, trial: Math.max(Math.min(cursor.trial + right, shown[row].outcomes.length - 1), 0) };
    viewport.scrollTop = Math.min(Math.max(viewport.scrollTop, (row + 2) * rowHeight - viewport.clientHeight), row * rowHeight);
    drawRows();
    cellAt(cursor).focus();
  }

  function update(grid) {
    prepare((data = grid));
    // A run keeps its scenarios, so they are sorted once.
    if (order.length === 0) order = [...grid.rows.keys()].sort((a, b) => byID(grid.rows[a].id, grid.rows[b].id));
    const widest = grid.rows.reduce((most, row) => Math.max(most, row.outcomes.length), 0);
    viewport.style.setProperty('--trials', widest);
    fill(confirms, widest > grid.k && [h('i.cell.bad', { 'data-confirms': true }, '✕'), 'extra, to confirm a suspect']);
    viewport.style.setProperty('--id', grid.rows.reduce((most, row) => Math.max(most, row.id.length + (row.critical || row.explores || row.risk === 'low' ? 10 : 0)), 0));
    fill(head, [['grid-id', 'Scenario'], ['grid-passed', 'Passed'], ['grid-cells', 'Trials'], ['grid-reason', 'First reason']].map(([kind, name]) => h('div', { class: kind, role: 'columnheader' }, name)));
    apply();
  }

  addEventListener('resize', drawRows, { signal });
  return { node, update, set };
}
