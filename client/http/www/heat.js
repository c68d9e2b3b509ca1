// A heat map: a row for each line, for charts with too many to tell apart.

import { element } from './dom.js';
import { AXIS_WIDTH, highest, roundUp, visiblePoints } from './plot.js';
import { cssColor, loadColor } from './theme.js';

const SHADES = 64;
const LABEL_HEIGHT = 16;

export class HeatPlot {
  /** @param {HTMLElement} host */
  constructor(host) {
    this.canvas = element('canvas', 'heat');
    /** The value that has the last colour. */
    this.top = 1;
    host.append(this.canvas);
  }

  /**
   * @param {Line[]} lines
   * @param {Line[]} limits
   * @param {TimeRange} range
   * @param {string} unit
   */
  draw(lines, limits, range, unit) {
    const { canvas } = this, ratio = devicePixelRatio;
    const width = canvas.width = Math.round(canvas.clientWidth * ratio);
    const height = canvas.height = Math.round(canvas.clientHeight * ratio);
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    const left = AXIS_WIDTH * ratio, rowHeight = height / lines.length;
    const labelEvery = 2 ** Math.max(Math.ceil(Math.log2(LABEL_HEIGHT * ratio / rowHeight)), 0);
    const shades = Array.from({ length: SHADES + 1 }, (_, i) => loadColor(i / SHADES));
    const ink = cssColor('muted'), paper = cssColor('panel');
    const pixelsPerMs = (width - left) / (range.until - range.from);
    /** @param {number} time */
    const x = time => Math.round(left + Math.max(time - range.from, 0) * pixelsPerMs);

    const most = highest(lines.concat(limits), range, 'value');
    this.top = unit === 'ratio' && most <= 1 ? 1 : roundUp(most, unit);
    context.font = `${10 * ratio}px ${getComputedStyle(canvas).fontFamily}`;
    context.textBaseline = 'middle';
    lines.forEach((line, row) => {
      const y = Math.round(row * rowHeight), seam = rowHeight > 8 * ratio ? ratio : 0;
      const thickness = Math.max(Math.round((row + 1) * rowHeight) - y - seam, 1);
      for (const point of visiblePoints(line.points, range)) {
        if (point.reason) continue;
        context.fillStyle = shades[Math.round(Math.min(Math.max(point.value / this.top, 0), 1) * SHADES)];
        context.fillRect(x(point.from), y, x(point.until) - x(point.from), thickness);
      }
    });
    // A name that is too long for the margin goes on over the map.
    lines.forEach(({ name }, row) => {
      const y = row * rowHeight + Math.max(rowHeight / 2, 6 * ratio), size = context.measureText(name).width;
      const start = Math.max(left - 6 * ratio - size, 0);
      if (row % labelEvery !== 0 || y + 5 * ratio > height) return;
      context.fillStyle = paper;
      context.fillRect(start, y - 6 * ratio, size + 3 * ratio, 12 * ratio);
      context.fillStyle = ink;
      context.fillText(name, start, y);
    });
  }

  destroy() {
    this.canvas.remove();
  }
}
