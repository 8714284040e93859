import { path, post } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { when, words } from '../lib/format.js';
import { badge, field, problem, select, tag } from './basics.js';

const verdicts = [['correct', 'c', 'good', 'Correct'], ['partly-correct', 'p', 'warn', 'Partly'], ['wrong', 'w', 'bad', 'Wrong']];

const option = (name, value, tone, checked, ...text) => h('label.option', { class: tone }, h('input', { type: 'radio', name, value, checked }), text);

const criterion = ({ name, passIf, failIf, answer, dimensions, expert }, i, given) =>
  h('fieldset.criterion',
    h('legend', i < 9 && h('kbd', i + 1), h('code', name), expert && tag('for an expert', 'warn')),
    answer && h('p', h('b', 'Expected answer: '), answer),
    passIf && h('p', h('b', 'Pass if: '), passIf),
    failIf && h('p', h('b', 'Fail if: '), failIf.join(' Or: ')),
    dimensions?.map((dimension) => h('p', h('b', `Weigh ${dimension.name}: `), dimension.description)),
    h('div.options', [['Pass', 'good'], ['Fail', 'bad'], ['', 'none']].map(([value, tone]) => option(`criterion-${i}`, value, tone, (given ?? '') === value, value || 'Not said'))));

// labelForm stores the user's label of a trace. It returns the form and its keys.
// experts fixes the role in which it is given; without it, the user chooses.
export function labelForm({ trace, questions, session, earlier = {}, experts, action, saved }) {
  const said = h('div');
  const submit = h('button.primary', action, ' ', h('kbd', '↵'));
  const form = h('form.label-form', { onsubmit: save, onkeydown: saveFromComment },
    h('fieldset', h('legend', 'Verdict'), h('div.options', verdicts.map(([value, key, tone, text]) => option('verdict', value, tone, earlier.verdict === value, text, h('kbd', key))))),
    questions.map((question, i) => criterion(question, i, earlier.criteria?.[question.name])),
    field(['Cause ', h('kbd', 'a')], select({ name: 'cause' }, [['', 'None given'], ...session.causes.map((cause) => [cause, words(cause)])], earlier.cause)),
    field(['Comment ', h('kbd', 'm')], h('textarea', { name: 'comment', rows: 3, placeholder: 'What went wrong, and why' }, earlier.comment)),
    experts === undefined && h('label.check', h('input', { type: 'checkbox', name: 'expert' }), 'As a domain expert'),
    said, submit);
  const { elements } = form;

  function saveFromComment(event) {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  }

  async function save(event) {
    event.preventDefault();
    if (submit.disabled) return;
    submit.disabled = true;
    const criteria = Object.fromEntries(questions.map(({ name }, i) => [name, elements[`criterion-${i}`].value]).filter(([, outcome]) => outcome));
    const opinion = { verdict: elements.verdict.value, criteria, cause: elements.cause.value, comment: elements.comment.value.trim(), expert: experts ?? elements.expert.checked };
    try {
      const label = await post(path`/traces/${trace}/label`, opinion);
      fill(said);
      await saved(label);
    } catch (error) {
      fill(said, problem(error));
    }
    submit.disabled = false;
  }

  function cycle(group) {
    const all = [...group];
    all[(all.findIndex((input) => input.checked) + 1) % all.length].checked = true;
  }

  const keys = [
    ...verdicts.map(([value, key]) => [key, `The trace is ${words(value)}`, () => (elements.verdict.value = value)]),
    ...questions.slice(0, 9).map(({ name }, i) => [String(i + 1), `Pass, fail or clear ${name}`, () => cycle(elements[`criterion-${i}`])]),
    ['a', 'Take the next cause', () => (elements.cause.selectedIndex = (elements.cause.selectedIndex + 1) % elements.cause.length)],
    ['m', 'Write a comment; Esc leaves it, and Ctrl+Enter saves', () => elements.comment.focus()],
    ['Enter', action, () => form.requestSubmit()],
  ];
  return { form, keys };
}

export const labelList = (labels) =>
  labels.length > 0 && h('ul.labels', labels.map((label) =>
    h('li',
      h('div.wrap', label.verdict && badge(label.verdict), h('b', label.user), label.expert && tag('expert'), h('small.muted', when(label.time))),
      h('div.wrap', Object.entries(label.criteria ?? {}).map(([name, outcome]) => badge(outcome, name)), label.cause && tag(words(label.cause))),
      label.comment && h('p', label.comment))));
