// From the store's series to the lines of one chart: choosing, adding up and naming.

import { gapPoint } from './store.js';

/** A part that did not exist at the time, or had nothing to measure, does not spoil a sum. */
const NO_PART = ['absent', 'pending', 'idle'];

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
    return value === undefined || values.includes(value);
  }));
}

/**
 * The extremes of a sum cannot be known from those of its parts, so it has no band.
 * @param {Series[]} parts
 * @param {'sum' | 'mean' | 'max'} fold
 * @returns {Point[]}
 */
export function combine(parts, fold) {
  if (parts.length === 1) return parts[0].points;
  /** @type {Map<number, {first: Point, sum: number, count: number, reason: string, rough: boolean}>} */
  const steps = new Map();
  for (const { points } of parts) {
    for (const point of points) {
      let step = steps.get(point.from);
      if (!step) steps.set(point.from, step = { first: point, sum: 0, count: 0, reason: '', rough: false });
      if (!point.reason) {
        step.sum = fold === 'max' ? Math.max(step.sum, point.value) : step.sum + point.value;
        step.count++;
        step.rough = step.rough || point.rough;
      } else if (!NO_PART.includes(point.reason)) {
        step.reason = point.reason;
      }
    }
  }
  return [...steps.values()].sort((a, b) => a.first.from - b.first.from).map(step => {
    const { from, until } = step.first, value = fold === 'mean' ? step.sum / step.count : step.sum;
    if (step.reason || step.count === 0) return gapPoint(from, until, step.reason || step.first.reason);
    return { from, until, value, min: value, max: value, reason: '', rough: step.rough };
  });
}

/**
 * @param {string} label
 * @param {string} value
 */
function labelText(label, value) {
  if (label === 'socket') return `S${value}`;
  if (label === 'gpu' || label === 'device') return value.replace(/^0000:/, '');
  if (label === 'channel') return `ch ${value}`;
  return /^\d+$/.test(value) ? `${label} ${value}` : value.replace(/_/g, ' ');
}

/** @param {ChartSpec} spec */
const addsUpInterfaces = ({ by, where }) => by && !by.includes('interface') && !(where && where.interface);

/**
 * Leaves out the loopback, and interfaces such as bonds and tunnels whose traffic another one counts too.
 * @param {Series[]} all
 * @param {Topology} topology
 */
function countedOnce(all, topology) {
  const uncounted = new Set(['lo', ...Object.values(topology.interfaces || {}).flat()]);
  return all.filter(one => !uncounted.has(one.labels.interface));
}

const byName = new Intl.Collator('en', { numeric: true }).compare;

/**
 * @param {ChartSpec} spec
 * @param {import('./store.js').Store} store
 * @param {Machine} machine
 * @returns {Line[]}
 */
export function chartLines(spec, store, machine) {
  return Object.entries(spec.metrics).flatMap(([metric, word]) => {
    const about = machine.metrics[metric];
    const chosen = about ? choose(store.series(metric), spec.where || {}, machine.topology) : [];
    const all = addsUpInterfaces(spec) ? countedOnce(chosen, machine.topology) : chosen;
    if (all.length === 0) return [];
    const kept = spec.by || about.labels;
    // A label that is the same on every line tells them apart no better than nothing.
    const telling = kept.filter(label => all.some(one => one.labels[label] !== all[0].labels[label]));
    /** @type {Map<string, Series[]>} */
    const groups = new Map();
    for (const one of all) {
      const key = JSON.stringify(telling.map(label => one.labels[label]));
      const group = groups.get(key) || [];
      groups.set(key, group);
      group.push(one);
    }
    return [...groups.values()].map(parts => {
      const named = telling.length || word ? telling : kept.slice(-1);
      const words = named.map(label => labelText(label, parts[0].labels[label] || ''));
      const fold = about.kind === 'rate' || ['bytes', 'watts'].includes(about.unit) ? 'sum' : 'mean';
      return { name: [...words, word].join(' ').trim() || 'all', points: combine(parts, fold) };
    }).sort((a, b) => byName(a.name, b.name));
  });
}
