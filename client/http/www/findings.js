// The panel that says what held work back. The server finds it and words it: see client/analysis.

import { call, windowOf } from './api.js';
import { Keyed, button, byId, element, setChildren, setText, showText } from './dom.js';
import { formatValue, sentence } from './format.js';
import { canFilter } from './lines.js';
import { chartText } from './notation.js';
import { Question } from './question.js';
import { labelsOf, toMs } from './store.js';
import { formatStep } from './times.js';

const REFRESH_MS = 5000;
const REFRESHES_PER_SPAN = 360;
const REST_MS = 500;
const INCIDENTS_MAX = 50;
const FINDINGS_AT_FIRST = 3;
/** The endings of a column's name that give its unit. */
const UNIT = /(?:bytes_|seconds_)?per_second$|[a-z]+$/;

/** @typedef {import('./page.js').Page} Page */
/** @typedef {Mark & {finding?: Finding}} Entry */

/** @param {{since: number, until: number}} window */
const rangeOf = ({ since, until }) => ({ from: toMs(since), until: toMs(until) });

/** @param {Party} party */
const partyName = ({ workload, name }) => [name, workload].filter(Boolean).join(' in ');

/**
 * @param {Finding} finding
 * @returns {Entry}
 */
function findingEntry(finding) {
  const { cause, since, culprit, summary } = finding;
  const who = culprit && (culprit.workload || culprit.name);
  const range = rangeOf(finding), label = who ? `${cause}: ${who}` : cause;
  return { ...range, key: `${label} ${since}`, kind: 'finding', label, text: summary, finding };
}

/**
 * @param {Row} row
 * @returns {Entry}
 */
function incidentEntry(row) {
  const label = row.kind.replace(/_/g, ' '), where = row.device || partyName(/** @type {Party} */ (row));
  const text = [where && `${where}: `, row.detail, row.count > 1 && ` (${row.count} times)`].filter(Boolean);
  const range = { from: toMs(row.time - 1), until: toMs(row.last_time || row.time) };
  return { ...range, key: `${label} ${where} ${row.time}`, kind: 'incident', label, text: text.join('') };
}

