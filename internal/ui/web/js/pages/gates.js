import { get, path, trialAddress, watch, withQuery } from '../lib/api.js';
import { h, refill } from '../lib/dom.js';
import { band, counted, dataset, percent, shortDigest, subject, when, words } from '../lib/format.js';
import { badge, card, command, countsInWords, empty, facts, findings, notice, outcomeBar, pageHead, rate, riskTag, table, tag, toneOf } from '../parts/basics.js';
import { chart } from '../parts/chart.js';

const runLink = (name) => name && h('a', { href: path`/runs/${name}` }, name);

async function livePage(signal, address, title, draw) {
  const first = await get(address, signal);
  const body = h('div.stack', draw(first));
  watch(signal, address, first, (value) => refill(body, draw(value)));
  return { title, body };
}

const recent = (history = []) =>
  h('span.recent', history.slice(0, 10).reverse().map(({ verdict, revision }) =>
    h('i.cell', { class: toneOf(verdict), role: 'img', 'aria-label': verdict, title: `${verdict}: ${shortDigest(revision)}` }, { good: '✓', bad: '✕' }[toneOf(verdict)] ?? '!')));

export async function gatesPage({ session, signal }) {
  const head = pageHead({ title: 'Gates', meta: ['Only Passed lets a release through.'] });
  if (!session.cluster) {
    return {
      title: 'Gates',
      body: [head, empty('A local store has no gates', 'A ReleaseGate lives on a cluster. To see those of a namespace, start the UI there:', command('evalatch ui -n NAMESPACE'), h('a.button', { href: '/runs' }, 'See the runs in this store'))],
    };
  }
  const shutFirst = (a, b) => (a.verdict === 'Passed') - (b.verdict === 'Passed');
  return livePage(signal, '/gates', 'Gates', (gates) => [head, gates.length === 0
    ? empty(`There is no gate in ${session.place}`, 'Apply a ReleaseGate, and it appears here.')
    : table([
      ['Gate', (gate) => h('a.row-link', { href: path`/gates/${gate.name}` }, gate.name), 'first'],
      ['Verdict', (gate) => badge(gate.verdict)],
      ['Reason', (gate) => h('div.clamp', gate.reason && h('b', words(gate.reason), ' '), gate.message), 'grow'],
      ['Pass rate', (gate) => rate(gate.status.score)],
      ['Decisions', (gate) => recent(gate.status.history)],
      ['Since', (gate) => gate.status.since && when(gate.status.since), 'muted'],
    ], gates.toSorted(shutFirst))]);
}

function rateOverRevisions({ status: { history = [] }, scores }) {
  const seen = new Set();
  // A revision stands once, as it was last decided.
  const decided = history.map((record, i) => ({ ...record, score: scores[i] }))
    .filter(({ revision, score }) => score.rate !== undefined && !seen.has(revision) && seen.add(revision)).reverse();
  if (decided.length === 0) return h('p.muted', 'No revision has a rate yet.');
  return chart({
    description: 'The pass rate of each revision, oldest first', height: 230, threshold: history[0].policy.minPassRate,
    labels: decided.map(({ revision }) => shortDigest(revision).slice(0, 7)),
    series: [{
      name: 'pass rate', kind: 'first',
      points: decided.map(({ verdict, revision, run, score }) => ({
        y: score.rate, ...score.noiseBand, tone: toneOf(verdict), href: run && path`/runs/${run}`,
        title: `${shortDigest(revision)} ${verdict}: ${percent(score.rate)}, band ${band(score.noiseBand)}, n=${score.n}, k=${score.k}`,
      })),
    }],
  });
}

function nextSteps({ name, verdict, status }, namespace) {
  const verbs = { NeedsApproval: ['approve'], Inconclusive: ['retry', 'override'], Failed: ['override'] }[verdict];
  return verbs && status.revision && card('To decide otherwise', 'It goes on record with your name',
    h('div.stack', verbs.map((verb) => command(`evalatch gate ${verb} ${name} -n ${namespace} --revision ${shortDigest(status.revision)} --reason ''`))));
}

function evidenceOf({ evidence, status }, namespace) {
  if (!evidence) return null;
  return [
    !evidence.verdict && evidence.trials && card('Under way', countsInWords(evidence.trials), outcomeBar(evidence.trials)),
    evidence.failures && card('Failing scenarios', h('a', { href: withQuery(path`/runs/${status.run}`, { show: 'failing' }) }, 'Open the run'), table([
      ['Scenario', (failure) => h('a.row-link', { href: trialAddress(status.run, failure.scenario) }, failure.scenario), 'first'],
      ['Risk', (failure) => riskTag({ ...failure, critical: failure.risk === 'high' })],
      ['Passed', (failure) => `${failure.passed}/${failure.trials}`],
      ['What broke', (failure) => failure.message, 'grow'],
    ], evidence.failures), command(`evalatch reproduce ${status.run} -n ${namespace} --target URL`)),
  ];
}

const historyOf = ({ status: { history }, scores }) =>
  history && card('History', counted(history.length, 'decision'), table([
    ['Revision', (record) => [h('code', shortDigest(record.revision)), h('small.muted.block', subject(record.subject))], 'first'],
    ['Verdict', (record) => badge(record.verdict)],
    ['Reason', (record) => h('div.clamp', { title: record.message }, record.reason !== record.verdict && h('b', words(record.reason), ' '), record.user && [tag(record.user), ' '], record.message), 'grow'],
    ['Pass rate', (record, i) => rate(scores[i], record.policy.minPassRate)],
    ['Run', (record) => runLink(record.run)],
    ['When', (record) => when(record.time), 'muted'],
  ], history));

export const gatePage = ({ name, session, signal }) =>
  livePage(signal, path`/gates/${name}`, name, (gate) => {
    const { status, workload } = gate;
    return [
      pageHead({ trail: [['/gates', 'Gates']], title: gate.name, beside: badge(gate.verdict), meta: [gate.verdict === 'Passed' ? 'Open' : 'Shut', status.since && ['changed ', when(status.since)], workload && `${workload.kind} ${workload.name}`] }),
      findings([{ effect: gate.verdict, reason: gate.reason, message: gate.message }, ...(gate.evidence?.findings ?? []).filter(({ message }) => message !== gate.message)]),
      status.live?.bypassed && notice('bad', h('b', 'Bypassed '), 'The live build went out before this gate had cleared it.'),
      evidenceOf(gate, session.place),
      h('div.columns.lead', card('Rate over revisions', null, rateOverRevisions(gate)), card('This revision', null, facts([
        ['Revision', status.revision && h('code', shortDigest(status.revision))],
        ['Run', runLink(status.run)],
        ['Pass rate', rate(status.score)],
        ['Dataset', status.dataset && dataset(status.dataset)],
        ...Object.entries(status.candidate?.images ?? {}).map(([container, image]) => [`Image of ${container}`, h('code', image.name)]),
        ['Live', status.live && [h('code', shortDigest(status.live.build)), status.live.cleared ? ', cleared' : ', not cleared']],
        ['Scheduled', status.schedule?.run && [runLink(status.schedule.run), ' ', status.schedule.verdict && badge(status.schedule.verdict)]],
        ['Bypasses', status.bypasses],
      ]))),
      historyOf(gate),
      nextSteps(gate, session.place),
    ];
  });
