// The figures beside a chart. A line's name is a button that opens that line alone.

import { Keyed, element, setChildren, setText } from './dom.js';
import { formatPoint, formatValue } from './format.js';
import { lengthOf, pointAt } from './store.js';
import { formatStep } from './times.js';

/** @typedef {Line & {color: string}} Item */

/**
 * @param {Point | undefined} point
 * @param {Moment} moment
 * @param {string} unit
 */
function remarks(point, moment, unit) {
  if (!point) return [];
  return [
    point.min < point.max && `from ${formatValue(point.min, unit)} to ${formatValue(point.max, unit)}`,
    lengthOf(point) > lengthOf(moment) && `over ${formatStep(point)}`,
    point.rough && 'an estimate, or measured only in part',
  ].filter(Boolean);
}

export class Legend {
  /** @param {(chart: string) => void} onOpen */
  constructor(onOpen) {
    this.onOpen = onOpen;
    this.root = element('div', 'legend');
    /** @type {Keyed<HTMLElement>} */
    this.rows = new Keyed();
  }

  /**
   * @param {Item[]} items
   * @param {Moment} moment
   * @param {string} unit
   */
  draw(items, moment, unit) {
    const rows = this.rows.renew(items, item => Boolean(item.chart), item =>
      element('div', '', element('i', ''), element(item.chart ? 'button' : 'span', ''), element('b', '')));
    items.forEach((item, i) => {
      const [swatch, name, value] = /** @type {HTMLElement[]} */ ([...rows[i].children]);
      const point = pointAt(item.points, moment);
      swatch.style.background = item.color;
      name.onclick = item.chart ? () => this.onOpen(item.chart) : null;
      rows[i].title = [item.name, ...remarks(point, moment, unit)].join(', ');
      setText(name, item.name);
      setText(value, formatPoint(point, unit));
    });
    setChildren(this.root, rows);
  }
}
