// A line chart with bands from minimum to maximum, on dygraphs. It only draws: timeline.js has the pointer.
// dygraphs takes labels for HTML, so it is never given a name.

import { formatValue } from './format.js';
import { indexAt } from './store.js';
import { cssColor, lineColor } from './theme.js';

/** The room for the value axis; --axis in charts.css is the same. */
export const AXIS_WIDTH = 68;

/**
 * The points in the range, and one more on each side so that lines reach the edges.
 * @param {Point[]} points
 * @param {TimeRange} range
 */
export function visiblePoints(points, range) {
  return points.slice(Math.max(indexAt(points, range.from) - 1, 0), indexAt(points, range.until) + 2);
}

/**
 * The highest value in the range, or 0.
 * @param {Line[]} lines
 * @param {TimeRange} range
 * @param {'value' | 'max'} field
 */
export function highest(lines, range, field) {
  let top = 0;
  for (const line of lines) {
    for (const point of visiblePoints(line.points, range)) if (point[field] > top) top = point[field];
  }
  return top;
}

/**
 * A round number at or above `value`, whose half is round too.
 * @param {number} value
 * @param {string} unit
 */
export function roundUp(value, unit) {
  if (value <= 0) return 1;
  if (unit === 'bytes') return 2 ** Math.ceil(Math.log2(value * 0.9999));
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find(factor => factor * decade >= value * 0.9999) || 10);
}

/**
 * dygraphs' rows. NaN breaks a line; null, where another line has a finer step, does not.
 * @param {Line[]} lines
 * @param {TimeRange} range
 */
function rows(lines, range) {
  /** @type {Map<number, (number[] | null)[]>} */
  const byTime = new Map();
  lines.forEach((line, column) => {
    for (const point of visiblePoints(line.points, range)) {
      // A step that is long on screen is drawn as the level that it is, to its very ends.
      const long = point.until - point.from > (range.until - range.from) / 40;
      for (const time of long ? [point.from + 1, point.until - 1] : [(point.from + point.until) / 2]) {
        const row = byTime.get(time) || lines.map(() => null);
        row[column] = [point.min, point.value, point.max].map(one => Number.isNaN(one) ? point.value : one);
        byTime.set(time, row);
      }
    }
  });
  if (byTime.size === 0) byTime.set(range.from, lines.map(() => null));
  return [...byTime].sort((a, b) => a[0] - b[0]).map(([time, row]) => [time, ...row]);
}

export class LinePlot {
  /** @param {HTMLElement} host */
  constructor(host) {
    this.host = host;
    /** @type {Dygraph | null} */
    this.graph = null;
    /** The highest value on the axis. */
    this.top = 1;
  }

  /**
   * @param {Line[]} measured At least one.
   * @param {Line[]} limits
   * @param {TimeRange} range
   * @param {string} unit
   */
  draw(measured, limits, range, unit) {
    const lines = measured.concat(limits), data = rows(lines, range);
    const top = this.top = roundUp(highest(lines, range, 'max'), unit);
    const lowest = Math.min(0, ...lines.map(line => Math.min(...line.points.map(point => point.min || 0))));
    const dashes = lines.map((_, i) => [`line ${i}`, { strokePattern: i < measured.length ? null : [5, 4] }]);
    const options = {
      labels: ['time', ...lines.map((_, i) => `line ${i}`)],
      colors: lines.map((_, i) => i < measured.length ? lineColor(i) : cssColor('muted')),
      series: Object.fromEntries(dashes),
      dateWindow: [range.from, range.until],
      gridLineColor: cssColor('grid'),
      axisLineColor: 'transparent',
      axes: {
        x: { drawAxis: false, drawGrid: false },
        y: {
          valueRange: [lowest - top * 0.04, top * 1.12],
          axisLabelWidth: AXIS_WIDTH,
          ticker: () => [0, top / 2, top].map(v => ({ v, label: v ? formatValue(v, unit) : '' })),
        },
      },
    };
    if (this.graph) {
      this.graph.resize();
      this.graph.updateOptions({ ...options, file: data });
      return;
    }
    // Its own legend sets a style attribute, which the content security policy forbids.
    Dygraph.PLUGINS = [Dygraph.Plugins.Axes, Dygraph.Plugins.Grid];
    this.graph = new Dygraph(this.host, data, {
      ...options,
      customBars: true,
      connectSeparatedPoints: true,
      fillAlpha: 0.2,
      strokeWidth: 1.5,
      pointSize: 1.5,
      gridLineWidth: 1,
      axisLabelFontSize: 10,
      axisTickSize: 0,
      rightGap: 0,
      interactionModel: {},
    });
  }

  destroy() {
    if (this.graph) this.graph.destroy();
    this.host.replaceChildren();
  }
}
