// The rows of one of the daemon's tables, for the moment shown. A row can open into other tables.

import { call, windowOf } from './api.js';
import { Keyed, button, element, setChildren, setText, showText } from './dom.js';
import { sentence } from './format.js';
import { sourceLack, withRemedy } from './lacks.js';
import { Question } from './question.js';
import { toMs } from './store.js';
import { formatStep } from './times.js';

/** By then, all rows of a step are in the daemon's history. */
const SETTLE_MS = 2000;

/**
 * @typedef {import('./page.js').Page} Page
 * @typedef {import('./page.js').Scene} Scene
 *
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string} text Empty where the figure is unknown.
 * @property {string} [sort]
 * @property {(row: Row) => boolean} [needs] It is hidden unless this holds for some row.
 * @property {boolean} [words] It is text, not a figure.
 *
 * @typedef {object} TableSpec
 * @property {string} method
 * @property {string} source
 * @property {string} title
 * @property {number} limit
 * @property {(row: Row) => [string, string]} name The first column, and a remark in small print.
 * @property {Column[]} columns The others.
 * @property {string} none What to say if there is no row.
 * @property {'sort' | 'order'} [sortedBy] The member of the view that says how.
 * @property {Opening} [opening]
 *
 * @typedef {object} Opening
 * @property {'workload' | 'pid'} key The member of the view that names the open row, and the tables' filter.
 * @property {string} field The member of a row that has that name.
 * @property {TableSpec[]} tables
 * @property {boolean} [always] It opens even if its row is not listed.
 */

/**
 * The daemon takes a text for a glob.
 * @param {string | number} value
 */
