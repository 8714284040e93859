import { get, takeToken } from './lib/api.js';
import { fill, h, visible } from './lib/dom.js';
import { bindKeys, showKeys } from './lib/keys.js';
import { calibrationPage } from './pages/calibration.js';
import { gatePage, gatesPage } from './pages/gates.js';
import { labelPage } from './pages/label.js';
import { reviewPage } from './pages/review.js';
import { runPage } from './pages/run.js';
import { runsPage } from './pages/runs.js';
import { searchPage } from './pages/search.js';
import { tracePage, trialPage } from './pages/trace.js';
import { empty, icon } from './parts/basics.js';

// A page takes {name, query, session, signal, go} and resolves to {title, body, shown}. The signal ends when it is left.
const routes = [
  [/^\/gates$/, gatesPage],
  [/^\/gates\/([^/]+)$/, gatePage],
  [/^\/runs$/, runsPage],
  [/^\/runs\/([^/]+)$/, runPage],
  [/^\/runs\/([^/]+)\/trial$/, trialPage],
  [/^\/traces$/, searchPage],
  [/^\/traces\/([^/]+)$/, tracePage],
  [/^\/review$/, reviewPage],
  [/^\/review\/(?:queues|runs)\/([^/]+)$/, labelPage],
  [/^\/review\/judges\/([^/]+)$/, calibrationPage],
];
const sections = [['/gates', 'Gates'], ['/runs', 'Runs'], ['/traces', 'Traces'], ['/review', 'Review']];

const main = document.getElementById('main');
let session;
let leave = new AbortController();

function go(address, { replace = false } = {}) {
  history.replaceState({ scrollY }, '');
  history[replace ? 'replaceState' : 'pushState'](replace ? history.state : null, '', address);
  show();
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.setItem('theme', (root.dataset.theme = dark ? 'light' : 'dark'));
}

function drawTop() {
  fill(document.getElementById('top'),
    h('button.skip', { onclick: () => main.focus() }, 'Skip to the content'),
    h('a.brand', { href: '/', 'aria-label': 'evalatch' }, h('img', { src: '/static/icon.svg', alt: '' }), h('span', 'evalatch')),
    h('nav', { 'aria-label': 'Sections' }, sections.map(([href, name]) => h('a', { href, 'aria-current': location.pathname.startsWith(href) && 'page' }, name))),
    session && h('span.place', { title: `${session.place}, as ${session.user}; evalatch ${session.version}` }, session.cluster ? 'namespace ' : 'store ', h('code', session.place.split(/[\\/]/).at(-1))),
    h('button.quiet.wide-only', { onclick: showKeys, 'aria-label': 'Keyboard shortcuts', title: 'Keyboard shortcuts (?)' }, icon('keyboard')),
    h('button.quiet', { onclick: switchTheme, 'aria-label': 'Switch between light and dark', title: 'Light or dark' }, icon('theme')));
}

async function load(signal) {
  session ??= await get('/session', signal);
  if (location.pathname === '/') history.replaceState(null, '', session.cluster ? '/gates' : '/runs');
  for (const [pattern, page] of routes) {
    const found = pattern.exec(location.pathname);
    if (found) return page({ name: decodeURIComponent(found[1] ?? ''), query: new URLSearchParams(location.search), session, signal, go });
  }
  throw Object.assign(new Error('There is no such page.'), { status: 404 });
}

async function show() {
  leave.abort();
  const { signal } = (leave = new AbortController());
  document.querySelector('dialog')?.close();
  main.setAttribute('aria-busy', 'true');
  const page = await load(signal).catch((error) => {
    const title = { 401: 'This browser has no key yet', 403: 'Not allowed', 404: 'Not found' }[error.status] ?? 'This page cannot be shown';
    return { title, body: h('div.failure', { role: 'alert' }, empty(title, error.message)) };
  });
  if (signal.aborted) return;
  drawTop();
  document.title = `${visible(page.title)} · evalatch`;
  fill(main, page.body).focus({ preventScroll: true });
  page.shown?.();
  scrollTo(0, history.state?.scrollY ?? 0);
  main.setAttribute('aria-busy', 'false');
}

document.addEventListener('click', (event) => {
  const link = event.target.closest('a[href^="/"]');
  if (!link || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.getAttribute('href'));
});
addEventListener('popstate', () => {
  takeToken();
  show();
});
bindKeys(null, [
  ['/', 'Go to the search field', () => main.querySelector('input[type=search]')?.focus()],
  ['?', 'Show these keys', showKeys],
]);

history.scrollRestoration = 'manual';
if (localStorage.getItem('theme')) document.documentElement.dataset.theme = localStorage.getItem('theme');
takeToken();
show();
