// A trace as a conversation, and two trajectories side by side.
import { fill, h } from '../lib/dom.js';
import { counted, duration, words } from '../lib/format.js';
import { badge, icon, notice, tag, toneOf } from './basics.js';
import { json, oneLine, prose, said, unlike } from './value.js';

const shortState = 400;
const sources = { code_check: 'code', llm_judge: 'judge', human: 'person' };

export const stepsOf = (story) => story.turns.flatMap((turn) => turn.steps);

const unmet = (scores = []) => scores.filter((score) => score.outcome !== 'Pass');

const isBroken = (step) => Boolean(step.scores?.some((score) => score.outcome === 'Fail'));

export const checkName = (score) => (score.rubric && /rubrics\[/.test(score.check) ? score.rubric : score.check);

export const callout = (score) =>
  h('div.callout', { class: toneOf(score.outcome) },
    h('div.callout-head', badge(score.outcome), h('code', checkName(score)), tag(score.judgment?.model ?? score.user ?? sources[score.source]), score.cause && tag(words(score.cause))),
    prose(score.reason),
    score.judgment?.dimensions?.map(({ name, score: level, reason }) => h('p.muted', h('b', `${name} ${level.toFixed(2)}`), ' ', reason)));

const part = (name, content) => h('div.part', h('h3', name), content);

function step(event, { open = isBroken(event), id, args = oneLine(event.args) } = {}) {
  const hasDetail = event.args || event.result || event.error;
  const line = [
    h('span.step-index', event.index), h('span.step-kind', { title: event.kind }, icon(event.kind)),
    event.kind !== 'tool' && h('span.muted', event.kind), h('code.step-name', event.name), event.agent && tag(event.agent),
    h('span.step-args', args), event.error && tag('error', 'warn'), event.durationMicros && h('small.muted', duration(event.durationMicros / 1e6)),
  ];
  let node = h('div.step-line', line);
  if (hasDetail) {
    const detail = h('div.step-detail');
    // A trace may have 10,000 events, so each is drawn when it is opened.
    const draw = () => detail.hasChildNodes() || fill(detail, event.args && part('Arguments', json(event.args)), event.result && part('Result', json(event.result)), event.error && part('Error', prose(event.error)));
    node = h('details', { open, ontoggle: draw }, h('summary.step-line', line), detail);
    if (open) draw();
  }
  return h('div.step', { id, tabindex: -1, class: isBroken(event) && 'broken', style: { '--depth': Math.min(event.depth ?? 0, 8) } }, node, unmet(event.scores).map(callout));
}

const message = (role, content) => h('div.message', { class: role === 'User' ? 'user' : 'agent' }, h('h3', role), content);

const folded = (name, content, open) => h('details.folded', { open }, h('summary', name), content);

const earlier = ({ role, content, tool, args, result }) =>
  tool ? step({ index: '', kind: 'tool', name: tool, args, result }) : message(role === 'user' ? 'User' : role === 'assistant' ? 'Agent' : role, prose(content ?? ''));

const answer = (turn) => message('Agent', turn.output && turn.output !== 'null' ? said(turn.output) : h('p.muted', 'No output was captured.'));

const opening = (story) => [
  story.context && folded(['Context ', h('span.step-args', oneLine(story.context))], json(story.context)),
  story.earlier && folded(`${counted(story.earlier.length, 'earlier message')}`, story.earlier.map(earlier)),
];

const endState = ({ state }, open) => state && state !== 'null' && folded(['End state ', h('span.step-args', oneLine(state))], json(state), open);

const uncaptured = (story) => !story.eventsCaptured && notice('none', 'No trajectory was captured, so what the agent did is not known.');

export const conversation = (story) =>
  h('div.story', opening(story), uncaptured(story),
    story.turns.map((turn) => [
      turn.input && message('User', prose(turn.input)),
      turn.steps.length > 0 && h('div.steps', turn.steps.map((event) => step(event, { id: `event-${event.index}` }))),
      answer(turn),
    ]),
    endState(story, story.state?.length < shortState),
    unmet(story.scores).map(callout));

const differences = { same: [], changed: ['≠', 'differs'], onlyLeft: ['−', 'missing here'], onlyRight: ['+', 'only here'] };

const pair = (kind, left, right, sign = '') => h('div.pair', { class: kind }, h('div.left', left), h('div.sign', sign), h('div.right', right));

function comparedStep({ difference, left, right }) {
  const [sign, meaning] = differences[difference];
  const args = (one, other) => (difference === 'changed' ? unlike(one.args, other.args) : undefined);
  return pair(difference,
    left ? step(left, { open: Boolean(right && isBroken(right)), args: args(left, right) }) : h('div.gap'),
    right ? step(right, { id: `event-${right.index}`, args: args(right, left) }) : h('div.gap', 'not in this trial'),
    sign && h('span', { role: 'img', 'aria-label': meaning, title: meaning }, sign));
}

// rowsByTurn puts each row in the turn of this trial's call. The other's lone call keeps its own turn, as far as the order allows.
function rowsByTurn(rows, other, own) {
  const turnsOf = (story) => new Map(story.turns.flatMap((turn, i) => turn.steps.map((event) => [event.index, i])));
  const [left, right] = [turnsOf(other), turnsOf(own)];
  const turns = Array.from({ length: Math.max(other.turns.length, own.turns.length) }, () => []);
  let next = turns.length - 1;
  for (const row of rows.toReversed()) {
    next = row.right ? right.get(row.right.index) : Math.min(left.get(row.left.index), next);
    turns[next].push(row);
  }
  return turns.map((turn) => turn.reverse());
}

// sideBySide has the other trial on the left, and this one on the right.
export function sideBySide(rows, other, own, headings) {
  const both = (draw) => pair('ends', draw(other), draw(own));
  const asked = (turn) => turn?.input && message('User', prose(turn.input));
  return h('div.story.compared', opening(own),
    rowsByTurn(rows, other, own).map((turnRows, i) => [
      own.turns[i]?.input === other.turns[i]?.input ? asked(own.turns[i]) : both((story) => asked(story.turns[i])),
      i === 0 && [pair('headings', ...headings), !(own.eventsCaptured && other.eventsCaptured) && both(uncaptured)],
      turnRows.map(comparedStep),
      both((story) => story.turns[i] && answer(story.turns[i])),
    ]),
    (own.state || other.state) && both((story) => endState(story, own.state !== other.state)),
    both((story) => unmet(story.scores).map(callout)));
}

export function showEvent(index) {
  const node = document.getElementById(`event-${index}`);
  node?.querySelector('details')?.setAttribute('open', '');
  node?.scrollIntoView({ block: 'center' });
  node?.focus({ preventScroll: true });
}

// toggleSteps opens every call, or closes them if all are open.
export function toggleSteps() {
  const all = [...document.querySelectorAll('.step details')];
  const open = all.some((details) => !details.open);
  all.forEach((details) => (details.open = open));
}

// checks lists every score of a story, the broken ones first.
export function checks(story) {
  const all = [...stepsOf(story).flatMap((event) => (event.scores ?? []).map((score) => ({ score, event }))), ...(story.scores ?? []).map((score) => ({ score }))];
  const rank = ({ score }) => ['Fail', 'TestError'].indexOf(score.outcome) >>> 0;
  return all.length === 0 ? h('p.muted', 'No check was made.') : h('ul.checks', all.sort((a, b) => rank(a) - rank(b)).map(({ score, event }) =>
    h('li', { class: toneOf(score.outcome) },
      h('span.check-sign', { role: 'img', 'aria-label': score.outcome }, icon(toneOf(score.outcome))),
      h('div', h('code', checkName(score)), event && h('button.link', { onclick: () => showEvent(event.index) }, `event ${event.index}`), h('p', score.reason)))));
}
