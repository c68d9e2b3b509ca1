// The time on screen, and the ways to move through it. None of them leaves what there is to show.

import { lengthOf } from './store.js';
import { SPAN_MAX, SPAN_MIN } from './view.js';

const VISIT_SPAN_MIN = 60e3;

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.round(Math.min(Math.max(value, low), high));

export class Moves {
  /** @param {import('./page.js').Page} page */
  constructor(page) {
    this.page = page;
  }

  /** The time that is shown where there is no cursor. */
  get clock() {
    const { view, feed } = this.page;
    return view.end === null ? feed.now : Math.min(view.end, feed.bounds.until);
  }

  /** It ends at the clock, unless it would then begin before the recording. */
  get range() {
    const { view: { span }, feed: { bounds } } = this.page;
    const until = clamp(this.clock, bounds.from + span, bounds.until);
    return { from: until - span, until };
  }

  /** A recording starts with something to see, and something left to play. */
  playStart() {
    const { view, feed: { bounds } } = this.page;
    return bounds.from + Math.round(Math.min(view.span, lengthOf(bounds) / 2) / 1000) * 1000;
  }

  /** @param {number} span */
  fit(span) {
    return clamp(span, Math.min(SPAN_MIN, this.longest), this.longest);
  }

  get longest() {
    return Math.min(lengthOf(this.page.feed.bounds), SPAN_MAX);
  }

  /**
   * The view that has this range in its middle.
   * @param {TimeRange} range
   * @param {number} span
   */
  around(range, span) {
    const { from, until } = this.page.feed.bounds, fitted = this.fit(span);
    return { span: fitted, end: clamp((range.from + range.until + fitted) / 2, from + fitted, until) };
  }

  /**
   * The view with the cursor in the middle of this range. The charts move only if they must, and zoom in only
   * if their steps would blur it.
   * @param {TimeRange} target
   */
  toward(target) {
    const { range, page: { view, feed, interval } } = this, length = lengthOf(target);
    const pinned = Math.min(target.from + Math.ceil(length / 2000) * 1000, target.until);
    if (feed.step > Math.max(interval, 1000) && length < 2 * feed.step) {
      return { ...this.around(target, Math.max(5 * length, VISIT_SPAN_MIN)), pinned };
    }
    const inView = target.from >= range.from - 1000 && target.until <= range.until;
    return { ...inView ? { end: this.clock } : this.around(target, Math.max(view.span, length)), pinned };
  }

  /**
   * Holds the charts on this range.
   * @param {TimeRange} range
   */
  show(range) {
    this.page.change(this.around(range, lengthOf(range)));
  }

  /**
   * @param {number} factor
   * @param {number | null} [around] By default the pinned cursor; else the present, or the middle.
   */
  zoom(factor, around = this.page.view.pinned) {
    const { from, until } = this.range, { view } = this.page, span = this.fit(view.span * factor);
    const centre = around !== null && around >= from && around <= until ? around : null;
    if (centre === null && view.end === null) return this.page.change({ span });
    const fixed = centre === null ? (from + until) / 2 : centre;
    const end = fixed + (until - fixed) * span / view.span;
    return this.show({ from: end - span, until: end });
  }

  /**
   * Keeps a pinned cursor that is on screen in view.
   * @param {number} span
   */
  setSpan(span) {
    const { view } = this.page;
    if (view.pinned === null || view.end === null) this.page.change({ span });
    else this.zoom(span / view.span);
  }

  /** @param {number} share Of the range. */
  pan(share) {
    const { from, until } = this.range, { view, feed } = this.page, shift = share * view.span;
    if (!feed.playback && share > 0 && until + shift >= feed.now) this.page.change({ end: null });
    else this.show({ from: from + shift, until: until + shift });
  }

  /** @param {number | null} time */
  pin(time) {
    this.page.change({ pinned: time, end: time === null ? this.page.view.end : this.clock });
  }

  /** @param {-1 | 1} direction Moves the pinned cursor by one step. */
  nudge(direction) {
    const { from, until } = this.range, { view: { pinned }, feed } = this.page, { bounds } = feed;
    const inside = pinned !== null && pinned >= from && pinned <= until;
    const { moment } = feed.figuresAt(inside ? pinned : this.clock);
    const beside = clamp(direction < 0 ? moment.from : moment.until + 1, bounds.from + 1, bounds.until);
    const next = inside ? feed.figuresAt(beside).moment : moment;
    const time = clamp((next.from + next.until) / 2, bounds.from + 1, bounds.until);
    const shift = time < from ? next.from - from : time > until ? next.until - until : 0;
    if (shift) this.show({ from: from + shift, until: until + shift });
    this.pin(time);
  }

  /** @param {boolean} [following] Without it, toggles. */
  follow(following) {
    const { page, clock } = this, { feed } = page;
    const ended = Boolean(feed.playback) && clock >= feed.bounds.until;
    if (following === undefined && page.view.end === null && !ended) return page.change({ end: clock });
    if (feed.playback) feed.now = ended ? this.playStart() : clock;
    return page.change({ end: null, pinned: null });
  }
}
