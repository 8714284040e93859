import { path, post } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { counted } from '../lib/format.js';
import { dialog } from '../lib/keys.js';
import { copyButton, field, notice, problem, select } from './basics.js';

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/yaml' }));
  h('a', { href, download: name }).click();
  URL.revokeObjectURL(href);
}

const draftOf = ({ id, yaml, good, codeChecks, warnings, todo }) => [
  codeChecks > 0
    ? notice('good', `This trace is rejected by its ${counted(codeChecks, 'code check')}.`, good && ` It was compared with ${good}.`)
    : notice('warn', 'No code check tells this trace from a good one.'),
  warnings.map((warning) => notice('warn', warning)),
  todo.map((item) => notice('none', 'To do: ', item)),
  h('pre.json.yaml', { tabindex: 0 }, yaml),
  h('div.wrap', copyButton(yaml, 'Copy the YAML'), h('button.small', { onclick: () => download(`${id}.yaml`, yaml) }, 'Download'),
    h('small.muted', 'Append it to a scenario file, or paste it under scenarios.')),
];

// promoteDialog makes a draft scenario of a production trace that is labelled as faulty. It stores nothing.
export function promoteDialog(trace) {
  const result = h('div.stack');
  const place = (name, text) => field(text, h('input', { name, type: 'number', min: 0, placeholder: 'auto' }));
  const form = h('form.promote-form', { onsubmit: draft },
    field('Replays', select({ name: 'grain', autofocus: true }, [['turn', 'One turn'], ['step', 'One step'], ['thread', 'The whole thread']])),
    field('Risk', select({ name: 'risk' }, ['high', 'medium', 'low'].map((risk) => [risk, risk]), 'medium')),
    field('Id', h('input', { name: 'scenario', placeholder: 'from the trace' })),
    field('Good trace', h('input', { name: 'good', placeholder: 'most similar' })),
    place('turn', 'Turn'), place('event', 'Event'),
    h('label.check', h('input', { type: 'checkbox', name: 'mocks', checked: true }), 'Mock tools'),
    h('button.primary', 'Draft again'));
  let latest;

  async function draft(event) {
    event?.preventDefault();
    const { grain, risk, scenario, good, turn, event: at, mocks } = form.elements;
    const index = (input) => (input.value === '' ? null : input.valueAsNumber);
    const asked = (latest = { grain: grain.value, risk: risk.value, id: scenario.value.trim(), good: good.value.trim(), turn: index(turn), event: index(at), mocks: mocks.checked });
    const drawn = await post(path`/traces/${trace}/promote`, asked).then(draftOf, problem);
    if (asked === latest) fill(result, drawn);
  }

  // A draft that is left standing would not be what the fields say.
  form.addEventListener('change', () => form.requestSubmit());
  dialog('Promote to a scenario', form, result).classList.add('large');
  draft();
}
