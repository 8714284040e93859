import { get, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { counted, dataset, number, when, words } from '../lib/format.js';
import { badge, card, pageHead, table, tag } from '../parts/basics.js';

const shownRuns = 10;

const queueTable = (queues) => table([
  ['Queue', (queue) => h('a.row-link', { href: path`/review/queues/${queue.name}` }, queue.name), 'first'],
  ['Waiting', (queue) => (queue.waiting > 0 ? h('b', counted(queue.waiting, 'trace')) : badge('Pass', 'done'))],
  ['Filter', (queue) => h('span.wrap', queue.filter ? Object.entries(queue.filter).map(([name, value]) => tag(`${name}: ${value}`)) : tag('all traces')), 'grow'],
  ['Reviewers', (queue) => (queue.experts ? 'domain experts' : 'generalists'), 'muted'],
], queues);

// A run's verdict is left out, since its traces are labelled blind.
const runTable = (runs) => table([
  ['Run', (run) => [h('a.row-link', { href: path`/review/runs/${run.uid}` }, run.name), h('small.muted.block', dataset(run.dataset))], 'first'],
  ['Judge when it started', ({ judged, status }) => h('span.wrap', judged
    ? status.harness?.judge?.rubrics?.map(({ name, trust }) => badge(trust, `${name}: ${words(trust).toLowerCase()}`))
    : h('span.muted', 'no judge')), 'grow'],
  ['Started', (run) => when(run.startTime), 'muted'],
  ['More', ({ uid, judged, status }) => h('span.wrap',
    status.trials?.awaitingExpert > 0 && h('a.button.small', { href: path`/review/runs/${uid}?pending` }, `${number(status.trials.awaitingExpert)} for an expert`),
    judged && h('a.button.small', { href: path`/review/judges/${uid}` }, 'Calibration'))],
], runs);

export async function reviewPage({ signal }) {
  const [queues, { items }] = await Promise.all([get('/queues', signal), get('/runs', signal)]);
  const seen = new Set();
  const runs = items.filter((run) => run.uid && run.status?.verdict && !seen.has(run.name) && seen.add(run.name)).sort((a, b) => b.judged - a.judged).slice(0, shownRuns);
  return {
    title: 'Review',
    body: h('div.stack',
      pageHead({ title: 'Review', meta: ['Label traces without seeing their grades, measure a judge against the labels, and turn failures into scenarios.'] }),
      card('Queues of production traces', h('a', { href: '/traces' }, 'Make one from a search'), queues.length > 0 ? queueTable(queues) : h('p.muted', 'There is no queue yet.')),
      card('Runs to label', 'The latest of each name', runs.length > 0 ? runTable(runs) : h('p.muted', 'No run has ended yet.'))),
  };
}
