// Keeps one store filled with a stretch of history.

import { ApiError, RETRY_MS, call, oneAtATime, sleep, windowOf } from './api.js';
import { Store, lengthOf, stepAround, toMs } from './store.js';

const STEPS = [100, 200, 500, 1e3, 2e3, 5e3, 1e4, 2e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5];
const STEPS_ON_SCREEN = 450;
const VALUES_ON_SCREEN = 1.5e6; // the largest machines get longer steps
const TAIL_STEPS = 60;
const FINER_PARTS_MAX = 4;
const EXPIRY_MARGIN_MS = 2000;
const RELOAD_MS = 10000;

/**
 * @typedef {object} Detail
 * @property {string[]} metrics
 * @property {number} step
 * @property {number} interval The finest step that is of use.
 *
 * @typedef {TimeRange & Detail & {following: boolean}} Need
 */

/**
 * @param {number} span
 * @param {number} interval
 * @param {number} series How many there are to show.
 */
export function stepFor(span, interval, series) {
  /** @param {number} step */
  const fits = step => span / step <= STEPS_ON_SCREEN &&
    series * (step > interval ? 3 : 1) * span / step <= VALUES_ON_SCREEN;
  return [interval, ...STEPS.filter(step => step > interval)].find(fits) || Math.max(...STEPS, interval);
}

/**
 * The whole range, then the parts of it that exist in shorter steps, then the step that is not over yet.
 * @param {TimeRange & Detail} load
 * @param {number} newest The end of all data.
 * @returns {Promise<Past[]>}
 */
async function fetchPasts(load, newest) {
  const { metrics, interval, until } = load;
  /**
   * @param {TimeRange} range
   * @param {number} step
   * @returns {Promise<Past>}
   */
  const fetchPast = (range, step) =>
    call('history', { metrics, extremes: step > interval, ...windowOf(range), step: step / 1000 });
  // Steps below a second exist only for the times when sampling ran that fast.
  const wanted = Math.max(load.step, 1000), whole = await fetchPast(load, wanted), pasts = [whole];
  for (const part of (whole.finer || []).slice(-FINER_PARTS_MAX)) {
    const from = stepAround(toMs(part.from) + EXPIRY_MARGIN_MS, toMs(whole.step)).until;
    if (from < toMs(part.until)) pasts.push(await fetchPast({ from, until: toMs(part.until) }, wanted));
  }
  let end = 0;
  for (let step = toMs(whole.step); step > Math.max(interval, 1000);) {
    const ends = pasts.map(past => past.count && toMs(past.start + past.count * past.step));
    end = Math.max(end, ...ends, stepAround(newest, step).from);
    step = STEPS.find(one => one >= Math.max(step / TAIL_STEPS, interval, 1000)) || interval;
    if (end < until) pasts.push(await fetchPast({ from: end, until }, step));
  }
  return load.step < 1000 ? [...pasts, await fetchPast(load, load.step)] : pasts;
}

export class Loader {
  /** @param {import('./feed.js').Feed} feed */
  constructor(feed) {
    this.feed = feed;
    this.store = new Store();
    /** @type {Need | null} */
    this.need = null;
    /** @type {(TimeRange & Detail & {newest: number, epoch: number}) | null} What the store has. */
    this.loaded = null;
    this.problem = '';
    this.fill = oneAtATime(() => this.load(), 50);
  }

  /** @param {Need | null} need */
  require(need) {
    this.need = need;
    if (this.isFilled()) this.problem = '';
    else this.fill();
  }

  isFilled() {
    const { need, loaded, feed } = this;
    if (!need || !loaded) return !need;
    return loaded.epoch === feed.epoch && loaded.step === need.step && loaded.interval === need.interval &&
      need.metrics.every(name => loaded.metrics.includes(name)) &&
      loaded.from <= need.from && loaded.until >= need.until && !this.hasRipened(need, loaded.newest);
  }

  /**
   * Whether a step on screen has ended, of which the store has only the first parts.
   * @param {Need} need
   * @param {number} loadedAt
   */
  hasRipened({ step, interval, until, following }, loadedAt) {
    const { bounds, machine: { hello } } = this.feed;
    const lengths = !following ? [step, Math.max(toMs(hello.sensitive_step) || 0, step)]
      : step > interval ? [Math.max(step, RELOAD_MS)] : [];
    return lengths.some(length =>
      Math.min(stepAround(until, length).until, Math.floor(bounds.until / length) * length) > loadedAt);
  }

  /** @param {Sample} sample */
  extend(sample) {
    const { need, loaded } = this;
    if (!need || !need.following || !loaded) return;
    const oldest = need.from - lengthOf(need) / 4 - RELOAD_MS;
    this.store.append(sample, oldest);
    loaded.from = Math.max(loaded.from, oldest);
    if (toMs(sample.time - sample.interval) > loaded.until) return;
    loaded.until = Math.max(loaded.until, toMs(sample.time));
  }

  async load() {
    const { need, feed } = this, { bounds, epoch } = feed;
    if (!need || this.isFilled()) return;
    // A margin, for panning and playing.
    const margin = Math.ceil(lengthOf(need) / 4), until = Math.min(need.until + margin, bounds.until);
    const load = { ...need, from: Math.max(need.from - (need.following ? 0 : margin), bounds.from), until };
    try {
      this.store.replace(await fetchPasts(load, bounds.until));
      this.loaded = { ...load, newest: bounds.until, epoch };
      this.problem = '';
      feed.recent.forEach(sample => this.extend(sample));
      feed.onChange();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.problem = error.message;
      feed.onChange();
      await sleep(RETRY_MS);
    }
  }
}
