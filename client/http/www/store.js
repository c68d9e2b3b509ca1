// The points that the page holds: a stretch of history, extended by live samples.

/** @param {number} seconds */
export const toMs = seconds => Math.round(seconds * 1000);

/** @param {number | null | undefined} value */
const orNaN = value => typeof value === 'number' ? value : NaN;

/**
 * @param {number} from
 * @param {number} until
 * @param {string} reason
 * @returns {Point}
 */
export function gapPoint(from, until, reason) {
  return { from, until, value: NaN, min: NaN, max: NaN, reason, rough: false };
}

/**
 * The position of the first point that ends after `time`.
 * @param {Point[]} points
 * @param {number} time
 */
export function indexAt(points, time) {
  let low = 0;
  for (let high = points.length; low < high;) {
    const middle = (low + high) >> 1;
    if (points[middle].until <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The point that covers `time`. The last one also stands for the step after it, which is not complete yet.
 * @param {Point[]} points
 * @param {number} time
 */
export function pointAt(points, time) {
  const point = points[Math.min(indexAt(points, time), points.length - 1)];
  return point && point.from <= time && time < 2 * point.until - point.from + 1000 ? point : undefined;
}

/**
 * @param {PastEntry} entry
 * @param {Past} past
 */
function pastPoints(entry, past) {
  const start = entry.start === undefined ? past.start : entry.start, step = entry.step || past.step;
  const { min = entry.values, max = entry.values, coverage = [], gaps = [] } = entry;
  let gap = 0;
  return entry.values.map((value, i) => {
    const from = toMs(start + i * step), until = toMs(start + (i + 1) * step);
    if (value !== null) {
      const rough = Boolean(entry.estimate) || orNaN(coverage[i]) < 0.99;
      return { from, until, value, min: orNaN(min[i]), max: orNaN(max[i]), reason: '', rough };
    }
    while (gap < gaps.length && toMs(gaps[gap].until) <= from) gap++;
    return gapPoint(from, until, gap < gaps.length ? gaps[gap].reason : 'absent');
  });
}

/**
 * @param {Point[]} points
 * @param {Entry} entry
 * @param {Sample} sample
 * @param {string} lack The reason for a gap before it.
 */
function appendEntry(points, entry, sample, lack) {
  const until = toMs(entry.time || sample.time), start = until - toMs(entry.interval || sample.interval);
  const end = points.length ? points[points.length - 1].until : start;
  const from = Math.max(start, end), value = orNaN(entry.value);
  if (until <= end) return;
  if (start > end) points.push(gapPoint(end, start, lack));
  const rough = Boolean(entry.estimate) || orNaN(entry.coverage) < 0.99;
  if (Number.isNaN(value)) points.push(gapPoint(from, until, entry.reason || 'absent'));
  else points.push({ from, until, value, min: value, max: value, reason: '', rough });
}

/**
 * Coarse points, each replaced by the fine ones within it where those were sampled.
 * @param {Point[]} coarse
 * @param {Point[]} fine
 */
function refine(coarse, fine) {
  const end = coarse.length ? coarse[coarse.length - 1].until : 0;
  return coarse.flatMap(point => {
    const within = fine.slice(indexAt(fine, point.from), indexAt(fine, point.until));
    const whole = within.length > 0 && within[0].from === point.from;
    return whole && within.every(one => one.reason !== 'absent') ? within : [point];
  }).concat(fine.slice(indexAt(fine, end)));
}

export class Store {
  constructor() {
    /** @type {Map<string, Map<string, Series>>} By metric, then by labels. */
    this.metrics = new Map();
    /** Changes with the contents. */
    this.version = 0;
    /** Of the history, which the daemon may have made coarser than was asked; 0 without any. */
    this.step = 0;
  }

  /** @param {string} metric */
  series(metric) {
    return [...(this.metrics.get(metric) || []).values()];
  }

  /**
   * @param {string} metric
   * @param {object} entry
   */
  seriesOf(metric, entry) {
    const pairs = Object.entries(entry).filter(pair => typeof pair[1] === 'string' && pair[0] !== 'reason');
    const key = JSON.stringify(pairs), all = this.metrics.get(metric) || new Map();
    if (!all.has(key)) all.set(key, { metric, labels: Object.fromEntries(pairs), points: [] });
    this.metrics.set(metric, all);
    return /** @type {Series} */ (all.get(key));
  }

  /** @param {Past[]} pasts A series can be in two of them, the coarser first. */
  replace(pasts) {
    this.metrics.clear();
    this.step = pasts.length && toMs(Math.min(...pasts.map(past => past.step)));
    for (const past of pasts) {
      for (const [metric, entries] of Object.entries(past.metrics)) {
        for (const entry of entries) {
          const series = this.seriesOf(metric, entry);
          series.points = refine(series.points, pastPoints(entry, past));
        }
      }
    }
    this.version++;
  }

  /**
   * Adds what is new in the sample, and forgets the points that ended by `oldest`.
   * @param {Sample} sample
   * @param {number} oldest
   * @param {string} lack The reason to give for any time between a series' end and the sample.
   */
  append(sample, oldest, lack) {
    for (const [metric, entries] of Object.entries(sample.metrics)) {
      for (const entry of entries) {
        const { points } = this.seriesOf(metric, entry);
        appendEntry(points, entry, sample, lack);
        points.splice(0, indexAt(points, oldest));
      }
    }
    this.version++;
  }
}
