// The queue that a reviewer works through: a review queue's traces, or a run's. The server sends them without their grades.
import { get, path } from '../lib/api.js';
import { fill, h, toast } from '../lib/dom.js';
import { counted, number, when, words } from '../lib/format.js';
import { bindKeys } from '../lib/keys.js';
import { badge, card, empty, notice, outcomeBar, pageHead, problem, tag } from '../parts/basics.js';
import { labelForm } from '../parts/labelform.js';
import { promoteDialog } from '../parts/promote.js';
import { conversation, toggleSteps } from '../parts/story.js';
import { feedbackTag } from './trace.js';

const faults = (label) => (label.verdict ? label.verdict !== 'correct' : Object.values(label.criteria ?? {}).includes('Fail'));

export async function labelPage({ name, query, session, signal }) {
  const run = location.pathname.startsWith('/review/runs/') && (await get(path`/runs/${name}`, signal));
  const source = run ? path`/runs/${run.uid}/unlabelled` + (query.has('pending') ? '?pending' : '') : path`/queues/${name}`;
  const batch = await get(source, signal);
  const { traces } = batch;
  const given = new Map();
  const [head, work] = [h('div'), h('div')];
  let total = batch.waiting;
  let at = 0;
  let promotable;
  let leave = new AbortController();
  signal.addEventListener('abort', () => leave.abort());

  const calibration = () => run?.judged && h('a.button', { href: path`/review/judges/${run.uid}` }, 'Calibration');

  function drawHead() {
    fill(head, pageHead({
      trail: [['/review', 'Review']], title: run ? run.name : name, beside: [tag('blind'), batch.experts && tag('as a domain expert', 'warn')],
      meta: [h('span', { role: 'status' }, `${number(given.size)} labelled, ${number(Math.max(total - given.size, 0))} waiting`), `as ${session.user}`],
      actions: [
        promotable && h('button', { onclick: () => promoteDialog(promotable) }, `Promote ${promotable.slice(0, 8)} `, h('kbd', 's')),
        calibration(),
        h('button', { onclick: () => show(at - 1), disabled: at === 0 }, 'Back ', h('kbd', 'k')),
        h('button', { onclick: () => show(at + 1), disabled: at >= traces.length }, 'Skip ', h('kbd', 'j')),
      ],
    }), total > 0 && h('div.progress.thin', { 'aria-hidden': 'true' }, outcomeBar({ passed: given.size, notRun: Math.max(total - given.size, 0) })));
  }

  async function takeMore(shown) {
    const more = await get(source, shown);
    total = given.size + more.waiting;
    traces.push(...more.traces.filter((id) => !traces.includes(id)));
  }

  function finished() {
    const skipped = traces.findIndex((id) => !given.has(id));
    return empty(skipped < 0 ? 'Nothing waits' : 'You have seen them all', given.size > 0 ? `You labelled ${counted(given.size, 'trace')}.` : 'There is no trace to label here.',
      h('div.wrap', skipped >= 0 && h('button', { onclick: () => show(skipped) }, 'Go to those you skipped'), calibration(), h('a.button', { href: '/review' }, 'All queues')));
  }

  async function trace(id, shown) {
    const { story, summary, reviewable } = await get(path`/traces/${id}/blind`, shown);
    const { form, keys } = labelForm({
      trace: id, questions: reviewable.questions, session, earlier: given.get(id), experts: batch.experts, action: 'Save and go on',
      saved(label) {
        given.set(id, label);
        if (summary && faults(label)) promotable = id;
        else if (promotable === id) promotable = undefined;
        toast(`Labelled ${words(label.verdict ?? '')}`, promotable === id && ['. ', h('kbd', 's'), ' makes a scenario of it.']);
        return shown.aborted || show(at + 1);
      },
    });
    bindKeys(shown, keys);
    return h('div.with-side.reviewing', { 'data-trace': id },
      card(summary ? `Trace ${id.slice(0, 12)}` : story.scenario, [feedbackTag(summary?.feedback), summary && when(summary.time), h('button.small', { onclick: toggleSteps }, 'Open all ', h('kbd', 'e'))],
        summary?.incomplete && notice('warn', h('b', 'Incomplete '), summary.incomplete), conversation(story)),
      h('aside', card('Your label', given.has(id) && badge('Pass', 'saved'), form)));
  }

  async function show(index) {
    if (index < 0 || index > traces.length || signal.aborted) return;
    leave.abort();
    const { signal: shown } = (leave = new AbortController());
    at = index;
    let content;
    try {
      if (at === traces.length) await takeMore(shown);
      content = at < traces.length ? await trace(traces[at], shown) : finished();
    } catch (error) {
      content = problem(error);
    }
    if (shown.aborted) return;
    drawHead();
    fill(work, content);
    document.getElementById('main').focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  bindKeys(signal, [
    ['j', 'Skip to the next trace', () => show(at + 1)],
    ['k', 'Go back a trace', () => show(at - 1)],
    ['e', 'Open or close every call', toggleSteps],
    ['s', 'Promote the last trace that you found fault with', () => promotable && promoteDialog(promotable)],
  ]);
  await show(0);
  return { title: `Review ${run ? run.name : name}`, body: h('div.stack', head, work) };
}
