import { get, path, post, withQuery } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { counted, when } from '../lib/format.js';
import { dialog } from '../lib/keys.js';
import { badge, command, empty, field, notice, pageHead, problem, select, table, tag } from '../parts/basics.js';
import { feedbackTag } from './trace.js';

const shownTools = 3;
const firstFilters = ['outcome', 'feedback', 'tool', 'since'];
const ranges = [{ name: 'since', help: '24h or 2027-01-02' }, { name: 'until', help: '1h or 2027-01-02' }, { name: 'score-below', help: 'up to 1' }];

const columns = [
  ['Input', (trace) => [
    h('a.row-link.clamp', { href: path`/traces/${trace.id}`, dir: 'auto' }, trace.preview ?? '(no input was captured)'),
    h('small.muted.block', [trace.id.slice(0, 12), trace.service, trace.version, trace.feature].filter(Boolean).join(' · ')),
  ], 'first grow'],
  ['Tools', ({ tools = [] }) => h('span.wrap', tools.slice(0, shownTools).map((name) => tag(name)), tools.length > shownTools && h('small.muted', `+${tools.length - shownTools}`)), 'tools'],
  ['Calls', (trace) => [counted(trace.steps, 'call'), trace.errors > 0 && h('small.toned.warn.block', counted(trace.errors, 'error'))]],
  ['Outcome', (trace) => h('span.wrap', trace.outcome && badge(trace.outcome, trace.failedBy?.join(', ')), feedbackTag(trace.feedback))],
  ['When', (trace) => when(trace.time), 'muted'],
];

function queueDialog({ q, ...filter }, go) {
  const said = h('div');
  function save(event) {
    event.preventDefault();
    const { queue, experts } = event.target.elements;
    post('/queues', { name: queue.value, experts: experts.checked, filter }).then(() => go(path`/review/queues/${queue.value}`), (error) => fill(said, problem(error)));
  }
  dialog('Save as a review queue', h('form.stack', { onsubmit: save },
    h('p.muted', 'A trace waits in the queue while it fits these filters and has no label from its reviewers.'),
    h('div.wrap', Object.entries(filter).map(([name, value]) => tag(`${name}: ${value}`)), Object.keys(filter).length === 0 && tag('all traces')),
    q && notice('warn', 'A queue keeps the filters, and not the words that you searched for.'),
    field('Name', h('input', { name: 'queue', required: true, autofocus: true, placeholder: 'unhappy-users' })),
    h('label.check', h('input', { type: 'checkbox', name: 'experts' }), 'Its reviewers are domain experts'),
    said, h('button.primary', 'Save and review')));
}

export async function searchPage({ query, session, signal, go }) {
  const filters = [...session.facets, ...ranges];
  const asked = Object.fromEntries(['q', ...filters.map(({ name }) => name)].filter((name) => query.get(name)).map((name) => [name, query.get(name)]));
  const results = h('div.stack');
  const items = [];
  let scanned = 0;

  async function load(after) {
    let page;
    try {
      page = await get(withQuery('/traces', { ...asked, after }), signal);
    } catch (error) {
      fill(results, problem(error));
      return;
    }
    items.push(...page.items);
    scanned += page.scanned;
    fill(results,
      items.length > 0 ? table(columns, items)
        : Object.keys(asked).length > 0 ? empty(page.next ? 'No trace fits so far' : 'No trace fits', 'Try fewer words or filters.')
          : empty('There is no production trace yet', 'They arrive over OTLP, from simulated users, or from an export:', command('evalatch trace import spans.json')),
      h('div.wrap', h('span.muted', { role: 'status' }, items.length + scanned > 0 && counted(items.length, 'trace'), asked.q && scanned > 0 && ` in the newest ${scanned}`),
        page.next && h('button', { onclick: (event) => ((event.target.disabled = true), load(page.next)) }, asked.q ? 'Search older traces' : 'Show older traces')));
  }

  function search(event) {
    event.preventDefault();
    go(withQuery('/traces', Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()]))));
  }

  const control = ({ name, help, choices }) => field(name.replace('-', ' '), choices
    ? select({ name }, [['', 'any'], ...choices.map((choice) => [choice, choice])], asked[name])
    : h('input', { name, value: asked[name], title: help, placeholder: ranges.find((range) => range.name === name)?.help ?? 'any' }));
  const others = filters.filter(({ name }) => !firstFilters.includes(name));
  const form = h('form.card.search-form', { role: 'search', onsubmit: search },
    h('div.filters',
      field('words', h('input', { type: 'search', name: 'q', value: asked.q, placeholder: 'In messages, calls and results' })),
      firstFilters.map((name) => control(filters.find((filter) => filter.name === name))),
      h('button.primary', 'Search')),
    h('details.folded', { open: others.some(({ name }) => asked[name]) }, h('summary', 'More filters'), h('div.filters', others.map(control))));

  await load();
  return {
    title: 'Traces',
    body: h('div.stack', pageHead({ title: 'Production traces', meta: ['Newest first, as they were redacted.'], actions: h('button', { onclick: () => queueDialog(asked, go) }, 'Save as a queue') }), form, results),
  };
}
