// One chart on the timeline: its title, its figures at the moment shown, its plot and its gaps.

import { button, element, setText, showText } from './dom.js';
import { formatValue } from './format.js';
import { HeatPlot } from './heat.js';
import { mistakeIn, shortfallOf } from './lacks.js';
import { Legend } from './legend.js';
import { chartLines, foldNote, limitLines, wholeLine } from './lines.js';
import { AXIS_WIDTH, LinePlot, visiblePoints } from './plot.js';
import { lengthOf, pointAt, stepAt } from './store.js';
import { lineColor, loadColor } from './theme.js';

const LINES_MAX = 8; // as many as there are colours
const LETTER_WIDTH = 7;

/** @typedef {import('./store.js').Store} Store */
/** @typedef {import('./page.js').Scene} Scene */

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
    if (!reason || lines.some(line => (stepAt(line.points, until) || { reason }).reason === '')) continue;
    const last = gaps[gaps.length - 1];
    if (last && last.until === from && last.reason === reason) last.until = until;
    else gaps.push({ from, until, reason });
  }
  return gaps.filter(gap => gap.until > range.from && gap.from < range.until);
}

/**
 * @param {TimeRange & {reason: string}} gap
 * @param {TimeRange} range
 * @param {number} width Of the range, in pixels.
 */
function gapMark(gap, range, width) {
  const reason = gap.reason === 'absent' ? 'nothing recorded' : gap.reason;
  const left = Math.max(gap.from - range.from, 0) / lengthOf(range);
  const right = Math.max(range.until - gap.until, 0) / lengthOf(range);
  const label = element('span', '', reason), mark = element('div', 'gap', label);
  label.hidden = (1 - left - right) * width < (reason.length + 1) * LETTER_WIDTH;
  Object.assign(mark.style, { left: `${left * 100}%`, right: `${right * 100}%` });
  return mark;
}

export class Lane {
  /**
   * @param {ChartSpec} spec
   * @param {Machine} machine
   * @param {(chart: string) => void} onOpen
   * @param {(() => void) | null} onRemove Given for a custom chart.
   */
  constructor(spec, machine, onOpen, onRemove) {
    const names = Object.keys(spec.metrics), about = machine.metrics[names[0]];
    const title = element('h3', '', spec.title);
    this.spec = spec;
    this.custom = Boolean(onRemove);
    this.mistake = this.custom ? mistakeIn(spec, machine) : '';
    this.unit = about ? about.unit : '';
    this.folding = element('small', '');
    this.legend = new Legend(onOpen);
    this.top = element('span', '');
    this.scale = element('div', 'scale', element('span', ''), element('i', 'ramp'), this.top);
    this.scale.hidden = true;
    this.canvasHost = element('div', 'drawing');
    this.gaps = element('div', 'gaps');
    this.message = element('p', 'message');
    this.area = element('div', 'plot', this.gaps, this.canvasHost, this.message);
    const gutter = element('div', 'gutter', title, this.folding, this.legend.root, this.scale);
    this.root = element('div', 'lane', gutter, this.area);
    this.root.dataset.metrics = names.join(' ');
    /** @type {WeakMap<object, {lines: Line[], limits: Line[], whole: ReturnType<typeof wholeLine>}>} */
    this.contents = new WeakMap();
    /** @type {LinePlot | HeatPlot | null} */
    this.plot = null;
    this.drawn = { version: {}, look: '' };
    title.title = about ? names.map(name => `${name}: ${machine.metrics[name].help}`).join('\n') : '';
    if (onRemove) {
      const remove = title.appendChild(button('remove', '×', onRemove));
      remove.setAttribute('aria-label', `Remove ${spec.title}`);
    }
  }

  /**
   * @param {Store} store
   * @param {Machine} machine
   */
  contentOf(store, machine) {
    const spec = this.mistake ? { ...this.spec, metrics: { '': '' } } : this.spec;
    const content = this.contents.get(store.version) || {
      lines: chartLines(spec, store, machine),
      limits: limitLines(spec, store, machine),
      whole: wholeLine(spec, store, machine),
    };
    this.contents.set(store.version, content);
    return content;
  }

