// Keeps the store filled for what is on screen, and keeps the clock: the daemon's, or a recording's.

import { ApiError, TOO_LARGE, call, fetchMachine, oneAtATime, subscribe } from './api.js';
import { Store, toMs } from './store.js';

const STEPS = [100, 200, 500, 1e3, 2e3, 5e3, 1e4, 2e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5];
const STEPS_ON_SCREEN = 450;
const POINTS_PER_REQUEST = 400000; // below the daemon's limit
const REFRESH_MS = 10000;

/** @typedef {TimeRange & {metrics: string[], interval: number, following: boolean}} Need */
/** @typedef {TimeRange & {metrics: string[], step: number, extremes: boolean}} Load */

/** @param {Playback} playback */
const playTick = playback => Math.min(toMs(playback.step) || 1000, 1000);

/**
 * Splits the request until the daemon takes it, and as a last resort makes it coarser.
 * @param {Load} load
 * @param {Record<string, About>} about
 * @returns {Promise<Past[]>}
 */
async function fetchPasts(load, about) {
  const { metrics, step, extremes } = load, half = metrics.length >> 1;
  const series = metrics.reduce((sum, name) => sum + about[name].series, 0);
  if (series * (extremes ? 3 : 1) * (load.until - load.from) / step <= POINTS_PER_REQUEST ||
      step > load.until - load.from) {
    const times = { since: load.from / 1000, until: load.until / 1000, step: step / 1000 };
    try {
      return metrics.length ? [await call('history', { metrics, extremes, ...times })] : [];
    } catch (error) {
      const tooLarge = error instanceof ApiError && error.status === TOO_LARGE;
      if (!tooLarge || step > load.until - load.from) throw error;
    }
  }
  if (half === 0) return fetchPasts({ ...load, step: step * 2 }, about);
  const first = await fetchPasts({ ...load, metrics: metrics.slice(0, half) }, about);
  return first.concat(await fetchPasts({ ...load, metrics: metrics.slice(half) }, about));
}

export class Feed {
  /**
   * @param {Machine} machine
   * @param {Playback | null} playback
   * @param {() => void} onChange
   */
  constructor(machine, playback, onChange) {
    this.machine = machine;
    this.playback = playback;
    this.onChange = onChange;
    this.store = new Store();
    /** The end of the latest sample, or where the recording has played to. */
    this.now = Date.now();
    /** Why there is no fresh data; empty if all is well. */
    this.problem = '';
    /** @type {Need | null} */
    this.need = null;
    /** @type {Load | null} What the store was last filled with. */
    this.loaded = null;
    /** @type {Sample[]} To bridge the end of a history that was fetched meanwhile. */
    this.recent = [];
    this.loadError = '';
    this.stream = { key: '', close() {} };
    this.fill = oneAtATime(() => this.load(), 50);
    setInterval(() => this.refreshMachine(), REFRESH_MS);
    if (playback) setInterval(() => this.play(playback), playTick(playback));
  }

  /** The times that can be shown. The daemon decides how far back its ring reaches. */
  get bounds() {
    if (this.playback) return { from: toMs(this.playback.start), until: toMs(this.playback.end) };
    return { from: 0, until: this.now };
  }

  /** @param {Need} need */
  require(need) {
    this.need = need;
    this.listen();
    if (this.missing()) this.fill();
  }

  /** A hidden page holds no subscription, and so no lease on faster sampling. */
  listen() {
    if (!this.need || this.playback) return;
    const { metrics, interval } = this.need;
    const params = { metrics: metrics.length ? metrics : ['none'], interval: interval / 1000 };
    const key = document.hidden ? '' : JSON.stringify(params);
    if (key === this.stream.key) return;
    this.stream.close();
    const close = !key ? () => {} : subscribe(params, {
      connected: () => this.connected(),
      sample: sample => this.take(sample),
      offline: why => this.report(why),
    });
    this.stream = { key, close };
  }

  /** @param {string} problem */
  report(problem) {
    this.problem = problem;
    this.onChange();
  }

  connected() {
    this.loaded = null;
    this.recent = [];
    this.refreshMachine();
    this.report('');
  }

  /** Devices come and go. A failure here shows in the stream too. */
  async refreshMachine() {
    if (document.hidden || this.playback) return;
    const machine = await fetchMachine().catch(() => this.machine);
    if (JSON.stringify(machine) === JSON.stringify(this.machine)) return;
    this.machine = machine;
    this.onChange();
  }

  /** @param {Sample} sample */
  take(sample) {
    if (toMs(sample.time) < this.now) this.loaded = null; // the clock was set back
    this.now = toMs(sample.time);
    this.recent = [...this.recent.slice(-20), sample];
    if (!this.need || !this.need.following) return;
    if (this.loaded) this.extend(this.loaded, this.need, sample);
    this.onChange();
  }

  /**
   * Samples are as good as history at the finest step. At a coarser one they only bridge to the next load.
   * @param {Load} loaded
   * @param {Need} need
   * @param {Sample} sample
   */
  extend(loaded, need, sample) {
    const oldest = need.from - (need.until - need.from) / 4 - REFRESH_MS;
    const adjoins = toMs(sample.time - sample.interval) <= loaded.until;
    this.store.append(sample, oldest, loaded.extremes ? 'pending' : 'not received');
    loaded.from = Math.max(loaded.from, oldest);
    if (loaded.extremes) return;
    this.store.step = loaded.step;
    if (adjoins) loaded.until = Math.max(loaded.until, toMs(sample.time));
  }

  /** @param {Playback} playback */
  play(playback) {
    if (!this.need || !this.need.following || document.hidden || this.now >= toMs(playback.end)) return;
    this.now = Math.min(this.now + playTick(playback), toMs(playback.end));
    this.onChange();
  }

  /** @returns {Load | null} What to fetch, with a margin for panning, unless the store has it. */
  missing() {
    if (!this.need) return null;
    const { from, until, metrics, interval, following } = this.need, { loaded, bounds } = this;
    const span = until - from, margin = span / 4;
    const step = STEPS.find(one => one >= Math.max(interval, span / STEPS_ON_SCREEN)) || Math.max(...STEPS);
    const bridged = following && !this.playback && step > interval ? Math.max(step, REFRESH_MS) : 0;
    if (loaded && loaded.step === step && metrics.every(name => loaded.metrics.includes(name)) &&
        loaded.from <= Math.max(from, bounds.from) && loaded.until + bridged >= until) return null;
    // Live, the margin is left out: it could reach into a coarser part of the ring.
    const first = Math.max(from - (following ? 0 : margin), bounds.from, 1);
    const last = Math.max(Math.min(until + margin, bounds.until), first + step);
    return { from: first, until: last, metrics, step, extremes: step > interval };
  }

  async load() {
    const load = this.missing();
    if (!load) return;
    try {
      // Steps below a second exist only for the times when sampling ran that fast.
      const loads = load.step < 1000 ? [{ ...load, step: 1000 }, load] : [load];
      this.store.replace((await Promise.all(loads.map(one => fetchPasts(one, this.machine.metrics)))).flat());
      this.loaded = load;
      this.loadError = '';
      const { need } = this;
      if (need && need.following) this.recent.forEach(sample => this.extend(load, need, sample));
      this.onChange();
    } catch (error) {
      this.loadError = /** @type {Error} */ (error).message;
      this.onChange();
      await new Promise(resolve => setTimeout(resolve, 2000));
    }
  }
}