const literal = value => typeof value === 'string' ? value.replace(/[\\*?[]/g, '\\$&') : value;

export class Table {
  /**
   * @param {TableSpec} spec
   * @param {Page} page
   * @param {object} [filter]
   */
  constructor(spec, page, filter = {}) {
    this.spec = spec;
    this.page = page;
    this.filter = filter;
    /** @type {Question<Rows>} */
    this.question = new Question(params => call(spec.method, params), () => page.schedule());
    /** @type {Column[]} The rows of one process need no name. */
    this.columns = [{ title: 'Name', sort: 'name', text: () => '', needs: () => !('pid' in filter) },
      ...spec.columns];
    this.heads = this.columns.map(column => this.head(column));
    this.body = element('tbody', '');
    this.table = element('table', '', element('thead', '', element('tr', '', ...this.heads)), this.body);
    this.time = element('time', '');
    this.note = element('p', 'note');
    this.root = element('div', `table ${spec.method}`,
      element('div', 'panel-head', element('h2', '', spec.title), this.time),
      element('div', 'scroller', this.table), this.note);
    /** @type {Keyed<HTMLTableRowElement>} */
    this.lines = new Keyed();
    /** @type {Keyed<{line: HTMLElement, tables: Table[]}>} At most one. */
    this.opened = new Keyed();
  }

  /** @param {Column} column */
  head({ title, sort, words }) {
    const { sortedBy } = this.spec;
    const label = sortedBy && sort ? button('', title, () => this.page.change({ [sortedBy]: sort })) : title;
    return element('th', words ? 'words' : '', label);
  }

  /** @param {Scene} scene */
  draw(scene) {
    const { spec, question } = this, { moment, feed, view } = scene;
    const sort = spec.sortedBy && view[spec.sortedBy];
    const params = { ...this.filter, sort, limit: spec.limit, ...moment.latest ? {} : windowOf(moment) };
    const settled = feed.bounds.until >= moment.until + SETTLE_MS;
    question.ask(params, [params, feed.epoch, moment.latest ? Math.floor(moment.until / 1000) : settled]);

    // What an outage has left of another moment must not pass for this one.
    const answer = question.problem ? null : question.answer;
    const listed = /** @type {Row[]} */ (answer ? answer[spec.method] : []);
    const others = answer && answer.others && Object.values(answer.others).some(Boolean) && answer.others;
    this.drawRows([...listed, ...others ? [{ ...others, others: true }] : []], scene);
    this.heads.forEach((head, i) => {
      const order = sort === 'name' ? 'ascending' : 'descending';
      head.setAttribute('aria-sort', sort && this.columns[i].sort === sort ? order : 'none');
    });
    const covered = answer && { from: toMs(answer.time - answer.interval), until: toMs(answer.time) };
    setText(this.time, formatStep(covered || moment));
    showText(this.note, question.problem ? this.explain(feed) : answer ? this.notes(answer, feed) : '');
  }

  /** @param {Scene['feed']} feed */
  explain(feed) {
    const { reason, remedy } = sourceLack(this.spec.source, feed);
    return reason && !feed.stale ? withRemedy(reason, remedy) : sentence(this.question.problem);
  }

  /**
   * @param {Rows} answer
   * @param {Scene['feed']} feed
   */
  notes(answer, feed) {
    const { method, none } = this.spec, { length } = answer[method];
    return [
      length === 0 && none,
      !answer.others && answer.count > length && `${answer.count - length} more are not listed.`,
      method === 'tasks' && feed.machine.hello.tasks === 'own' && 'You see your own processes.',
      answer.coverage && `Recorded for ${Math.round(answer.coverage * 100)}% of this time.`,
      ...(answer.left_out || []).map(cap => sentence(cap.message)),
    ].filter(Boolean).join(' ');
  }

  /**
   * @param {Row[]} listed
   * @param {Scene} scene
   */
  drawRows(listed, scene) {
    const { opening } = this.spec, name = opening ? scene.view[opening.key] : null;
    /** @param {Row} row */
    const isOpen = row => Boolean(opening) && name !== null && row[opening ? opening.field : ''] === name;
    const unlisted = opening && opening.always && name !== null && !listed.some(isOpen);
    const rows = unlisted ? [{ [opening.field]: name }, ...listed] : listed, open = rows.findIndex(isOpen);
    const shown = this.columns.map(column => !column.needs || rows.some(column.needs));
    const lines = this.lines.renew(rows, row => this.spec.name(row), row => this.line(row));
    this.heads.forEach((head, i) => head.hidden = !shown[i]);
    rows.forEach((row, i) => this.fill(lines[i], row, shown, i === open));
    const [inner] = this.opened.renew(opening && name !== null && open >= 0 ? [{ opening, name }] : [],
      one => one.name, one => this.open(one.opening, one.name));
    const tail = lines.splice(open + 1);
    setChildren(this.body, [...lines, ...inner ? [inner.line] : [], ...tail]);
    this.table.hidden = rows.length === 0;
    if (!inner) return;
    /** @type {HTMLTableCellElement} */ (inner.line.firstChild).colSpan = shown.filter(Boolean).length;
    inner.tables.forEach(table => table.draw(scene));
  }

  /** @param {Row} row */
  line(row) {
    const { opening } = this.spec, value = opening ? row[opening.field] : null;
    const [name, remark] = row.others ? ['all others', ''] : this.spec.name(row);
    const label = opening && value ? button('opener', '', () => {
      this.page.change({ pid: null, [opening.key]: this.page.view[opening.key] === value ? null : value });
    }) : element('span', 'leaf');
    label.append(element('bdi', '', name), element('small', '', remark && ` ${remark}`));
    return element('tr', row.others ? 'muted' : '', element('td', '', label),
      ...this.spec.columns.map(() => element('td', '')));
  }

  /**
   * @param {HTMLTableRowElement} line
   * @param {Row} row
   * @param {boolean[]} shown By column.
   * @param {boolean} open
   */
  fill({ cells }, row, shown, open) {
    const opener = cells[0].querySelector('button');
    cells[0].hidden = !shown[0];
    if (opener) opener.setAttribute('aria-expanded', String(open));
    this.spec.columns.forEach((column, i) => {
      const cell = cells[i + 1], text = column.text(row);
      setText(cell, text || (column.words ? '' : '–'));
      cell.className = column.words ? 'words' : /[1-9]/.test(text) ? '' : 'muted';
      cell.hidden = !shown[i + 1];
    });
  }

  /**
   * @param {Opening} opening
   * @param {string | number} name
   * @returns {{line: HTMLElement, tables: Table[]}}
   */
  open(opening, name) {
    const tables = opening.tables.map(spec => new Table(spec, this.page, { [opening.key]: literal(name) }));
    const inside = element('div', 'inside', ...tables.map(table => table.root));
    return { line: element('tr', 'inner', element('td', '', inside)), tables };
  }
}
