// An agent's JSON arrives as text and is never parsed as a whole, so that every digit and the order of its keys are kept.
import { fill, h } from '../lib/dom.js';
import { number } from '../lib/format.js';

const token = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;
const firstCharacters = 3000;
const colouredCharacters = 200_000;
const inlineCharacters = 72;
const maxIndent = 24;

const isString = (raw) => raw.trimStart().startsWith('"');

// textOf is a JSON string's text, and any other value as it is written.
export const textOf = (raw) => (isString(raw) ? JSON.parse(raw) : raw);

// oneLine is the start of a value, as it would be written by hand.
export function oneLine(raw = '') {
  const tokens = raw.slice(0, 600).match(token) ?? [];
  if (tokens[0] !== '{') return raw === 'null' ? '' : raw.slice(0, 300);
  const spaced = tokens.map((text, i) => (tokens[i + 1] === ':' ? text.slice(1, -1) : ',:'.includes(text) ? `${text} ` : text));
  return (raw.length > 600 ? [...spaced.slice(1), '…'] : spaced.slice(1, -1)).join('');
}

function members(raw = '') {
  const tokens = raw.match(token) ?? [];
  if (tokens[0] !== '{') return [];
  const all = [''];
  let depth = 0;
  for (const text of tokens.slice(1, -1)) {
    depth += '{['.includes(text) - '}]'.includes(text);
    if (text === ',' && depth === 0) all.push('');
    else all[all.length - 1] += text;
  }
  return all;
}

// unlike is oneLine for the members of an object that another does not share, so that a long one does not hide them.
export function unlike(raw, other) {
  const [own, shared] = [members(raw), new Set(members(other))];
  const rest = own.filter((member) => !shared.has(member));
  return rest.length === 0 || rest.length === own.length ? oneLine(raw) : `… ${oneLine(`{${rest.join(',')}}`)}`;
}

function holdsJSON(text) {
  try {
    return JSON.parse(text) instanceof Object;
  } catch {
    return false;
  }
}

// shortEnd is where the object or list that opens at start closes, if it fits on a line.
function shortEnd(tokens, start) {
  for (let i = start, depth = 0, length = 0; i < tokens.length && length < inlineCharacters; length += tokens[i++].length + 1) {
    depth += '{['.includes(tokens[i]) - '}]'.includes(tokens[i]);
    if (depth === 0) return i;
  }
  return -1;
}

function pretty(raw, limit) {
  const tokens = raw.match(token) ?? [];
  const parts = [];
  let depth = 0;
  let inlineUntil = -1;
  const newLine = () => `\n${'  '.repeat(Math.min(depth, maxIndent))}`;
  for (let i = 0, room = limit; i < tokens.length && room > 0; room -= tokens[i++].length) {
    const text = tokens[i];
    if ('{['.includes(text) && i > inlineUntil) inlineUntil = shortEnd(tokens, i);
    const inline = i <= inlineUntil;
    if ('{['.includes(text)) parts.push(text, inline ? '' : (depth++, newLine()));
    else if ('}]'.includes(text)) parts.push(inline ? '' : (depth--, newLine()), text);
    else if (',:'.includes(text)) parts.push(text, inline || text === ':' ? ' ' : newLine());
    else parts.push(h('span', { class: tokens[i + 1] === ':' ? 'json-key' : isString(text) ? 'json-string' : 'json-literal' }, text.slice(0, room)));
  }
  return parts;
}

// clipped shows the start of a long text until its reader asks for the rest.
function clipped(node, text, draw) {
  if (text.length <= 1.2 * firstCharacters) return fill(node, draw(Infinity));
  const showAll = () => fill(node, text.length > colouredCharacters ? text : draw(Infinity));
  return fill(node, draw(firstCharacters), '… ', h('button.small', { type: 'button', onclick: showAll }, `Show all ${number(text.length)} characters`));
}

export const prose = (text) => clipped(h('div.prose', { dir: 'auto' }), text, (limit) => text.slice(0, limit));

export function json(raw) {
  const node = h('pre.json', { tabindex: 0 });
  if (!isString(raw)) return clipped(node, raw, (limit) => pretty(raw, limit));
  const text = textOf(raw);
  // A check does not look inside such a string, so it must not pass for an object.
  if (holdsJSON(text)) return [h('small.muted', 'a string that holds JSON'), clipped(node, text, (limit) => pretty(text, limit))];
  return clipped(node, text, (limit) => text.slice(0, limit) || '""');
}

// said is an output: a text as prose, and anything else as JSON.
export const said = (raw) => (isString(raw) ? prose(textOf(raw)) : json(raw));
