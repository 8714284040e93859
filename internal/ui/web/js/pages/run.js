import { get, path, poll, trialAddress } from '../lib/api.js';
import { h, refill } from '../lib/dom.js';
import { band, counted, dataset, duration, number, percent, points, shortDigest, subject, usd, when, words } from '../lib/format.js';
import { bindKeys } from '../lib/keys.js';
import { badge, bandBar, card, countsInWords, facts, findings, notice, outcomeBar, pageHead, problem, rate, stat, tag, toneOf } from '../parts/basics.js';
import { chart } from '../parts/chart.js';
import { groupKey, trialGrid } from '../parts/grid.js';
import { stateOf, thresholdOf } from './runs.js';

const quietSeconds = 30;
const patienceMillis = 400;

function stats({ status = {}, policy }, counts) {
  const { score, counted: decisive, comparison, usage } = status;
  return h('dl.stats',
    score?.rate !== undefined && stat('Pass rate', [percent(score.rate), bandBar(score, thresholdOf({ status, policy }))], `95% band ${band(score.noiseBand)}`,
      `n=${number(score.n)}, k=${score.k}, ${score.reducer}`, decisive?.rate !== undefined && decisive.n !== score.n && `${percent(decisive.rate)} on the ${number(decisive.n)} counted`),
    counts && stat('Trials', [number(counts.planned), outcomeBar(counts)], countsInWords(counts), status.criticalTrials?.planned > 0 && `critical: ${countsInWords(status.criticalTrials)}`),
    [comparison, status.pinnedComparison].map((c) => c && stat(`Against ${c.baseline}`, [`${points(c.delta)} pts`, badge(c.outcome)],
      `95% band ${points(c.noiseBand.low)} to ${points(c.noiseBand.high)}, p=${c.pValue}`, `${number(c.wins)} better, ${number(c.losses)} worse, ${number(c.ties)} tied`)),
    usage && stat('Latency, median', duration(usage.p50LatencySeconds), `95% within ${duration(usage.p95LatencySeconds)}`,
      usage.totalCostUSD !== undefined && `${usd(usage.totalCostUSD)} in all, ${usd(usage.meanCostUSD)} a trial`));
}

function reliability({ passHatK, passAtK }) {
  const series = (name, kind, rates) => ({ name, kind, points: rates.map((y, i) => ({ y, title: `${name.slice(0, 5)}${i + 1} = ${percent(y)}` })) });
  return card('Reliability', `pass^${passHatK.length} is ${percent(passHatK.at(-1))}`, chart({
    description: 'The chance that all, and that any, of k trials pass',
    labels: passHatK.map((_, i) => `k=${i + 1}`),
    series: [series('pass@k: any of k passes', 'second', passAtK), series('pass^k: all of k pass', 'first', passHatK)],
  }));
}

function failures(run, groups, choose) {
  const most = Math.max(...groups.map((group) => group.trials));
  return card('Failures by check and cause', null, h('ul.groups', groups.map((group) =>
    h('li',
      h('div.wrap', h('code', group.check), group.cause && tag(words(group.cause)), group.critical && tag('critical', 'bad'),
        h('button.link', { onclick: () => choose(groupKey(group)), title: 'Show these in the grid' }, `${counted(group.trials, 'trial')} in ${counted(group.scenarios, 'scenario')}`)),
      h('i.share', { style: { '--share': group.trials / most } }),
      group.members.slice(0, groups.length > 2 ? 1 : 3).map(({ scenario, trial, reason }) => h('p', { title: reason }, h('a', { href: trialAddress(run, scenario, trial) }, scenario), ' ', reason))))));
}

function details({ status = {}, dataset: content, policy }) {
  const { harness, judging } = status;
  const slices = [...['high', 'medium', 'low'].map((risk) => [`${risk} risk`, status.byRisk?.[risk]]), ...Object.entries(status.byTier ?? {}), ['simulated users', status.exploration?.score]];
  return harness && h('div.columns',
    card('By risk and tier', null, facts(slices.map(([name, score]) => [name, rate(score)]))),
    card('How it was measured', null, facts([
      ['Dataset', [dataset(content), ' ', h('code.muted', shortDigest(content.digest))]],
      ['Policy', Object.entries(policy).map(([name, value]) => `${name} ${value instanceof Object ? JSON.stringify(value) : value}`).join(', ')],
      ['Harness', `evalatch ${harness.version}, ${counted(harness.shards, 'shard')}, ${harness.concurrency} at once`],
      ['Regrade of', status.regradeOf],
      ['Judge', harness.judge && [harness.judge.model, judging && `, ${counted(judging.requests, 'request')} `, harness.judge.rubrics?.map(({ name, trust }) => badge(trust, `${name}: ${words(trust).toLowerCase()}`))]],
    ])));
}

