// Ties the view, the data and the panels together. Every change leads to one render().

import { Controls } from './controls.js';
import { Diagram } from './diagram.js';
import { byId, showText } from './dom.js';
import { Feed } from './feed.js';
import { Lane } from './lane.js';
import { diagramMetrics } from './parts.js';
import { toMs } from './store.js';
import { TaskTable } from './tasks.js';
import { theme } from './theme.js';
import { Timeline } from './timeline.js';
import { SPAN_MAX, SPAN_MIN, formatView, hasMetric, parseView, viewCharts } from './view.js';

const ADDRESS_DELAY_MS = 150; // browsers limit how often it may be replaced

/** @typedef {import('./view.js').View} View */

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
const clamp = (value, low, high) => Math.round(Math.min(Math.max(value, low), high));

export class Page {
  /**
   * @param {Machine} machine
   * @param {Playback | null} playback
   * @param {number} now The daemon's clock, which through a tunnel need not be the browser's.
   */
  constructor(machine, playback, now) {
    this.feed = new Feed(machine, playback, () => this.schedule());
    const age = playback ? toMs(playback.end - playback.start) : now - toMs(machine.hello.started);
    const defaultSpan = age > 120e3 ? 300e3 : 60e3;
    this.view = parseView(location.hash, defaultSpan);
    this.view.span = playback ? this.fit(this.view.span) : this.view.span;
    this.feed.now = playback ? toMs(playback.at || 0) || this.playStart() : now;
    this.controls = new Controls(this);
    this.timeline = new Timeline(this);
    this.tasks = new TaskTable();
    this.diagram = new Diagram(charts => this.open(charts));
    /** @type {Lane[]} */
    this.lanes = [];
    this.lanesKey = '';
    this.frame = 0;
    this.addressTimer = 0;
    addEventListener('hashchange', () => this.change(parseView(location.hash, defaultSpan)));
    addEventListener('scroll', () => this.schedule());
    document.addEventListener('visibilitychange', () => this.feed.listen());
    new ResizeObserver(() => this.schedule()).observe(byId('lanes'));
  }

  /** A recording starts with something to see, and something left to play. */
  playStart() {
    const { from, until } = this.feed.bounds;
    return from + Math.round(Math.min(this.view.span, (until - from) / 2) / 1000) * 1000;
  }

  get range() {
    const until = this.view.end === null ? this.feed.now : this.view.end;
    return { from: until - this.view.span, until };
  }

  /** The finest step that is asked for. */
  get interval() {
    const { playback, machine } = this.feed;
    return playback ? toMs(playback.step) || 1000 : Math.max(this.view.interval, toMs(machine.hello.step));
  }

  get step() {
    return this.feed.store.step || this.interval;
  }

  /** @param {number} span */
  fit(span) {
    const { from, until } = this.feed.bounds;
    return clamp(Math.min(span, until - from), SPAN_MIN, SPAN_MAX);
  }

