// The process table, for the moment under the cursor.

import { call, oneAtATime } from './api.js';
import { byId, element, setText, showText } from './dom.js';
import { formatClock, formatValue } from './format.js';

const ROWS = 18;

const COLUMNS = [
  { title: 'Name', sort: 'name', field: 'name', unit: '' },
  { title: 'CPU', sort: 'cpu', field: 'cpu_seconds_per_second', unit: 'ratio' },
  { title: 'Wait', sort: 'wait', field: 'wait_seconds_per_second', unit: 'ratio' },
  { title: 'GPU', sort: 'gpu', field: 'gpu_busy_ratio', unit: 'ratio' },
  { title: 'Memory', sort: 'rss', field: 'rss_bytes', unit: 'bytes' },
];

/** @param {Task} task */
function row(task) {
  const name = element('td', '', element('bdi', '', task.name === undefined ? 'all others' : task.name));
  name.append(element('small', '', task.pid === undefined ? '' : ` ${task.pid}`));
  name.title = name.textContent || '';
  const figures = COLUMNS.slice(1).map(({ field, unit }) => {
    const value = task[field];
    return element('td', value ? '' : 'muted', formatValue(typeof value === 'number' ? value : NaN, unit));
  });
  return element('tr', task.pid === undefined ? 'muted' : '', name, ...figures);
}

export class TaskTable {
  constructor() {
    const table = /** @type {HTMLTableElement} */ (byId('tasks'));
    this.body = table.tBodies[0];
    this.sort = 'cpu';
    this.wanted = { second: 0, past: false, own: false };
    this.refresh = oneAtATime(() => this.load(), 150);
    this.heads = COLUMNS.map(({ title, sort }) => {
      const button = element('button', '', title);
      button.onclick = () => {
        this.sort = sort;
        this.refresh();
      };
      return element('th', '', button);
    });
    table.rows[0].append(...this.heads);
  }

  /**
   * @param {number} time Milliseconds.
   * @param {boolean} past False for the daemon's present rows.
   * @param {Hello} hello
   */
  show(time, past, hello) {
    // A row is known by the end of its second.
    const wanted = { second: Math.ceil(time / 1000), past, own: hello.tasks === 'own' };
    if (JSON.stringify(wanted) === JSON.stringify(this.wanted)) return;
    this.wanted = wanted;
    this.refresh();
  }

  async load() {
    const { second, past, own } = this.wanted;
    this.heads.forEach((head, i) => {
      const order = this.sort === 'name' ? 'ascending' : 'descending';
      head.setAttribute('aria-sort', COLUMNS[i].sort === this.sort ? order : 'none');
    });
    try {
      /** @type {Tasks} */
      const result = await call('tasks', { sort: this.sort, limit: ROWS, time: past ? second : undefined });
      const notes = [own && 'You see your own processes.', past && "History keeps each user's busiest."];
      this.body.replaceChildren(...result.tasks.concat(result.others || []).map(row));
      setText(byId('tasks-time'), formatClock(result.time * 1000 - 1, 1000));
      showText(byId('tasks-note'), notes.filter(Boolean).join(' '));
    } catch (error) {
      this.body.replaceChildren();
      setText(byId('tasks-time'), formatClock(second * 1000 - 1, 1000));
      showText(byId('tasks-note'), /** @type {Error} */ (error).message);
    }
  }
}
