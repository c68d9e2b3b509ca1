// Says why something is not shown, and what would bring it.

import { element, setChildren, showText } from './dom.js';
import { groups } from './folds.js';
import { formatDuration, sentence } from './format.js';
import { byName, canFilter, choose } from './lines.js';
import { formatStep } from './times.js';

const VALUES_MAX = 12;

/** @typedef {import('./feed.js').Feed} Feed */

/** @param {string[]} words */
function some(words) {
  const all = [...new Set(words)].sort(byName), rest = all.length - VALUES_MAX;
  return all.slice(0, VALUES_MAX).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/**
 * @param {string} reason
 * @param {string} remedy
 */
export const withRemedy = (reason, remedy) => remedy ? `${reason} ${sentence(`Remedy: ${remedy}`)}` : reason;

/**
 * Both are empty if nothing is known to be wrong with the source.
 * @param {string} name
 * @param {Feed} feed
 */
export function sourceLack(name, { status, playback }) {
  const source = status.answer && status.answer.sources[name];
  if (!source || source.state === 'running' && !source.remedy) return { reason: '', remedy: '' };
  const reason = sentence(
    [`The source ${name} is ${source.state}`, source.detail].filter(Boolean).join(': '));
  return { reason, remedy: source.remedy || (playback ? '' : 'see what hwmonctl doctor advises') };
}

/**
 * Why a metric has no series.
 * @param {string} metric
 * @param {Feed} feed
 */
function absence(metric, feed) {
  const { machine, playback } = feed, about = machine.metrics[metric];
  const { reason, remedy } = sourceLack(about ? about.source : '', feed);
  const usual = playback && !playback.from_daemon ? 'Not in this recording.' : 'Not reported here.';
  return { reason: reason || usual, remedy };
}

/**
 * What is wrong with a custom chart as it was written; empty if nothing is.
 * @param {ChartSpec} spec
 * @param {Machine} machine
 */
export function mistakeIn({ mistake, metrics, where = {}, by = [] }, machine) {
  const [metric] = Object.keys(metrics), about = machine.metrics[metric];
  if (mistake || !about) return mistake || `There is no metric “${metric}”. “Choose metrics” lists them.`;
  const wrong = Object.keys(where).find(label => !canFilter(about, label)) ||
    by.find(label => !about.labels.includes(label));
  return wrong ? `${metric} has no label “${wrong}”. It has ${about.labels.join(', ') || 'none'}.` : '';
}

/**
 * Why a chart has no line, or fewer than were asked for; empty if that is not so or not known.
 * @param {ChartSpec} spec
 * @param {Feed} feed
 */
export function shortfallOf({ metrics, where = {} }, feed) {
  const [metric] = Object.keys(metrics), all = feed.charts.store.series(metric), { machine } = feed;
  if (all.length === 0) {
    const { reason, remedy } = absence(metric, feed);
    return machine.metrics[metric].series ? '' : withRemedy(reason, remedy);
  }
  for (const [label, values] of Object.entries(where)) {
    const wrong = values.find(value => choose(all, { [label]: [value] }, machine.topology).length === 0);
    const known = label in all[0].labels ? all.map(one => one.labels[label])
      : machine.topology.sockets.map(socket => String(socket.id));
    if (wrong) return `No series has ${label} “${wrong}”. There are ${some(known)}.`;
  }
  return choose(all, where, machine.topology).length ? '' : 'No series has all of these labels.';
}

/**
 * Lists a view's charts that the machine has no data for.
 * @param {HTMLElement} target
 * @param {ChartSpec[]} charts
 * @param {Feed} feed
 */
export function showMissing(target, charts, feed) {
  const lacks = charts.map(({ title, metrics }) => ({ title, ...absence(Object.keys(metrics)[0], feed) }));
  const key = JSON.stringify(lacks);
  if (target.dataset.key === key) return;
  target.dataset.key = key;
  target.hidden = lacks.length === 0;
  setChildren(target, groups(lacks, lack => lack.reason).map(alike => {
    const [{ reason, remedy }] = alike, titles = alike.map(lack => lack.title).join(', ');
    const advice = remedy ? [' Remedy: ', element('code', '', remedy)] : [];
    return element('p', '', element('b', '', `${titles}: `), reason, ...advice);
  }));
}

/**
 * Says what the charts on screen leave out, blur or only guess.
 * @param {HTMLElement} target
 * @param {ChartSpec[]} charts
 * @param {Feed} feed
 * @param {TimeRange} range
 */
export function showCaveats(target, charts, feed, range) {
  const { store } = feed.charts, { sources = {}, daemon = {} } = feed.status.answer || {};
  const present = [...Object.values(sources), daemon].flatMap(one => one.left_out || []);
  const caps = groups([...store.leftOut, ...present], cap => cap.what).map(([cap]) => sentence(cap.message));
  const blurred = store.coarser.filter(part => part.until > range.from && part.from < range.until)
    .map(part => `Of ${formatStep(part)}, only steps of ${formatDuration(part.step)} are kept.`);
  const guesses = Object.values(feed.machine.resources).filter(({ metric }) =>
    charts.some(chart => metric in chart.metrics) &&
    store.series(metric).some(({ points }) => points.length && points.every(one => one.rough || one.reason)));
  showText(target, [...caps, ...blurred, ...guesses.flatMap(one => one.if_guessed || [])].join(' '));
}
