import { h } from './dom.js';

const numbers = new Intl.NumberFormat('en');
const relative = new Intl.RelativeTimeFormat('en', { numeric: 'auto' });

export const number = (value) => numbers.format(value);

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

// percent never rounds a rate that is short of all to 100%.
export const percent = (rate) => `${Number((rate < 1 ? Math.min(rate * 100, 99.9) : 100).toFixed(1))}%`;

export const points = (delta) => `${delta > 0 ? '+' : delta < 0 ? '−' : ''}${Math.abs(delta * 100).toFixed(1)}`;

export const band = ({ low, high }) => `${percent(low)} to ${percent(high)}`;

export const usd = (amount) => `$${amount >= 1 ? amount.toFixed(2) : Number(amount.toPrecision(2))}`;

export function duration(seconds) {
  if (seconds < 1) return `${Number((seconds * 1000).toPrecision(seconds < 0.01 ? 2 : 3))} ms`;
  if (seconds < 90) return `${Number(seconds.toPrecision(2))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const shortDigest = (digest = '') => digest.replace('sha256:', '').slice(0, 12);

export const dataset = ({ name, version }) => `${name} ${version ?? '(draft)'}`;

export const subject = (versions) => Object.entries(versions ?? {}).map(([part, version]) => `${part} ${version}`).join(', ');

// words turns instruction_missing and NeedsApproval into words.
export const words = (name) => name.replace(/[_-]/g, ' ').replace(/([a-z])([A-Z])/g, (_, last, next) => `${last} ${next.toLowerCase()}`);

export function when(moment) {
  const time = new Date(moment);
  const ago = (Date.now() - time) / 1000;
  const [unit, size] = [['day', 86400], ['hour', 3600], ['minute', 60]].find(([, length]) => ago >= length) ?? [];
  let text = unit ? relative.format(-Math.floor(ago / size), unit) : 'just now';
  if (ago > 14 * 86400 || ago < -60) text = time.toLocaleDateString('en', { dateStyle: 'medium' });
  return h('time', { datetime: moment, title: time.toLocaleString() }, text);
}
