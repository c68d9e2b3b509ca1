// The tab's one stream, and the clock that it drives: the daemon's, or a recording's.
// All else is asked again only when that clock moves, so a hidden tab or a stopped daemon causes no calls.

import { call, fetchMachine, subscribe } from './api.js';
import { Loader, stepFor } from './loader.js';
import { Question } from './question.js';
import { lengthOf, stepAround, toMs } from './store.js';

const MACHINE_MS = 10000;
const STATUS_MS = 3000;
const SILENCE_MS = 3000; // beyond the interval
const RECENT_SAMPLES = 50;

/** @param {Playback} playback */
const playTick = playback => Math.min(toMs(playback.step) || 1000, 1000);

export class Feed {
  /**
   * @param {Machine} machine
   * @param {Playback | null} playback
   * @param {() => void} onChange
   */
  constructor(machine, playback, onChange) {
    this.playback = playback;
    this.onChange = onChange;
    /** The end of the latest sample, or where the recording has played to. */
    this.now = 0;
    /** Grows when what was fetched may no longer hold: after a reconnection, or a clock that was set back. */
    this.epoch = 0;
    /** @type {Sample[]} To bridge the end of a history that was fetched meanwhile. */
    this.recent = [];
    this.charts = new Loader(this);
    /** The pinned step, which need not be on screen. */
    this.pin = new Loader(this);
    this.described = new Question(fetchMachine, onChange);
    this.firstMachine = machine;
    /** @type {Question<Status>} */
    this.status = new Question(() => call('status'), onChange);
    this.stream = { key: '', close() {} };
    /** Why the stream is broken, if that is known. */
    this.outage = '';
    this.silent = false;
    this.silenceTimer = 0;
    this.following = false;
    if (playback) setInterval(() => this.play(playback), playTick(playback));
  }

  get machine() {
    return this.described.answer || this.firstMachine;
  }

  /** The times that can be shown. The daemon decides how far back its history reaches. */
  get bounds() {
    if (this.playback) return { from: toMs(this.playback.start), until: toMs(this.playback.end) };
    return { from: 0, until: this.now };
  }

  /** Of the charts. */
  get step() {
    return this.charts.need ? this.charts.need.step : 1000;
  }

  /** Whether the clock has stopped for lack of data. */
  get stale() {
    return this.silent || Boolean(this.outage);
  }

  /**
   * Changes every so often, as a key for what has to be asked again and again.
   * @param {number} period
   */
  beat(period) {
    return [this.epoch, Math.floor(this.bounds.until / period)];
  }

  /**
   * @param {TimeRange & {metrics: string[], interval: number, following: boolean}} shown
   * @param {number | null} pinned
   */
  require(shown, pinned) {
    const { interval } = shown, about = this.machine.metrics, live = shown.following && !this.playback;
    const series = shown.metrics.reduce((sum, name) => sum + about[name].series, 0);
    const metrics = shown.metrics.length ? shown.metrics : ['-'];
    const need = { ...shown, metrics, step: stepFor(lengthOf(shown), interval, series), following: live };
    this.following = shown.following;
    this.charts.require(need);
    this.pin.require(pinned === null ? null : { ...need, from: pinned - 1, until: pinned, following: false });
    this.status.ask({}, this.beat(STATUS_MS));
    if (this.playback) return;
    this.described.ask({}, this.beat(MACHINE_MS));
    this.listen();
  }

  /**
   * The step that the charts have at that time, and the store with its figures.
   * @param {number} time
   */
  figuresAt(time) {
    const { store } = [this.charts, this.pin].find(one => one.need && one.store.stepAt(time)) || this.charts;
    const step = store.stepAt(time) || stepAround(time, this.step);
    const latest = !this.playback && this.following && step.until >= this.now && lengthOf(step) <= 1000;
    return { store, moment: { from: step.from, until: step.until, time, latest } };
  }

  /** A hidden page holds no subscription, and so no lease on faster sampling. */
  listen() {
    if (!this.charts.need || this.playback) return;
    const { metrics, interval } = this.charts.need, params = { metrics, interval: interval / 1000 };
    const key = document.hidden ? '' : JSON.stringify(params);
    if (key === this.stream.key) return;
    if (!key) clearTimeout(this.silenceTimer);
    else if (!this.stream.key) this.awaitSample(interval);
    this.stream.close();
    const close = !key ? () => {} : subscribe(params, {
      connected: () => this.forget(),
      sample: sample => this.take(sample),
      offline: why => {
        this.outage = why;
        this.onChange();
      },
    });
    this.stream = { key, close };
  }

  /** @param {number} interval */
  awaitSample(interval) {
    clearTimeout(this.silenceTimer);
    this.silenceTimer = setTimeout(() => {
      this.silent = true;
      this.onChange();
    }, interval + SILENCE_MS);
  }

  forget() {
    this.epoch++;
    this.recent = [];
  }

  /** @param {Sample} sample */
  take(sample) {
    if (toMs(sample.time) < this.now || this.silent) this.forget();
    this.now = toMs(sample.time);
    this.outage = '';
    this.silent = false;
    this.awaitSample(toMs(sample.interval));
    this.recent = [...this.recent.slice(-RECENT_SAMPLES), sample];
    this.charts.extend(sample);
    this.onChange();
  }

  /** @param {Playback} playback */
  play(playback) {
    if (!this.following || document.hidden || this.now >= toMs(playback.end)) return;
    this.now = Math.min(this.now + playTick(playback), toMs(playback.end));
    this.onChange();
  }
}
