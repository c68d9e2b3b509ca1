// The points that the page holds: a stretch of history, extended by live samples.
// As in the daemon, a time belongs to the step that ends at it or goes on at it.

/** @param {number} seconds */
export const toMs = seconds => Math.round(seconds * 1000);

/** @param {number | null | undefined} value */
const orNaN = value => typeof value === 'number' ? value : NaN;

/** @param {TimeRange} range */
export const lengthOf = range => range.until - range.from;

/** @param {TimeRange[]} steps */
const endOf = steps => steps.length ? steps[steps.length - 1].until : 0;

/**
 * The aligned step of that length to which `time` belongs.
 * @param {number} time
 * @param {number} length
 */
export function stepAround(time, length) {
  const until = Math.ceil(time / length) * length;
  return { from: until - length, until };
}

/**
 * @param {object} entry Of a snapshot, a history or a finding's evidence.
 * @returns {Labels}
 */
export const labelsOf = entry => Object.fromEntries(
  Object.entries(entry).filter(([key, value]) => typeof value === 'string' && key !== 'reason'));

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
 * The position of the first step that ends after `time`.
 * @param {TimeRange[]} steps
 * @param {number} time
 */
export function indexAt(steps, time) {
  let low = 0;
  for (let high = steps.length; low < high;) {
    const middle = (low + high) >> 1;
    if (steps[middle].until <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @template {TimeRange} Step
 * @param {Step[]} steps
 * @param {number} time
 */
export function stepAt(steps, time) {
  const step = steps[indexAt(steps, time - 1)];
  return step && step.from < time ? step : undefined;
}

/**
 * A series with longer steps than the moment's has no point for it until that step is over. The one before
 * stands in until then.
 * @param {Point[]} points
 * @param {Moment} moment
 */
export function pointAt(points, moment) {
  const last = points[points.length - 1], late = last ? moment.until - last.until : 0;
  const standsIn = late > 0 && lengthOf(last) > lengthOf(moment) && late <= lengthOf(last);
  return standsIn ? last : stepAt(points, moment.time);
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
 * The steps in which some series has a value.
 * @param {Past} past
 * @returns {TimeRange[]}
 */
function measuredSteps(past) {
  const entries = Object.values(past.metrics).flat().filter(entry => entry.step === undefined);
  return Array.from({ length: past.count }, (_, i) => i)
    .filter(i => entries.some(entry => entry.values[i] !== null))
    .map(i => ({ from: toMs(past.start + i * past.step), until: toMs(past.start + (i + 1) * past.step) }));
}

/**
 * Coarse steps, each replaced by the fine ones within it if those fill it, and then the later fine ones.
 * @template {TimeRange} Step
 * @param {Step[]} coarse
 * @param {Step[]} fine
 */
function refine(coarse, fine) {
  return coarse.flatMap(step => {
    const within = fine.slice(indexAt(fine, step.from), indexAt(fine, step.until));
    const filled = within.reduce((sum, one) => sum + lengthOf(one), 0) === lengthOf(step);
    return filled ? within : [step];
  }).concat(fine.filter(step => step.from >= endOf(coarse)));
}

/**
 * @param {Point[]} points
 * @param {Entry} entry
 * @param {Sample} sample
 */
function appendEntry(points, entry, sample) {
  const until = toMs(entry.time || sample.time), start = until - toMs(entry.interval || sample.interval);
  const end = endOf(points) || start, from = Math.max(start, end), value = orNaN(entry.value);
  if (until <= end) return;
  if (start > end) points.push(gapPoint(end, start, 'pending'));
  const rough = Boolean(entry.estimate) || orNaN(entry.coverage) < 0.99;
  if (Number.isNaN(value)) points.push(gapPoint(from, until, entry.reason || 'absent'));
  else points.push({ from, until, value, min: value, max: value, reason: '', rough });
}

export class Store {
  constructor() {
    /** @type {Map<string, Map<string, Series>>} By metric, then by labels. */
    this.metrics = new Map();
    /** @type {TimeRange[]} Those that most series have. */
    this.steps = [];
    /** @type {(TimeRange & {step: number})[]} Where only longer steps are kept, whose values are repeated. */
    this.coarser = [];
    /** @type {Cap[]} */
    this.leftOut = [];
    /** Another object whenever the contents change. */
    this.version = {};
  }

  /** @param {string} metric */
  series(metric) {
    return [...(this.metrics.get(metric) || []).values()];
  }

  /**
   * What the values at that time are the mean of.
   * @param {number} time
   */
  stepAt(time) {
    const step = stepAt(this.steps, time), part = stepAt(this.coarser, time);
    return step && part && part.step > lengthOf(step) ? stepAround(time, part.step) : step;
  }

  /**
   * @param {string} metric
   * @param {object} entry
   */
  seriesOf(metric, entry) {
    const labels = labelsOf(entry), key = JSON.stringify(labels), all = this.metrics.get(metric) || new Map();
    if (!all.has(key)) all.set(key, { metric, labels, points: [] });
    this.metrics.set(metric, all);
    return /** @type {Series} */ (all.get(key));
  }

  /** @param {Past[]} pasts The first is the whole. The others have parts of it in shorter steps. */
  replace(pasts) {
    const [{ coarser = [], left_out: leftOut = [], step }] = pasts;
    this.metrics.clear();
    this.steps = [];
    this.coarser = coarser.filter(part => part.step > step)
      .map(part => ({ from: toMs(part.from), until: toMs(part.until), step: toMs(part.step) }));
    this.leftOut = leftOut;
    pasts.forEach((past, i) => this.overlay(past, i === 0));
    this.version = {};
  }

  /**
   * @param {Past} past
   * @param {boolean} whole Else only its measured steps count, and none that repeats a longer one.
   */
  overlay(past, whole) {
    const repeated = (past.coarser || []).map(part => ({ from: toMs(part.from), until: toMs(part.until) }));
    const end = endOf(this.steps);
    const steps = measuredSteps(past).filter(step => whole || !stepAt(repeated, step.until));
    this.steps = refine(this.steps, steps);
    for (const [metric, entries] of Object.entries(past.metrics)) {
      for (const entry of entries) {
        const series = this.seriesOf(metric, entry), points = pastPoints(entry, past);
        series.points = refine(series.points,
          whole ? points : points.filter(point => point.from >= end || stepAt(steps, point.until)));
      }
    }
  }

  /**
   * Adds what is new in the sample, and forgets what ended by `oldest`.
   * @param {Sample} sample
   * @param {number} oldest
   */
  append(sample, oldest) {
    const from = Math.max(toMs(sample.time - sample.interval), endOf(this.steps)), until = toMs(sample.time);
    if (until > from) this.steps.push({ from, until });
    this.steps.splice(0, indexAt(this.steps, oldest));
    for (const [metric, entries] of Object.entries(sample.metrics)) {
      for (const entry of entries) {
        const { points } = this.seriesOf(metric, entry);
        appendEntry(points, entry, sample);
        points.splice(0, indexAt(points, oldest));
      }
    }
    this.version = {};
  }
}
