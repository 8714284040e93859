import { get, path, watch, withQuery } from '../lib/api.js';
import { h, refill, toast } from '../lib/dom.js';
import { dataset, number, points, subject, when, words } from '../lib/format.js';
import { badge, command, empty, notice, outcomeBar, pageHead, rate, table, toneOf } from '../parts/basics.js';

export const runAddress = (run) => path`/runs/${run.uid ?? run.name}`;

// A local store cannot tell a run that goes on from one whose process was stopped.
export function stateOf({ status }) {
  if (!status) return 'Unfinished';
  if (status.verdict) return status.verdict;
  return status.conditions?.some((condition) => condition.type === 'Stalled' && condition.status === 'True') ? 'Stalled' : status.trials ? 'Running' : 'Pending';
}

// minPassRate is about the counted scenarios, so it is drawn only on a rate that covers no others.
export const thresholdOf = ({ status, policy }) => status?.counted?.n === status?.score?.n && policy.minPassRate;

const trials = (counts) => counts && h('span.trials', outcomeBar(counts), h('small', `${number(counts.passed)}/${number(counts.planned)}`));

const change = (comparison) => comparison && [h('b.toned', { class: toneOf(comparison.outcome) }, points(comparison.delta)), h('small.muted.block', words(comparison.outcome).toLowerCase())];

const columns = [
  ['Run', (run) => [h('a.row-link', { href: runAddress(run) }, run.name), h('small.muted.block', [run.uid?.slice(0, 8), subject(run.subject)].filter(Boolean).join(' · '))], 'first'],
  ['Verdict', (run) => badge(stateOf(run))],
  ['Dataset', (run) => h('a', { href: withQuery('/runs', { dataset: run.dataset.name }), title: 'Show the runs of this dataset' }, dataset(run.dataset)), 'grow'],
  ['Pass rate', (run) => rate(run.status?.score, thresholdOf(run))],
  ['Change', (run) => change(run.status?.comparison)],
  ['Trials passed', (run) => trials(run.status?.trials)],
  ['Started', (run) => when(run.startTime), 'muted'],
];

export async function runsPage({ query, signal, go }) {
  const filter = { name: query.get('name'), dataset: query.get('dataset') };
  const address = withQuery('/runs', filter);
  const list = h('div.stack');
  let page = await get(address, signal);
  let paged = false;

  async function more() {
    const next = await get(withQuery('/runs', { ...filter, after: page.next }), signal);
    paged = true;
    draw({ ...next, warning: page.warning, items: [...page.items, ...next.items] });
  }

  function draw(value) {
    page = value;
    refill(list,
      page.warning && notice('warn', page.warning),
      page.items.length > 0 ? table(columns, page.items)
        : address === '/runs' ? empty('There is no run yet', 'Make one, and it appears here as it goes.', command('evalatch run -f dataset.yaml -f run.yaml'))
          : empty('No run fits', 'Give a whole name, or clear the filter.'),
      page.next && h('button', { onclick: () => more().catch((error) => toast(error.message)) }, 'Show older runs'));
  }

  function search(event) {
    event.preventDefault();
    go(withQuery('/runs', { ...filter, name: event.target.elements.run.value.trim() }));
  }

  draw(page);
  watch(signal, address, page, (value) => paged || draw(value));
  const actions = h('form.wrap', { onsubmit: search },
    filter.dataset && h('a.chip', { href: withQuery('/runs', { name: filter.name }), 'aria-label': 'Show the runs of every dataset' }, filter.dataset, ' ✕'),
    h('input', { type: 'search', name: 'run', value: filter.name, list: 'names', placeholder: 'Name of a run', 'aria-label': 'Name of a run' }),
    h('datalist', { id: 'names' }, [...new Set(page.items.map((run) => run.name))].map((value) => h('option', { value }))));
  return { title: 'Runs', body: [pageHead({ title: 'Runs', actions, meta: ['Newest first. Each rate comes with its 95% band.'] }), list] };
}
