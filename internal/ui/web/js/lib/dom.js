// Every node is made here, and a string only ever becomes a text node or an attribute's value.

// Controls, and the marks that reorder text, would let an agent disguise what it wrote.
const hidden = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

export const visible = (text) => String(text).replace(hidden, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);

const absent = (value) => value === undefined || value === null || value === false;

// fill replaces a node's children. Lists are flattened, and what is absent is left out.
export function fill(node, ...children) {
  const all = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (!absent(child) && child !== '') all.append(child instanceof Node ? child : visible(child));
  }
  node.replaceChildren(all);
  return node;
}

function build(create, selector, children) {
  const [tag, ...classes] = selector.split('.');
  const node = create(tag);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (absent(value)) continue;
    if (name === 'class') classes.push(value);
    else if (name === 'style') Object.entries(value).forEach(([key, set]) => node.style.setProperty(key, set));
    else if (name.startsWith('on')) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value === true ? '' : value);
  }
  if (classes.length) node.setAttribute('class', classes.join(' '));
  return fill(node, children);
}

// h('a.button', {href}, 'text') makes an element. The properties may be left out.
export const h = (selector, ...children) => build((tag) => document.createElement(tag), selector, children);

export const svg = (selector, ...children) => build((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag), selector, children);

// refill is fill for a part that is redrawn under its reader: it keeps the focus on the link that had it.
export function refill(node, ...children) {
  const href = node.contains(document.activeElement) && document.activeElement.getAttribute('href');
  fill(node, children);
  if (href) [...node.querySelectorAll('a')].find((link) => link.getAttribute('href') === href)?.focus({ preventScroll: true });
}

let toastTimer;

export function toast(...message) {
  const node = fill(document.getElementById('toast'), h('div', message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(node), 4000);
}
