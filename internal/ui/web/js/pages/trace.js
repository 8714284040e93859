// The page of a trial, and that of a production trace.
import { get, path, trialAddress, withQuery } from '../lib/api.js';
import { h, toast } from '../lib/dom.js';
import { counted, dataset, duration, number, usd, when } from '../lib/format.js';
import { bindKeys } from '../lib/keys.js';
import { badge, card, copyButton, facts, notice, pageHead, riskTag, select, tag, toneOf } from '../parts/basics.js';
import { cell, outcomes } from '../parts/grid.js';
import { labelForm, labelList } from '../parts/labelform.js';
import { promoteDialog } from '../parts/promote.js';
import { checks, conversation, showEvent, sideBySide, stepsOf, toggleSteps } from '../parts/story.js';

const here = () => location.pathname + location.search;

function measures({ trace, durationMicros, usage = {}, ...story }, more) {
  const tokens = [['in', usage.inputTokens], ['out', usage.outputTokens]].filter(([, count]) => count !== undefined);
  return card('Details', trace && copyButton(trace, 'Copy the id'), facts([
    ['Trace', trace && h('code', { title: trace }, `${trace.slice(0, 16)}…`)],
    ['Took', durationMicros && duration(durationMicros / 1e6)],
    ['Events', story.eventsCaptured && number(stepsOf(story).length)],
    ['Tokens', tokens.map(([way, count]) => `${number(count)} ${way}`).join(', ')],
    ['Cost', usage.costUSD !== undefined && usd(usage.costUSD)],
    ...more,
  ]));
}

function labels(story, { questions, labels: given, faulted }, promotable, { session, go }) {
  const { form } = labelForm({
    trace: story.trace, questions, session, earlier: given.find((label) => label.user === session.user && !label.expert), action: 'Save the label',
    saved() {
      toast('Labelled');
      go(here(), { replace: true });
    },
  });
  return card('Labels', promotable && faulted && h('button.small', { onclick: () => promoteDialog(story.trace) }, 'Promote'),
    labelList(given),
    h('details.folded', h('summary', 'Label this trace'), form),
    promotable && !faulted && h('p.muted', 'A trace that is labelled wrong can be promoted to a scenario.'));
}

function bindStoryKeys(signal, story) {
  const broken = stepsOf(story).filter((step) => step.scores?.some((score) => score.outcome !== 'Pass'));
  let next = 0;
  bindKeys(signal, [
    ['f', 'Go to the next event that broke a check', () => broken.length > 0 && showEvent(broken[next++ % broken.length].index)],
    ['e', 'Open or close every call', toggleSteps],
  ]);
}

const expandButton = () => h('button.small', { onclick: toggleSteps }, 'Open all ', h('kbd', 'e'));

// comparisons are what the trial can be put beside, by the query that asks for each.
function comparisons({ run, row, story, earlier }) {
  const trialsOf = (uid, letters, name) => [...letters].map((letter, trial) => [`${uid} ${trial}`, `${name}, trial ${trial}: ${outcomes[letter][2]}`]);
  return [
    ['', 'This trial alone'],
    ...trialsOf(earlier?.uid, earlier?.outcomes ?? '', earlier?.baseline ? 'Baseline' : 'Previous run'),
    ...trialsOf(run.uid, row.outcomes, 'This run').filter((_, trial) => trial !== story.trial),
  ];
}

function aboutEarlier(earlier, shown) {
  if (earlier?.baseline && !earlier.outcomes) return notice('none', `The baseline ${earlier.name} ${earlier.uid ? 'did not run this scenario' : 'is not in the store'}, so its trajectory cannot be shown.`);
  return shown && earlier?.changed && notice('warn', 'The scenario has changed since that run.');
}

