import { h } from './dom.js';

// A binding is [key, what it does, action]. One without an action only documents a key.
let bindings = [];

export function bindKeys(signal, more) {
  bindings = [...more, ...bindings];
  signal?.addEventListener('abort', () => (bindings = bindings.filter((binding) => !more.includes(binding))));
}

export const shortcutsAreOn = () => localStorage.getItem('shortcuts') !== 'off';

export function dialog(title, ...content) {
  const node = h('dialog', { 'aria-label': title, onclose: () => node.remove() },
    h('header', h('h2', title), h('button.quiet', { type: 'button', onclick: () => node.close() }, 'Close ', h('kbd', 'Esc'))), content);
  document.body.append(node);
  node.showModal();
  return node;
}

export function showKeys() {
  const toggle = h('input', { type: 'checkbox', checked: shortcutsAreOn(), onchange: () => localStorage.setItem('shortcuts', toggle.checked ? 'on' : 'off') });
  dialog('Keyboard', h('dl.keys', bindings.filter(([, help]) => help).map(([key, help]) => [h('dt', h('kbd', key)), h('dd', help)])), h('label.check', toggle, 'Use single-key shortcuts'));
}

document.addEventListener('keydown', (event) => {
  const { target, key } = event;
  if (event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;
  if (target.matches('input:not([type=radio], [type=checkbox]), textarea, select')) {
    if (key === 'Escape') target.blur();
    return;
  }
  if (!shortcutsAreOn() || (key === 'Enter' && target.matches('a, button, summary'))) return;
  const action = bindings.find(([bound, , does]) => bound === key && does)?.[2];
  if (action) {
    event.preventDefault();
    action(event);
  }
});
