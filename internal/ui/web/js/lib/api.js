import { toast } from './dom.js';

// The token comes once, in the link's fragment. Storage is by port, so other tabs get it and other servers do not.
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token) {
    localStorage.setItem('token', token);
    history.replaceState(null, '', location.pathname + location.search);
  }
  return Boolean(token);
}

// path`/runs/${name}` escapes what is put into it.
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

// withQuery leaves out what is empty.
export function withQuery(address, values) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => (value ?? '') !== ''));
  return query.size ? `${address}?${query}` : address;
}

export const trialAddress = (run, scenario, trial) => withQuery(path`/runs/${run}/trial`, { scenario, trial });

async function call(address, options) {
  let response;
  try {
    response = await fetch(`/api${address}`, { ...options, headers: { Authorization: `Bearer ${localStorage.getItem('token')}` } });
  } catch (error) {
    throw options.signal?.aborted ? error : new Error('evalatch ui does not answer. Start it again, and open the link that it prints.');
  }
  const isJSON = response.headers.get('Content-Type') === 'application/json';
  const body = isJSON ? await response.json() : { error: await response.text() };
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

export const get = (address, signal) => call(address, { signal });

export const post = (address, body, signal) => call(address, { method: 'POST', body: JSON.stringify(body), signal });

// poll calls refresh until it returns false or the page is left. It rests longer after a slow call, and while the tab is hidden.
export function poll(signal, interval, refresh) {
  const tick = async () => {
    if (signal.aborted) return;
    const start = performance.now();
    try {
      if (!document.hidden && (await refresh()) === false) return;
    } catch (error) {
      if (!signal.aborted) toast('This page is out of date: ', error.message);
    }
    setTimeout(tick, Math.max(interval, 4 * (performance.now() - start)));
  };
  setTimeout(tick, interval);
}

// watch draws again whenever what is at an address has changed.
export function watch(signal, address, first, draw) {
  let last = JSON.stringify(first);
  poll(signal, 3000, async () => {
    const value = await get(address, signal);
    const now = JSON.stringify(value);
    if (now !== last) draw(value);
    last = now;
  });
}