export async function trialPage(page) {
  const { name, query, signal, go } = page;
  const view = await get(`${path`/runs/${name}/trial`}?${query}`, signal);
  const { run, row, story, earlier } = view;
  // A trial that went wrong opens beside the earlier run's.
  const against = (query.has('against') || (!query.has('alone') && story.outcome === 'Fail')) && view.against;
  const other = against && (against.run.uid === run.uid ? 'This run' : against.run.uid !== earlier?.uid ? 'Run' : earlier.baseline ? 'Baseline' : 'Previous run');
  const heading = (title, side) => h('div.wrap', h('b', title), h('a', { href: trialAddress(side.run.uid, row.id, side.story.trial) }, `${side.run.name}, trial ${side.story.trial}`), badge(side.story.outcome));

  function compare(value) {
    const [uid, againstTrial] = value.split(' ');
    go(withQuery(location.pathname, { scenario: row.id, trial: story.trial, ...(uid ? { against: uid, againstTrial } : { alone: 1 }) }), { replace: true });
  }
  const step = (by) => row.outcomes[story.trial + by] && go(trialAddress(run.uid, row.id, story.trial + by), { replace: true });
  const choices = comparisons(view);

  bindStoryKeys(signal, story);
  bindKeys(signal, [
    ['j', 'Next trial', () => step(1)],
    ['k', 'Previous trial', () => step(-1)],
    ['b', 'Show or hide the baseline', () => view.against && compare(against ? '' : `${view.against.run.uid} ${view.against.story.trial}`)],
  ]);
  const body = h('div.stack',
    pageHead({
      trail: [['/runs', 'Runs'], [path`/runs/${run.uid}`, run.name]], title: row.id, beside: [badge(story.outcome), riskTag(row), row.tier && tag(row.tier), row.tags?.map((text) => tag(text))],
      meta: [`trial ${story.trial}`, dataset(run.dataset), when(run.startTime)],
      actions: h('nav.trial-picker', { 'aria-label': 'Trials' }, [...row.outcomes].map((letter, trial) => cell(letter, trial, { href: trialAddress(run.uid, row.id, trial), 'data-confirms': trial >= run.k, 'aria-current': trial === story.trial && 'page' }))),
    }),
    story.message && story.outcome !== 'Pass' && notice(toneOf(story.outcome), story.message),
    story.outcome === 'NotRun' && notice('none', 'This trial has not ended.'),
    aboutEarlier(earlier, against && against.run.uid === earlier?.uid),
    h('div.with-side',
      card('Trajectory', [
        choices.length > 1 && select({ 'aria-label': 'Compare with', onchange: (event) => compare(event.target.value) }, choices, against ? `${against.run.uid} ${against.story.trial}` : ''),
        expandButton(),
      ], against ? sideBySide(view.rows, against.story, story, [heading(other, against), heading('This trial', view)]) : conversation(story)),
      h('aside.stack',
        card('Checks', null, checks(story)),
        measures(story, [['Attempts', view.attempts > 1 && view.attempts]]),
        view.reviewable && labels(story, view.reviewable, false, page))),
    h('details.folded.card', h('summary', 'The scenario, as it was run'), h('pre.json.yaml', { tabindex: 0 }, view.scenario)));
  return { title: `${row.id} · ${run.name}`, body };
}

export const feedbackTag = (feedback) => feedback && tag(`thumbs ${feedback}`, feedback === 'down' ? 'warn' : 'good');

export async function tracePage(page) {
  const { summary, story, reviewable } = await get(path`/traces/${page.name}`, page.signal);
  const facet = (name) => summary?.[name] && h('a', { href: withQuery('/traces', { [name]: summary[name] }) }, summary[name]);
  const title = summary ? `Trace ${story.trace.slice(0, 12)}` : story.scenario;
  bindStoryKeys(page.signal, story);
  const body = h('div.stack',
    pageHead({
      trail: [['/traces', 'Traces']], title, beside: [story.outcome && badge(story.outcome), feedbackTag(summary?.feedback)],
      meta: summary ? [when(summary.time), counted(story.turns.length, 'turn'), counted(summary.steps, 'call')] : [story.run && `run ${story.run}, trial ${story.trial}`],
    }),
    summary?.incomplete && notice('warn', h('b', 'Incomplete '), summary.incomplete),
    h('div.with-side',
      card('Trajectory', expandButton(), conversation(story)),
      h('aside.stack',
        card('Checks', null, checks(story)),
        labels(story, reviewable, Boolean(summary), page),
        measures(story, ['Service', 'Version', 'Feature', 'Thread', 'Cluster', 'Origin'].map((name) => [name, facet(name.toLowerCase())])))));
  return { title, body };
}