export class Findings {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {Question<Explanation>} */
    this.why = new Question(params => call('why', params), () => page.schedule(), REST_MS);
    /** @type {Question<Rows>} */
    this.incidents = new Question(params => call('incidents', params), () => page.schedule(), REST_MS);
    /** @type {Entry[]} */
    this.entries = [];
    /** @type {Entry | undefined} The one that the pinned cursor is in. */
    this.chosen = undefined;
    /** The label of the one that was last clicked, which decides among several. */
    this.clicked = '';
    this.all = false;
    /** @type {Keyed<HTMLElement>} */
    this.items = new Keyed();
    byId('more').onclick = () => {
      this.all = !this.all;
      page.schedule();
    };
  }

  /**
   * @param {Mark} mark
   * @param {Partial<Page['view']>} [view] What to look at there.
   */
  choose(mark, view) {
    this.clicked = mark.label;
    this.page.navigate({ ...this.page.moves.toward(mark), ...view });
    if (view) this.page.revealCharts();
  }

  /**
   * About the time on screen, or all of a recording while it plays.
   * @param {import('./page.js').Scene} scene
   */
  ask({ feed, range, view }) {
    const whole = feed.playback && !feed.playback.from_daemon && view.end === null;
    const params = windowOf(whole ? feed.bounds : range);
    const period = Math.max(REFRESH_MS, view.span / REFRESHES_PER_SPAN);
    const moving = !whole && view.end === null && [view.span, Math.floor(feed.now / period)];
    const key = [feed.epoch, moving || params];
    this.incidents.ask({ ...params, limit: INCIDENTS_MAX }, key);
    this.why.ask(params, key);
  }

  /** @param {import('./page.js').Scene} scene */
  draw(scene) {
    this.ask(scene);
    const { answer } = this.why, incidents = this.incidents.answer, { pinned, zone } = scene.view;
    this.entries = [...(answer ? answer.findings : []).map(findingEntry),
      ...(incidents ? incidents.incidents : []).map(incidentEntry)];
    const pointed = this.entries.filter(one => pinned !== null && one.from < pinned && pinned <= one.until);
    const chosen = this.chosen = pointed.find(one => one.label === this.clicked) || pointed[0];
    const open = chosen || this.entries[0];
    const shown = this.entries.filter((entry, i) => this.all || i < FINDINGS_AT_FIRST || entry === open);
    const items = this.items.renew(shown, entry => [entry, zone], entry => this.item(entry));
    items.forEach((item, i) => {
      item.classList.toggle('open', shown[i] === open);
      item.classList.toggle('chosen', shown[i] === chosen);
    });
    setChildren(byId('findings'), items);
    const hidden = this.entries.length - shown.length, spare = this.entries.length > FINDINGS_AT_FIRST;
    showText(byId('more'), hidden ? `${hidden} more` : this.all && spare ? 'Fewer' : '');
    setText(byId('findings-time'), answer ? formatStep(rangeOf(answer)) : '');
    showText(byId('verdict'), this.verdict());
    showText(byId('findings-note'), this.notes().join(' '));
  }

  verdict() {
    const { answer, problem } = this.why;
    if (problem || !answer) return problem ? sentence(problem) : 'Looking…';
    if (answer.findings.length) return '';
    return answer.measured ? 'Nothing held work back.' : 'Nothing was measured in this time.';
  }

  notes() {
    const { answer } = this.why, incidents = this.incidents.answer;
    const unlisted = incidents ? incidents.count - incidents.incidents.length : 0;
    const unknown = answer && answer.measured ? answer.not_measured : [];
    return [
      ...answer ? answer.notes : [],
      ...unknown.length ? [`Not measured: ${unknown.join(', ')}.`] : [],
      ...unlisted > 0 ? [`${unlisted} earlier incidents are left out.`] : [],
    ];
  }

  /** @param {Entry} entry */
  item(entry) {
    const head = button('finding-head', '', () => this.choose(entry));
    head.append(element('time', '', formatStep(entry)), element('b', entry.kind, entry.label.split(':')[0]),
      element('bdi', '', entry.text));
    return element('li', '', head, ...entry.finding ? [this.detail(entry, entry.finding)] : []);
  }

  /**
   * @param {Mark} mark
   * @param {Finding} finding
   */
  detail(mark, { remedy, culprit, victims, evidence }) {
    const blame = culprit && culprit.likeliest ? 'Likeliest culprit' : 'Culprit';
    /** @type {[string, HTMLElement[]][]} */
    const facts = [
      [blame, culprit ? [this.party(mark, culprit)] : []],
      ['Victims', victims.map(victim => this.party(mark, victim))],
      ['Evidence', (evidence || []).map(figure => this.evidence(mark, figure))],
    ];
    const advice = remedy ? [element('p', '', element('span', 'muted', 'Try: '), remedy)] : [];
    return element('div', 'finding-detail', ...advice, element('div', 'facts',
      ...facts.filter(([, parts]) => parts.length)
        .map(([title, parts]) => element('div', '', element('span', 'muted', title), ...parts))));
  }

  /**
   * @param {Mark} mark
   * @param {Party} party
   */
  party(mark, party) {
    const { workload, pid, lost_seconds: lost } = party;
    const text = (partyName(party) || 'another user') + (lost ? ` · ${formatValue(lost, 'seconds')}` : '');
    if (!workload) return element('bdi', 'fact', text);
    const view = { name: 'workloads', workload, pid: pid || null };
    return button('fact', text, () => this.choose(mark, view));
  }

  /**
   * The figure of a series opens its chart. That of a table's row has none.
   * @param {Mark} mark
   * @param {{metric: string, value: number}} figure
   */
  evidence(mark, { metric, ...figure }) {
    const about = this.page.feed.machine.metrics[metric], labels = Object.entries(labelsOf(figure));
    const value = formatValue(figure.value, about ? about.unit : String(metric.match(UNIT)));
    const text = `${[metric, ...labels.map(pair => pair.join(' '))].join(', ')}: ${value}`;
    if (!about || !labels.every(([label]) => canFilter(about, label))) return element('bdi', 'fact', text);
    const chart = chartText(metric, Object.fromEntries(labels.map(([label, one]) => [label, [one]])));
    return button('fact', text, () => this.choose(mark, { name: 'custom', custom: [chart] }));
  }
}
