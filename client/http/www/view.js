// What is on screen, and its form in the address, so that a link restores it.

import { parseChart } from './notation.js';
import { PROCESSES, WORKLOADS, sortsOf } from './tables.js';
import { LOCAL_ZONE, isZone } from './times.js';
import { VIEWS } from './views.js';

export const SPAN_MIN = 2000;
export const SPAN_MAX = 7 * 24 * 3600 * 1000;
const INTERVALS = [100, 200, 500, 1000];
export const CUSTOM_CHARTS_MAX = 40; // a request may name 64 metrics, and the diagram needs some

/**
 * Times are milliseconds.
 * @typedef {object} View
 * @property {string} name One of VIEWS, or "custom".
 * @property {string[]} custom The custom view's charts.
 * @property {number} span
 * @property {number | null} end Where the clock is held; null while following it.
 * @property {number | null} pinned Where the cursor stays when the pointer is elsewhere.
 * @property {number} interval
 * @property {string} sort Of processes.
 * @property {string} order Of workloads.
 * @property {string | null} workload The one that is open.
 * @property {number | null} pid The process that is open.
 * @property {string} zone
 */

/**
 * Whatever is wrong in the address takes its default, and is named in the complaint.
 * @param {string} fragment
 * @param {number} defaultSpan
 * @returns {{view: View, complaint: string}}
 */
export function parseView(fragment, defaultSpan) {
  const params = new URLSearchParams(fragment.replace(/^#/, '')), charts = params.getAll('chart');
  const understood = new Set(['chart']);
  /**
   * @param {string} key
   * @param {(text: string) => boolean} test
   */
  const text = (key, test) => {
    const given = params.get(key);
    if (given && !test(given)) return null;
    understood.add(key);
    return given || null;
  };
  /** @param {string} given */
  const ms = given => Math.round(Number(given) * 1000);
  /** @param {string} key */
  const time = key => ms(text(key, given => ms(given) > 0 && ms(given) < 1e14) || '') || null;
  const names = ['custom', ...Object.keys(VIEWS)];
  const view = {
    name: text('view', name => names.includes(name)) || (charts.length ? 'custom' : 'overview'),
    custom: charts.slice(0, CUSTOM_CHARTS_MAX),
    span: Math.min(Math.max(time('span') || defaultSpan, SPAN_MIN), SPAN_MAX),
    end: time('end'),
    pinned: time('cursor'),
    interval: ms(text('interval', given => INTERVALS.includes(ms(given))) || '1'),
    sort: text('sort', sort => sortsOf(PROCESSES).includes(sort)) || 'cpu',
    order: text('order', sort => sortsOf(WORKLOADS).includes(sort)) || 'cpu',
    workload: text('workload', () => true),
    pid: Number(text('pid', given => /^\d{1,9}$/.test(given))) || null,
    zone: text('tz', isZone) || LOCAL_ZONE,
  };
  const ignored = [...params].filter(([key]) => !understood.has(key)).map(pair => pair.join('='));
  if (charts.length > CUSTOM_CHARTS_MAX) ignored.push(`the charts after the first ${CUSTOM_CHARTS_MAX}`);
  return { view, complaint: ignored.length ? `Ignored in this link: ${ignored.join(', ')}` : '' };
}

/** @param {View} view */
export function formatView(view) {
  const params = new URLSearchParams({ view: view.name, span: String(view.span / 1000) });
  const optional = {
    end: view.end !== null && view.end / 1000,
    cursor: view.pinned !== null && view.pinned / 1000,
    interval: view.interval !== 1000 && view.interval / 1000,
    sort: view.sort !== 'cpu' && view.sort,
    order: view.order !== 'cpu' && view.order,
    workload: view.workload,
    pid: view.pid,
    tz: view.zone,
  };
  for (const [key, value] of Object.entries(optional)) if (value) params.set(key, String(value));
  for (const text of view.custom) params.append('chart', text);
  return `#${params}`;
}

/**
 * The view's charts with only the metrics that the machine has, and those that are missing for lack of any.
 * A custom view shows all of its own.
 * @param {View} view
 * @param {Machine} machine
 * @returns {{charts: ChartSpec[], missing: ChartSpec[]}}
 */
export function viewCharts(view, machine) {
  if (view.name === 'custom') return { charts: view.custom.map(parseChart), missing: [] };
  const all = VIEWS[view.name].charts;
  /** @param {ChartSpec} chart */
  const present = chart => Object.entries(chart.metrics).filter(([metric]) => hasMetric(machine, metric));
  return {
    charts: all.filter(chart => present(chart).length)
      .map(chart => ({ ...chart, metrics: Object.fromEntries(present(chart)) })),
    missing: all.filter(chart => present(chart).length === 0),
  };
}

/**
 * @param {Machine} machine
 * @param {string} metric
 */
export function hasMetric(machine, metric) {
  return metric in machine.metrics && machine.metrics[metric].series > 0;
}
