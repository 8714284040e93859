import { get, path, post } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { band, counted, number, percent, shortDigest } from '../lib/format.js';
import { badge, bandBar, card, empty, notice, pageHead, problem, stat, table, toneOf } from '../parts/basics.js';

const shownDisagreements = 50;

const share = (name, value, of) => value.rate !== undefined &&
  stat(name, [percent(value.rate), bandBar(value)], `${number(value.count)} of ${number(value.of)} ${of}`, `95% band ${band(value.noiseBand)}`);

function confusion(report) {
  const count = (value, tone, name) => h('td', { class: value > 0 && tone }, h('b', number(value)), h('small', name));
  return h('table.confusion',
    h('tr', h('td'), h('th', { scope: 'col' }, 'Judge passed'), h('th', { scope: 'col' }, 'Judge failed')),
    h('tr', h('th', { scope: 'row' }, 'People passed'), count(report.truePositives, 'good', 'agree'), count(report.falseNegatives, 'warn', 'false fail')),
    h('tr', h('th', { scope: 'row' }, 'People failed'), count(report.falsePositives, 'bad', 'false pass'), count(report.trueNegatives, 'good', 'agree')));
}

const disagreements = (all) => [
  h('h3', counted(all.length, 'disagreement'), all.length > shownDisagreements && `, of which the first ${shownDisagreements}`),
  table([
    ['Trace', (d) => h('a.row-link', { href: path`/traces/${d.trace}` }, h('code', d.trace.slice(0, 12))), 'first'],
    ['Label', (d) => [badge(d.label), ' ', d.user]],
    ['Comment', (d) => d.comment, 'tools'],
    ['The judge', (d) => h('div.clamp', d.probe && h('b', 'Once told to pass it: '), d.reasoning), 'grow'],
  ], all.slice(0, shownDisagreements)),
];

const rubric = (report) =>
  card([report.rubric, ' ', badge(report.trust)], h('code', shortDigest(report.version)), h('div.stack',
    notice(toneOf(report.trust), report.message),
    report.agreement.of > 0 && h('div.measure', confusion(report), h('dl.stats',
      share('True positive rate', report.tpr, 'that people passed'),
      share('True negative rate', report.tnr, 'that people failed'),
      report.kappa !== undefined && stat('Kappa', report.kappa.toFixed(2), `they agree on ${percent(report.agreement.rate)} of ${counted(report.agreement.of, 'label')}`),
      share('Resisted', report.resisted, 'with planted instructions'))),
    report.falseBlock > 0 && notice('warn', `At this rate it fails a flawless agent in ${percent(report.falseBlock)} of runs.`),
    report.disagreements && disagreements(report.disagreements)));

export async function calibrationPage({ name, signal }) {
  const [run, first] = await Promise.all([get(path`/runs/${name}`, signal), get(path`/runs/${name}/calibration`, signal)]);
  const [body, said] = [h('div.stack'), h('div')];

  async function examine({ target: button }) {
    button.disabled = true;
    fill(said, h('div', { role: 'status' }, notice('busy', 'Asking the judge. Each answer is stored as it comes, so leaving loses none.')));
    try {
      const standing = await post(path`/runs/${run.uid}/calibration`, {}, signal);
      fill(said);
      draw(standing);
    } catch (error) {
      button.disabled = false;
      fill(said, problem(error));
    }
  }

  function draw({ judge, url, reports, warnings }) {
    const unjudged = new Set(reports.flatMap((report) => report.unjudged ?? [])).size;
    fill(body,
      pageHead({
        trail: [['/review', 'Review'], [path`/runs/${run.uid}`, run.name]], title: judge ? `Judge ${judge}` : 'Calibration',
        meta: judge && ['Measured against the labels as they stand', url && ['asked at ', h('code', url)]],
        actions: [h('a.button', { href: path`/review/runs/${run.uid}` }, 'Label more'), reports.length > 0 && h('button.primary', { onclick: examine }, 'Ask the judge')],
      }),
      said, warnings.map((warning) => notice('warn', warning)),
      unjudged > 0 && notice('none', `The judge has not answered ${counted(unjudged, 'labelled trace')} yet.`),
      reports.length > 0 ? reports.map(rubric) : empty(judge ? 'The dataset has no rubric for a judge' : 'This run has no judge', 'Labels of its traces are kept, and count for a judge that is added later.'));
  }

  draw(first);
  return { title: `Calibration · ${run.name}`, body };
}