  /** @param {Partial<View>} changes */
  change(changes) {
    this.view = { ...this.view, ...changes };
    this.view.span = this.fit(this.view.span);
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => this.writeAddress(), ADDRESS_DELAY_MS);
    this.schedule();
  }

  writeAddress() {
    history.replaceState(null, '', formatView(this.view));
  }

  /**
   * A change that the browser's Back button undoes.
   * @param {Partial<View>} changes
   */
  navigate(changes) {
    this.writeAddress();
    this.change(changes);
    history.pushState(null, '', formatView(this.view));
  }

  /** @param {string[]} charts */
  open(charts) {
    const present = charts.filter(chart => hasMetric(this.feed.machine, chart.split(';')[0]));
    this.navigate({ name: 'custom', custom: present.length ? present : charts.slice(0, 1) });
    byId('views').scrollIntoView({ block: 'nearest' });
  }

  /** @param {TimeRange} range */
  show(range) {
    const span = this.fit(range.until - range.from), { from, until } = this.feed.bounds;
    this.change({ span, end: clamp((range.from + range.until + span) / 2, from + span, until) });
  }

  /**
   * @param {number} factor
   * @param {number | null} [around] By default the pinned cursor; else the present, or the middle.
   */
  zoom(factor, around = this.view.pinned) {
    const { from, until } = this.range, span = this.fit(this.view.span * factor);
    const centre = around !== null && around >= from && around <= until ? around : null;
    if (centre === null && this.view.end === null) return this.change({ span });
    const fixed = centre === null ? (from + until) / 2 : centre;
    const end = fixed + (until - fixed) * span / this.view.span;
    return this.show({ from: end - span, until: end });
  }

  /** @param {number} share */
  pan(share) {
    const { from, until } = this.range, shift = share * this.view.span;
    if (!this.feed.playback && share > 0 && until + shift >= this.feed.now) this.change({ end: null });
    else this.show({ from: from + shift, until: until + shift });
  }

  /** @param {number | null} time */
  pin(time) {
    this.change({ pinned: time, end: time === null ? this.view.end : this.range.until });
  }

  /** @param {number} steps */
  nudge(steps) {
    const { from, until } = this.range, { pinned } = this.view, { step } = this;
    const inside = pinned !== null && pinned >= from && pinned <= until;
    const time = Math.min(inside ? pinned + steps * step : until - step / 2, this.feed.bounds.until - 1);
    if (time < from || time > until) this.show({ from: from + steps * step, until: until + steps * step });
    this.pin(time);
  }

  /** @param {boolean} [following] */
  follow(following) {
    const { feed, range } = this, ended = Boolean(feed.playback) && range.until >= feed.bounds.until;
    if (following === undefined && this.view.end === null && !ended) return this.change({ end: feed.now });
    if (feed.playback) feed.now = ended ? this.playStart() : range.until;
    return this.change({ end: null, pinned: null });
  }

  hover() {
    this.schedule();
  }

  schedule() {
    this.frame = this.frame || requestAnimationFrame(() => {
      this.frame = 0;
      this.render();
    });
  }

  /** @param {ChartSpec[]} charts */
  arrange(charts) {
    const { view, feed } = this, key = JSON.stringify([view.name, charts]);
    if (key === this.lanesKey) return;
    this.lanesKey = key;
    this.lanes.forEach(lane => lane.destroy());
    /** @param {number} index */
    const remover = index => () => this.navigate({ custom: this.view.custom.filter((_, i) => i !== index) });
    const custom = view.name === 'custom';
    this.lanes = charts.map((chart, i) => new Lane(chart, feed.machine, custom ? remover(i) : null));
    byId('lanes').style.setProperty('--count', String(charts.length));
    byId('lanes').replaceChildren(...this.lanes.map(lane => lane.root));
    showText(byId('empty'), charts.length ? '' : custom
      ? 'Choose metrics, or click a part of the machine.' : 'Nothing here is measured. Sources says why.');
  }

  render() {
    const { view, feed, range, timeline } = this, charts = viewCharts(view, feed.machine);
    const names = [...diagramMetrics(feed.machine), ...charts.flatMap(chart => Object.keys(chart.metrics))];
    const metrics = [...new Set(names)].filter(name => name in feed.machine.metrics).sort();
    feed.require({ ...range, metrics, interval: this.interval, following: view.end === null });
    this.arrange(charts);
    this.controls.draw();

    timeline.range = range;
    const cursor = timeline.hovered === null ? view.pinned : timeline.hovered;
    const moment = cursor === null ? range.until - 1 : cursor;
    const look = [theme(), byId('lanes').clientWidth, devicePixelRatio].join();
    timeline.draw(range, cursor, this.step);
    for (const lane of this.lanes) {
      const box = lane.root.getBoundingClientRect();
      if (box.top > innerHeight + 200 || box.bottom < -200) continue;
      lane.draw(feed, range, look, moment, timeline.pointer && timeline.pointer.y);
    }
    this.diagram.draw(feed, range, moment);
    this.tasks.show(moment, Boolean(feed.playback) || moment < feed.now - 1000, feed.machine.hello);
  }
}
