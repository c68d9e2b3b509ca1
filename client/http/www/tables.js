// What the tables show: workloads, which open into processes, which open into their waits.

import { formatValue } from './format.js';

/** @typedef {import('./table.js').TableSpec} TableSpec */
/** @typedef {import('./table.js').Column} Column */

/**
 * @param {unknown} value
 * @param {string} unit
 */
const known = (value, unit) => typeof value === 'number' ? formatValue(value, unit) : '';

/**
 * @param {string} title
 * @param {string} field
 * @param {string} unit
 * @param {{sort?: string, optional?: boolean, roughIf?: string, limit?: string}} more Two name fields.
 * @returns {Column}
 */
function figure(title, field, unit, { sort, optional, roughIf = '', limit = '' } = {}) {
  /** @param {Row} row */
  const text = row => {
    const value = known(row[field], unit), most = known(row[limit], unit);
    return value && `${row[roughIf] ? '~' : ''}${value}${most && ` of ${most}`}`;
  };
  return { title, text, sort, needs: optional ? row => row[field] > 0 : undefined };
}

/**
 * @param {string | null} name
 * @param {number | null} pid
 */
const processName = (name, pid) => pid ? `${name} ${pid}` : `${name} (several)`;

/** @param {Row} row Of waits. */
function waitedFor(row) {
  if (row.others) return '';
  if (row.cause === 'quota') return 'its CPU quota';
  if (row.remainder) return 'no one process';
  if (row.pid && row.by_pid === row.pid) return 'its own threads';
  const who = row.by_name ? processName(row.by_name, row.by_pid) : 'another user';
  const elsewhere = row.by_workload && row.by_workload !== row.workload && row.by_workload !== '/';
  return elsewhere ? `${who} in ${row.by_workload}` : who;
}

/** @type {TableSpec} */
const WAITS = {
  method: 'waits',
  source: 'sched',
  title: 'Waits for a CPU',
  limit: 10,
  name: row => [row.name || 'other processes', row.pid ? String(row.pid) : ''],
  columns: [
    { title: 'Behind', text: waitedFor, words: true },
    figure('Lost', 'wait_seconds', 'seconds', { roughIf: 'estimate' }),
    figure('Longest', 'longest_seconds', 'seconds'),
  ],
  none: 'No wait is recorded for this step.',
};

/** @type {TableSpec} */
export const PROCESSES = {
  method: 'tasks',
  source: 'tasks',
  title: 'Processes',
  limit: 18,
  name: row => [row.name || '', row.pid ? String(row.pid) : row.ended ? `${row.ended} ended` : ''],
  columns: [
    figure('CPU', 'cpu_seconds_per_second', 'ratio', { sort: 'cpu' }),
    figure('Wait', 'wait_seconds_per_second', 'ratio', { sort: 'wait', roughIf: 'estimate' }),
    { ...figure('GPU', 'gpu_busy_ratio', 'ratio', { sort: 'gpu' }), needs: row => 'gpu_busy_ratio' in row },
    figure('Memory', 'rss_bytes', 'bytes', { sort: 'rss' }),
  ],
  none: 'No process is recorded for this step.',
  sortedBy: 'sort',
  opening: { key: 'pid', field: 'pid', tables: [WAITS] },
};

/** @type {TableSpec} */
const MEMBERS = {
  ...PROCESSES,
  columns: [
    ...PROCESSES.columns,
    figure('GPU wait', 'gpu_wait_seconds_per_second', 'ratio', { optional: true }),
    figure('Read', 'disk_read_bytes_per_second', 'bytes_per_second', { optional: true }),
    figure('Write', 'disk_write_bytes_per_second', 'bytes_per_second', { optional: true }),
  ],
};

/** @type {TableSpec} */
export const WORKLOADS = {
  method: 'workloads',
  source: 'workloads',
  title: 'Workloads',
  limit: 40,
  name: row => [row.name || '', row.name === '/' ? 'the kernel and the rest' : row.kind || ''],
  columns: [
    figure('CPU', 'cpu_seconds_per_second', 'ratio', { sort: 'cpu', limit: 'cpu_limit_seconds_per_second' }),
    figure('Wait', 'wait_seconds_per_second', 'ratio', { sort: 'wait' }),
    figure('Throttled', 'throttled_seconds_per_second', 'ratio', { sort: 'throttled', optional: true }),
    figure('Memory', 'memory_bytes', 'bytes', { sort: 'memory', limit: 'memory_limit_bytes' }),
    figure('Read', 'disk_read_bytes_per_second', 'bytes_per_second', { sort: 'read' }),
    figure('Write', 'disk_write_bytes_per_second', 'bytes_per_second', { sort: 'write' }),
    figure('GPU', 'gpu_seconds_per_second', 'ratio', { sort: 'gpu', optional: true }),
    figure('DRAM', 'dram_bytes_per_second', 'bytes_per_second',
      { sort: 'dram', optional: true, roughIf: 'socket_estimate' }),
    figure('OOM kills', 'oom_kills', '', { sort: 'oom', optional: true }),
  ],
  none: 'No workload is recorded for this step.',
  sortedBy: 'order',
  opening: { key: 'workload', field: 'name', tables: [MEMBERS, WAITS], always: true },
};

/** @param {TableSpec} spec */
export const sortsOf = spec => ['name', ...spec.columns.flatMap(column => column.sort || [])];
