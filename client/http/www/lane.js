// One chart on the timeline: its title, its values at the cursor, its plot and its gaps.

import { element, setText } from './dom.js';
import { formatPoint, formatValue } from './format.js';
import { HeatPlot } from './heat.js';
import { chartLines } from './lines.js';
import { LinePlot, visiblePoints } from './plot.js';
import { pointAt } from './store.js';
import { lineColor, loadColor } from './theme.js';

const LINES_MAX = 8; // as many as there are colours

/**
 * The stretches in which no line has a value, each with the first reason found.
 * @param {Line[]} lines
 * @param {TimeRange} range
 */
function commonGaps(lines, range) {
  /** @type {(TimeRange & {reason: string})[]} */
  const gaps = [];
  const longest = lines.map(line => line.points).reduce((a, b) => b.length > a.length ? b : a, []);
  for (const { from, until, reason } of visiblePoints(longest, range)) {
    if (!reason || lines.some(line => (pointAt(line.points, from) || { reason }).reason === '')) continue;
    const last = gaps[gaps.length - 1];
    if (last && last.until === from && last.reason === reason) last.until = until;
    else gaps.push({ from, until, reason });
  }
  return gaps.filter(gap => gap.until > range.from && gap.from < range.until);
}

export class Lane {
  /**
   * @param {ChartSpec} spec
   * @param {Machine} machine
   * @param {(() => void) | null} onRemove
   */
  constructor(spec, machine, onRemove) {
    const names = Object.keys(spec.metrics), about = machine.metrics[names[0]];
    const title = element('h3', '', spec.title);
    this.spec = spec;
    this.unit = about ? about.unit : '';
    this.legend = element('div', 'legend');
    this.canvasHost = element('div', 'drawing');
    this.gaps = element('div', 'gaps');
    this.area = element('div', 'plot', this.gaps, this.canvasHost);
    this.root = element('div', 'lane', element('div', 'gutter', title, this.legend), this.area);
    this.root.dataset.metrics = names.join(' ');
    /** @type {Line[]} */
    this.lines = [];
    /** @type {LinePlot | HeatPlot | null} */
    this.plot = null;
    this.version = -1;
    this.drawn = '';
    title.title = about ? names.map(name => `${name}: ${machine.metrics[name].help}`).join('\n') : '';
    if (onRemove) {
      const remove = element('button', 'remove', '×');
      remove.setAttribute('aria-label', `Remove ${spec.title}`);
      remove.onclick = onRemove;
      title.append(remove);
    }
  }

  /**
   * @param {import('./feed.js').Feed} feed
   * @param {TimeRange} range
   * @param {string} look Changes when the same data would be drawn differently.
   * @param {number} time Of the values beside the plot.
   * @param {number | null} pointerY In the window; on a heat map it picks a row.
   */
  draw(feed, range, look, time, pointerY) {
    if (this.version !== feed.store.version) this.lines = chartLines(this.spec, feed.store, feed.machine);
    this.version = feed.store.version;
    const drawn = [this.version, range.from, range.until, look, this.area.clientHeight].join();
    if (drawn !== this.drawn) this.drawPlot(range);
    this.drawn = drawn;
    this.showValues(time, pointerY);
  }

  /** @param {TimeRange} range */
  drawPlot(range) {
    const { lines } = this, Plot = this.spec.heat || lines.length > LINES_MAX ? HeatPlot : LinePlot;
    if (this.plot && (lines.length === 0 || !(this.plot instanceof Plot))) this.destroy();
    this.gaps.replaceChildren(...commonGaps(lines, range).map(gap => gapMark(gap, range)));
    if (lines.length === 0) return;
    this.root.style.setProperty('--rows', String(Plot === HeatPlot ? lines.length : 0));
    this.plot = this.plot || new Plot(this.canvasHost);
    this.plot.draw(lines, range, this.unit);
  }

  /**
   * @param {number} time
   * @param {number | null} pointerY
   */
  showValues(time, pointerY) {
    const rows = this.plot instanceof HeatPlot ? this.heatRows(this.plot, time, pointerY)
      : this.lines.map((line, i) => this.row(line, time, lineColor(i)));
    const lack = this.unit ? 'no data' : 'unknown metric';
    if (rows.length === 0) rows.push({ color: '', name: lack, value: '', tip: '' });
    while (this.legend.children.length > rows.length) this.legend.children[rows.length].remove();
    rows.forEach((row, i) => {
      const item = /** @type {HTMLElement} */ (this.legend.children[i] ||
        this.legend.appendChild(element('div', '', element('i', ''), element('span', ''), element('b', ''))));
      const [swatch, name, value] = /** @type {HTMLElement[]} */ ([...item.children]);
      swatch.style.background = row.color;
      item.title = row.tip;
      setText(name, row.name);
      setText(value, row.value);
    });
  }

  /**
   * @param {Line} line
   * @param {number} time
   * @param {string} color
   */
  row(line, time, color) {
    const point = pointAt(line.points, time), { unit } = this;
    const band = point && point.min < point.max
      ? `, from ${formatValue(point.min, unit)} to ${formatValue(point.max, unit)}` : '';
    const rough = point && point.rough ? '. An estimate, or measured only part of the time' : '';
    return { color, name: line.name, value: formatPoint(point, unit), tip: line.name + band + rough };
  }

  /**
   * The mean, the highest row, and the row under the pointer.
   * @param {HeatPlot} plot
   * @param {number} time
   * @param {number | null} pointerY
   */
  heatRows(plot, time, pointerY) {
    const values = this.lines.map(line => (pointAt(line.points, time) || { value: NaN }).value);
    const known = values.filter(Number.isFinite);
    const mean = known.reduce((sum, one) => sum + one, 0) / known.length;
    const box = plot.canvas.getBoundingClientRect();
    const pointed = pointerY === null ? -1 : Math.floor((pointerY - box.top) / box.height * values.length);
    /** @param {number} value */
    const color = value => Number.isFinite(value) ? loadColor(value / plot.top) : '';
    const name = `mean of ${values.length}`, top = Math.max(values.indexOf(Math.max(...known)), 0);
    const rows = [{ color: color(mean), name, value: formatValue(mean, this.unit), tip: '' }];
    const highest = this.row(this.lines[top], time, color(values[top]));
    rows.push({ ...highest, name: `highest: ${highest.name}` });
    if (this.lines[pointed]) rows.push(this.row(this.lines[pointed], time, color(values[pointed])));
    return rows;
  }

  destroy() {
    if (this.plot) this.plot.destroy();
    this.plot = null;
  }
}

/**
 * @param {TimeRange & {reason: string}} gap
 * @param {TimeRange} range
 */
function gapMark(gap, range) {
  const reason = gap.reason === 'absent' ? 'nothing recorded' : gap.reason;
  const mark = element('div', 'gap', element('span', '', reason));
  const span = range.until - range.from;
  mark.style.left = `${Math.max(gap.from - range.from, 0) / span * 100}%`;
  mark.style.right = `${Math.max(range.until - gap.until, 0) / span * 100}%`;
  return mark;
}
