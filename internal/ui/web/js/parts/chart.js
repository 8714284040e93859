import { fill, h, svg } from '../lib/dom.js';
import { percent } from '../lib/format.js';

const margin = { top: 14, right: 16, bottom: 26, left: 42 };

// chart draws rates over labelled places, at the width that it is given.
// A series is {name, kind, points}, and a point {y, low, high, title, tone, href}.
export function chart({ description, labels, series, threshold, height = 210 }) {
  const plot = h('div.plot', { style: { height: `${height}px` } });
  const observer = new ResizeObserver(([{ contentRect: { width } }]) => {
    if (!plot.isConnected) observer.disconnect();
    else if (width > 0) fill(plot, draw(width, height, description, labels, series, threshold));
  });
  observer.observe(plot);
  return h('figure.chart', plot, h('figcaption',
    series.map(({ name, kind }) => h('span', h('i.key', { class: kind }), name)),
    series.some(({ points }) => points[0].low !== undefined) && h('span', h('i.key.area'), '95% band'),
    threshold > 0 && h('span', h('i.key.threshold'), `minPassRate ${percent(threshold)}`)));
}

function draw(width, height, description, labels, series, threshold) {
  const step = (width - margin.left - margin.right) / labels.length;
  const x = (i) => margin.left + step * (i + 0.5);
  const y = (rate) => margin.top + (1 - rate) * (height - margin.top - margin.bottom);
  const rule = (kind, rate) => svg('line', { class: kind, x1: margin.left, x2: width - margin.right, y1: y(rate), y2: y(rate) });
  const along = (points, key) => points.map((point, i) => `${x(i)},${y(point[key])}`);
  const every = Math.ceil((Math.max(...labels.map((label) => label.length)) * 7 + 16) / step);

  return svg('svg', { width, height, role: 'group', 'aria-label': description },
    [0, 0.25, 0.5, 0.75, 1].map((rate) => [rule('rule', rate), svg('text', { x: margin.left - 8, y: y(rate) + 4, 'text-anchor': 'end' }, percent(rate))]),
    labels.map((label, i) => i % every === 0 && svg('text', { x: x(i), y: height - 6, 'text-anchor': 'middle' }, label)),
    threshold > 0 && rule('threshold', threshold),
    series.map(({ kind, points }) => svg('g', { class: kind },
      points[0].low !== undefined && [
        svg('polygon.area', { points: [...along(points, 'high'), ...along(points, 'low').reverse()].join(' ') }),
        points.map(({ low, high }, i) => svg('line.whisker', { x1: x(i), x2: x(i), y1: y(low), y2: y(high) })),
      ],
      svg('polyline', { points: along(points, 'y').join(' ') }),
      points.map((point, i) => mark(point, x(i), y(point.y), Math.min(4.5, Math.max(step / 3, 1.5)))))));
}

// A point that is not good is a diamond, so that its colour is not all that tells.
function mark({ title, tone, href }, cx, cy, r) {
  const d = 1.5 * r;
  const shape = tone && tone !== 'good'
    ? svg('path.mark', { class: tone, d: `M${cx} ${cy - d}l${d} ${d}l${-d} ${d}l${-d} ${-d}z` })
    : svg('circle.mark', { class: tone, cx, cy, r });
  return svg(href ? 'a' : 'g', { href, role: href ? 'link' : 'img', 'aria-label': title }, svg('title', title), shape);
}