// progressMeter takes the pace from what it has seen since the page was opened.
function progressMeter(isLocal) {
  let first;
  let last;
  return (counts) => {
    const now = { time: Date.now() / 1000, done: counts.planned - counts.notRun };
    first ??= now;
    if (now.done !== last?.done) last = now;
    const pace = (last.done - first.done) / (now.time - first.time);
    return card('Progress', [`${number(now.done)} of ${counted(counts.planned, 'trial')}`, pace > 0 && counts.notRun > 0 && `, about ${duration(Math.ceil(counts.notRun / pace))} left`],
      h('div.progress', { role: 'progressbar', 'aria-label': 'Trials that have ended', 'aria-valuenow': now.done, 'aria-valuemax': counts.planned }, outcomeBar(counts)),
      isLocal && now.time - last.time > quietSeconds && h('p.muted', 'No trial has ended for a while. If its process was stopped, evalatch run --resume continues it.'));
  };
}

function head(run) {
  const { status = {} } = run;
  const ready = status.conditions?.find((condition) => condition.type === 'Ready');
  return [
    pageHead({
      trail: [['/runs', 'Runs']], title: run.name, beside: [badge(stateOf(run)), status.partial && tag('partial')],
      meta: [run.uid && h('code', run.uid.slice(0, 8)), dataset(run.dataset), subject(run.subject), ['started ', when(run.startTime)]],
      actions: run.uid && [
        status.trials?.awaitingExpert > 0 && h('a.button', { href: path`/review/runs/${run.uid}?pending` }, `${number(status.trials.awaitingExpert)} for an expert`),
        run.judged && h('a.button', { href: path`/review/judges/${run.uid}` }, 'Calibration'),
        h('a.button', { href: path`/review/runs/${run.uid}` }, 'Label traces'),
      ],
    }),
    findings(status.findings) || (ready && notice(toneOf(stateOf(run)), h('b', words(ready.reason), ' '), ready.message)),
    run.unstored && notice('none', 'Its trials cannot be shown: ', run.unstored),
  ];
}

export async function runPage({ name, query, session, signal }) {
  let run = await get(path`/runs/${name}`, signal);
  const [top, bottom, trials] = [h('div.stack'), h('div'), h('div', { 'aria-busy': 'true' }, run.uid && card('Trials', null, h('p.muted', 'Reading the trials…')))];
  const progress = progressMeter(!session.cluster);
  let grid;
  let cells;

  function choose(group) {
    grid.set({ group });
    trials.scrollIntoView({ block: 'start' });
  }

  function draw() {
    const ended = Boolean(run.status?.verdict);
    const counts = (!ended && cells?.counts) || run.status?.trials;
    const curve = run.status?.score?.passHatK?.length > 1 && reliability(run.status.score);
    const groups = cells?.groups.length > 0 && failures(run.uid, cells.groups, choose);
    refill(top, head(run), !ended && counts && progress(counts), ended && stats(run, counts), (curve || groups) && h('div.columns', groups, curve));
    refill(bottom, details(run));
  }

  // The run is read before its trials, so that a verdict is never shown with trials from before it.
  async function loadTrials() {
    if (!run.uid) return;
    const before = cells?.counts;
    cells = await get(path`/runs/${run.uid}/grid`, signal);
    if (!grid) refill(trials, card('Trials', null, (grid = trialGrid(run.uid, query, signal)).node));
    if (run.status?.verdict || JSON.stringify(before) !== JSON.stringify(cells.counts)) grid.update(cells);
  }

  async function refresh() {
    run = await get(path`/runs/${run.uid ?? name}`, signal);
    await loadTrials();
    draw();
    return !run.status?.verdict;
  }

  async function start() {
    await loadTrials().catch((error) => refill(trials, problem(error)));
    draw();
    trials.removeAttribute('aria-busy');
    if (!run.status?.verdict) poll(signal, 1000, refresh);
  }

  // The verdict of a large run does not wait for its trials.
  draw();
  await Promise.race([start(), new Promise((late) => setTimeout(late, patienceMillis))]);
  bindKeys(signal, [['g', 'Go to the grid; the arrows move in it, and Enter opens a trial', () => trials.querySelector('.cell[tabindex="0"]')?.focus()]]);
  return { title: run.name, body: h('div.stack', top, trials, bottom) };
}
