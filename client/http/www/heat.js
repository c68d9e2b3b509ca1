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
   * @param {TimeRange} range
   * @param {string} unit
   */
  draw(lines, range, unit) {
    const { canvas } = this, ratio = devicePixelRatio;
    const width = canvas.width = Math.round(canvas.clientWidth * ratio);
    const height = canvas.height = Math.round(canvas.clientHeight * ratio);
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    const left = AXIS_WIDTH * ratio, rowHeight = height / lines.length;
    const labelEvery = 2 ** Math.max(Math.ceil(Math.log2(LABEL_HEIGHT * ratio / rowHeight)), 0);
    const shades = Array.from({ length: SHADES + 1 }, (_, i) => loadColor(i / SHADES));
    const ink = cssColor('muted');
    const pixelsPerMs = (width - left) / (range.until - range.from);
    /** @param {number} time */
    const x = time => Math.round(left + Math.max(time - range.from, 0) * pixelsPerMs);

    this.top = unit === 'ratio' ? 1 : roundUp(highest(lines, range, 'value'), unit);
    context.font = `${10 * ratio}px ${getComputedStyle(canvas).fontFamily}`;
    context.textAlign = 'right';
    context.textBaseline = 'middle';
    lines.forEach((line, row) => {
      const y = Math.round(row * rowHeight), seam = rowHeight > 8 * ratio ? ratio : 0;
      const thickness = Math.max(Math.round((row + 1) * rowHeight) - y - seam, 1);
      for (const point of visiblePoints(line.points, range)) {
        if (point.reason) continue;
        context.fillStyle = shades[Math.round(Math.min(Math.max(point.value / this.top, 0), 1) * SHADES)];
        context.fillRect(x(point.from), y, x(point.until) - x(point.from), thickness);
      }
      if (row % labelEvery !== 0) return;
      context.fillStyle = ink;
      context.fillText(line.name, left - 6 * ratio, y + Math.max(rowHeight / 2, 5 * ratio), left - 8 * ratio);
    });
  }

  destroy() {
    this.canvas.remove();
  }
}
