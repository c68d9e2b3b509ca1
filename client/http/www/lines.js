// From the store's series to the lines of one chart: choosing, combining and naming.

import { FOLD_WORDS, foldAll, foldsOf, groups } from './folds.js';
import { chartText } from './notation.js';

/** @typedef {import('./store.js').Store} Store */

export const byName = new Intl.Collator('en', { numeric: true }).compare;

/**
 * A filter on `socket` also works for series that only have a `cpu`. Other labels that a series lacks pass.
 * @param {Series[]} all
 * @param {Record<string, string[]>} where
 * @param {Topology} topology
 */
export function choose(all, where, topology) {
  const sockets = new Map(where.socket ? topology.cpus.map(cpu => [String(cpu.id), String(cpu.socket)]) : []);
  return all.filter(({ labels }) => Object.entries(where).every(([label, values]) => {
    const value = labels[label] || (label === 'socket' ? sockets.get(labels.cpu) : undefined);
    return value === undefined || values.includes(value) || values.includes(shortAddress(value));
  }));
}

/** @param {string} value */
export const shortAddress = value => value.replace(/^0000:/, '');

/**
 * @param {string} label
 * @param {string} value
 */
function labelText(label, value) {
  if (label === 'socket') return `S${value}`;
  if (['gpu', 'npu', 'device'].includes(label)) return shortAddress(value);
  if (label === 'channel') return `ch ${value}`;
  return /^\d+$/.test(value) ? `${label} ${value}` : value.replace(/_/g, ' ');
}

/**
 * Leaves out the loopback, and interfaces such as bonds and tunnels whose traffic another one counts too.
 * @param {Series[]} all
 * @param {Topology} topology
 */
function countedOnce(all, topology) {
  const uncounted = new Set(['lo', ...Object.values(topology.interfaces || {}).flat()]);
  return all.filter(one => !uncounted.has(one.labels.interface));
}

/**
 * @param {ChartSpec} spec
 * @param {string} metric
 * @param {Store} store
 * @param {Machine} machine
 */
function chosenSeries({ by, where = {} }, metric, store, { metrics, topology }) {
  const chosen = metric in metrics ? choose(store.series(metric), where, topology) : [];
  return by && !by.includes('interface') && !where.interface ? countedOnce(chosen, topology) : chosen;
}

/**
 * @param {ChartSpec} spec
 * @param {Store} store
 * @param {Machine} machine
 * @returns {Line[]}
 */
export function chartLines(spec, store, machine) {
  return Object.entries(spec.metrics).flatMap(([metric, word]) => {
    const all = chosenSeries(spec, metric, store, machine), about = machine.metrics[metric];
    if (all.length === 0) return [];
    const kept = (spec.by || about.labels).filter(label => about.labels.includes(label));
    // A label that is the same on every line tells them apart no better than nothing.
    const telling = kept.filter(label => all.some(one => one.labels[label] !== all[0].labels[label]));
    const named = telling.length || word ? telling : kept.slice(-1);
    const filters = Object.entries(spec.where || {}).filter(([label]) => canFilter(about, label));
    return groups(all, one => telling.map(label => one.labels[label])).map(parts => {
      const [{ labels }] = parts, words = named.map(label => labelText(label, labels[label] || ''));
      const where = Object.fromEntries([...filters, ...telling.map(label => [label, [labels[label]]])]);
      const name = [...words, word].join(' ').trim() || 'all';
      return { name, chart: chartText(metric, where), points: foldAll(parts, foldsOf(parts, about)) };
    }).sort((a, b) => byName(a.name, b.name));
  });
}

/**
 * The lines for how high the chart's own can go. Several that are the same become one.
 * @param {ChartSpec} spec
 * @param {Store} store
 * @param {Machine} machine
 */
export function limitLines(spec, store, machine) {
  const lines = spec.limit ? chartLines({ ...spec, metrics: { [spec.limit]: 'limit' } }, store, machine) : [];
  const alike = groups(lines, line => [...new Set(line.points.map(point => point.value || 0))].sort());
  return alike.length === 1 ? [{ ...lines[0], name: 'limit' }] : lines;
}

/**
 * All of a chart's lines as one, if a sum or a mean of them makes sense.
 * @param {ChartSpec} spec
 * @param {Store} store
 * @param {Machine} machine
 */
export function wholeLine(spec, store, machine) {
  const [metric, other] = Object.keys(spec.metrics);
  const all = other ? [] : chosenSeries({ ...spec, by: [] }, metric, store, machine);
  const folds = all.length ? foldsOf(all, machine.metrics[metric]) : [];
  const last = folds.filter(({ labels }) => !spec.by || spec.by.some(label => labels.includes(label))).pop();
  if (!last || folds.some(({ fold }) => fold === 'max')) return null;
  return { fold: last.fold, points: foldAll(all, folds) };
}

/**
 * Says how series were combined, as in "sum over mode, mean over cpu".
 * @param {ChartSpec} spec
 * @param {Store} store
 * @param {Machine} machine
 */
export function foldNote(spec, store, machine) {
  const { by } = spec, [metric] = Object.keys(spec.metrics), all = chosenSeries(spec, metric, store, machine);
  if (!by || all.length === 0) return '';
  const [parts] = groups(all, one => by.map(label => one.labels[label]));
  return foldsOf(parts, machine.metrics[metric]).reverse()
    .map(({ fold, labels }) => `${FOLD_WORDS[fold]} over ${labels.join(' and ')}`).join(', ');
}

/**
 * @param {About} about
 * @param {string} label
 */
export const canFilter = ({ labels }, label) =>
  labels.includes(label) || label === 'socket' && labels.includes('cpu');