  /**
   * @param {Scene} scene
   * @param {string} theme
   * @param {number | null} pointerY In the window; on a heat map it picks a row.
   */
  draw(scene, theme, pointerY) {
    const { feed, range } = scene, { store } = feed.charts, { area } = this;
    const look = JSON.stringify([range, theme, devicePixelRatio, area.clientWidth, area.clientHeight]);
    if (store.version !== this.drawn.version || look !== this.drawn.look) this.drawPlot(scene);
    this.drawn = { version: store.version, look };
    showText(this.message, this.mistake || (this.custom ? shortfallOf(this.spec, feed) : ''));
    const { plot } = this;
    const items = plot instanceof HeatPlot ? this.heatItems(scene, plot, pointerY) : this.items(scene);
    const lack = { name: this.unit ? 'no data' : 'unknown metric', chart: '', color: '', points: [] };
    this.legend.draw(items.length ? items : [lack], scene.moment, this.unit);
  }

  /** @param {Scene} scene */
  drawPlot({ feed: { charts: { store }, machine }, range }) {
    const { lines, limits } = this.contentOf(store, machine), width = this.area.clientWidth - AXIS_WIDTH;
    const Plot = this.spec.heat || lines.length > LINES_MAX ? HeatPlot : LinePlot;
    if (this.plot && (lines.length === 0 || !(this.plot instanceof Plot))) this.destroy();
    this.gaps.replaceChildren(...commonGaps(lines, range).map(gap => gapMark(gap, range, width)));
    this.scale.hidden = lines.length === 0 || Plot !== HeatPlot;
    showText(this.folding, this.custom && lines.length ? foldNote(this.spec, store, machine) : '');
    if (lines.length === 0) return;
    this.root.style.setProperty('--rows', String(Plot === HeatPlot ? lines.length : 0));
    this.plot = this.plot || new Plot(this.canvasHost);
    this.plot.draw(lines, limits, range, this.unit);
    setText(/** @type {HTMLElement} */ (this.scale.firstChild), formatValue(0, this.unit));
    setText(this.top, formatValue(this.plot.top, this.unit));
  }

  /**
   * Each line in the colour of its plot, the sum if they are shares of one whole, and the limits.
   * @param {Scene} scene
   */
  items({ feed, store }) {
    const { lines, limits, whole } = this.contentOf(store, feed.machine);
    const plotted = this.contentOf(feed.charts.store, feed.machine).lines.map(line => line.name);
    const shares = whole && whole.fold === 'sum' && this.unit === 'ratio' && lines.length > 1;
    /** @param {Line} line */
    const color = line => plotted.includes(line.name) ? lineColor(plotted.indexOf(line.name)) : '';
    return [
      ...lines.map(line => ({ ...line, color: color(line) })),
      ...shares ? [{ name: 'sum', chart: '', color: '', points: whole.points }] : [],
      ...limits.map(line => ({ ...line, color: 'var(--dashes)' })),
    ];
  }

  /**
   * All rows together, the highest one, and the one under the pointer.
   * @param {Scene} scene
   * @param {HeatPlot} plot
   * @param {number | null} pointerY
   */
  heatItems({ feed, store, moment }, plot, pointerY) {
    const { lines, whole } = this.contentOf(store, feed.machine), box = plot.canvas.getBoundingClientRect();
    /** @param {Line} line */
    const valueOf = line => (pointAt(line.points, moment) || { value: NaN }).value;
    const values = lines.map(valueOf);
    const highest = lines[values.indexOf(Math.max(...values.filter(Number.isFinite)))] || lines[0];
    const pointed = pointerY !== null && lines[Math.floor((pointerY - box.top) / box.height * lines.length)];
    /** @param {Line} line */
    const row = line => ({ ...line, color: isNaN(valueOf(line)) ? '' : loadColor(valueOf(line) / plot.top) });
    // Shares add up within each CPU or socket, not over all rows.
    const name = !whole ? '' : whole.fold === 'sum' && this.unit === 'ratio' ? 'sum'
      : `${whole.fold} of ${lines.length}`;
    return [
      ...whole ? [{ name, chart: '', color: '', points: whole.points }] : [],
      ...highest ? [row({ ...highest, name: `highest: ${highest.name}` })] : [],
      ...pointed ? [row(pointed)] : [],
    ];
  }

  destroy() {
    if (this.plot) this.plot.destroy();
    this.plot = null;
  }
}
