// How several series become one line. That depends on the label which is given up.

import { gapPoint } from './store.js';

/** @typedef {'sum' | 'mean' | 'max'} Fold */

/** A part that did not exist at the time, or had nothing to measure, does not spoil a sum. */
const NO_PART = ['absent', 'pending', 'idle'];
/** @type {[string, RegExp][]} Labels that divide a whole into shares, with the metrics in which they do. */
const SHARES = [['mode', /^cpu_mode_/], ['category', /^cpu_topdown_/], ['state', /_cstate_/]];
/** Like parts over which work is spread. Of all others, such as engines and links, one can be full alone. */
const POOLED = ['cpu', 'socket', 'node', 'type', 'gpu', 'npu'];
const AMOUNTS = /^(bytes|watts|errors|rows|pages|.*per_second)$/;

export const FOLD_WORDS = { sum: 'sum', mean: 'mean', max: 'highest' };

/**
 * @param {string} metric
 * @param {About} about
 * @param {string} label
 * @returns {Fold}
 */
export function foldOver(metric, about, label) {
  if (SHARES.some(([share, metrics]) => share === label && metrics.test(metric))) return 'sum';
  // One power domain can contain another.
  if (label === 'domain') return 'max';
  if (about.kind === 'rate' || AMOUNTS.test(about.unit) && !metric.includes('_transfers_')) return 'sum';
  return POOLED.includes(label) ? 'mean' : 'max';
}

/**
 * The extremes of a sum cannot be known from those of its parts, so it has no band.
 * @param {Point[][]} parts
 * @param {Fold} fold
 * @returns {Point[]}
 */
export function combine(parts, fold) {
  if (parts.length === 1) return parts[0];
  /** @type {Map<number, {first: Point, sum: number, count: number, reason: string, rough: boolean}>} */
  const steps = new Map();
  for (const points of parts) {
    for (const point of points) {
      let step = steps.get(point.from);
      if (!step) steps.set(point.from, step = { first: point, sum: 0, count: 0, reason: '', rough: false });
      if (!point.reason) {
        const higher = step.count ? Math.max(step.sum, point.value) : point.value;
        step.sum = fold === 'max' ? higher : step.sum + point.value;
        step.count++;
        step.rough = step.rough || point.rough;
      } else if (!NO_PART.includes(point.reason)) {
        step.reason = point.reason;
      }
    }
  }
  return [...steps.values()].sort((a, b) => a.first.from - b.first.from).map(step => {
    const { from, until } = step.first, value = fold === 'mean' ? step.sum / step.count : step.sum;
    if (step.reason && fold === 'sum' || step.count === 0) {
      return gapPoint(from, until, step.reason || step.first.reason);
    }
    return { from, until, value, min: value, max: value, reason: '', rough: step.rough || !!step.reason };
  });
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => unknown} keyOf
 */
export function groups(items, keyOf) {
  /** @type {Map<string, Item[]>} */
  const found = new Map();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item)), group = found.get(key) || [];
    found.set(key, group);
    group.push(item);
  }
  return [...found.values()];
}

/**
 * The folds that make one line of these series, the outermost first.
 * @param {Series[]} parts Of one metric.
 * @param {About} about
 */
export function foldsOf(parts, about) {
  const [{ metric, labels: first }] = parts;
  const differing = about.labels.filter(label => parts.some(part => part.labels[label] !== first[label]));
  return /** @type {Fold[]} */ (['max', 'mean', 'sum'])
    .map(fold => ({ fold, labels: differing.filter(label => foldOver(metric, about, label) === fold) }))
    .filter(({ labels }) => labels.length);
}

/**
 * @param {Series[]} parts
 * @param {ReturnType<typeof foldsOf>} folds
 * @returns {Point[]}
 */
export function foldAll(parts, [outer, ...inner]) {
  if (!outer) return parts[0].points;
  const apart = groups(parts, part => outer.labels.map(label => part.labels[label]));
  return combine(apart.map(group => foldAll(group, inner)), outer.fold);
}
