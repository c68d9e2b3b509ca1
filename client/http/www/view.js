// What is on screen, and its form in the address, so that a link restores it.

import { VIEWS, parseChart } from './views.js';

export const SPAN_MIN = 2000;
export const SPAN_MAX = 7 * 24 * 3600 * 1000;
const INTERVALS = [100, 200, 500, 1000];
const CUSTOM_CHARTS_MAX = 40; // a request may name 64 metrics, and the diagram needs some

/**
 * Times are milliseconds.
 * @typedef {object} View
 * @property {string} name One of VIEWS, or "custom".
 * @property {string[]} custom The custom view's charts.
 * @property {number} span
 * @property {number | null} end Null while following the clock.
 * @property {number | null} pinned Where the cursor stays when the pointer is elsewhere.
 * @property {number} interval
 */

/**
 * Whatever is wrong in the address takes its default.
 * @param {string} fragment
 * @param {number} defaultSpan
 * @returns {View}
 */
export function parseView(fragment, defaultSpan) {
  const params = new URLSearchParams(fragment.replace(/^#/, ''));
  /** @param {string} key */
  const time = key => {
    const value = Math.round(Number(params.get(key)) * 1000);
    return value > 0 && value < 1e14 ? value : null;
  };
  const custom = params.getAll('chart').slice(0, CUSTOM_CHARTS_MAX);
  const name = params.get('view') || (custom.length ? 'custom' : '');
  return {
    name: name === 'custom' || Object.keys(VIEWS).includes(name) ? name : 'overview',
    custom,
    span: Math.min(Math.max(time('span') || defaultSpan, SPAN_MIN), SPAN_MAX),
    end: time('end'),
    pinned: time('cursor'),
    interval: INTERVALS.find(interval => interval === time('interval')) || 1000,
  };
}

/** @param {View} view */
export function formatView(view) {
  const params = new URLSearchParams({ view: view.name, span: String(view.span / 1000) });
  if (view.end !== null) params.set('end', String(view.end / 1000));
  if (view.pinned !== null) params.set('cursor', String(view.pinned / 1000));
  if (view.interval !== 1000) params.set('interval', String(view.interval / 1000));
  for (const text of view.custom) params.append('chart', text);
  return `#${params}`;
}

/**
 * The view's charts, with only the metrics that the machine has. A custom view keeps those that it lacks.
 * @param {View} view
 * @param {Machine} machine
 * @returns {ChartSpec[]}
 */
export function viewCharts(view, machine) {
  if (view.name === 'custom') return view.custom.slice(0, CUSTOM_CHARTS_MAX).map(parseChart);
  return VIEWS[view.name].charts.flatMap(chart => {
    const present = Object.entries(chart.metrics).filter(([metric]) => hasMetric(machine, metric));
    return present.length ? [{ ...chart, metrics: Object.fromEntries(present) }] : [];
  });
}

/**
 * @param {Machine} machine
 * @param {string} metric
 */
export function hasMetric(machine, metric) {
  return metric in machine.metrics && machine.metrics[metric].series > 0;
}
