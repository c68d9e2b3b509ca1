// Ties the view, the data and the panels together. Every change leads to one render(), which works out the
// one moment that all panels show.

import { Controls } from './controls.js';
import { Diagram } from './diagram.js';
import { byId, showText } from './dom.js';
import { Feed } from './feed.js';
import { Findings } from './findings.js';
import { showCaveats, showMissing } from './lacks.js';
import { Lane } from './lane.js';
import { Marks } from './marks.js';
import { Moves, clamp } from './moves.js';
import { metricOf } from './notation.js';
import { diagramMetrics } from './parts.js';
import { showSources } from './sources.js';
import { toMs } from './store.js';
import { Table } from './table.js';
import { PROCESSES, WORKLOADS } from './tables.js';
import { theme } from './theme.js';
import { Timeline } from './timeline.js';
import { useZone } from './times.js';
import { formatView, hasMetric, parseView, viewCharts } from './view.js';
import { VIEWS } from './views.js';

const ADDRESS_DELAY_MS = 150; // browsers limit how often it may be replaced
const DRAWN_BEYOND = 200; // pixels outside the window

/**
 * @typedef {import('./view.js').View} View
 *
 * @typedef {object} Scene What one render() shows.
 * @property {View} view
 * @property {Feed} feed
 * @property {TimeRange} range
 * @property {Moment} moment
 * @property {import('./store.js').Store} store It has the moment's figures.
 */

export class Page {
  /**
   * @param {Machine} machine
   * @param {Playback | null} playback
   * @param {number} now The daemon's clock, which through a tunnel need not be the browser's.
   */
  constructor(machine, playback, now) {
    const age = playback ? toMs(playback.end - playback.start) : now - toMs(machine.hello.started);
    this.feed = new Feed(machine, playback, () => this.schedule());
    this.feed.now = now;
    this.moves = new Moves(this);
    this.defaultSpan = age > 120e3 ? 300e3 : 60e3;
    this.view = this.readAddress();
    if (playback) this.feed.now = toMs(playback.at || 0) || this.moves.playStart();
    this.controls = new Controls(this);
    this.timeline = new Timeline(this.moves, () => this.schedule());
    this.findings = new Findings(this);
    this.marks = new Marks(mark => this.findings.choose(mark));
    this.diagram = new Diagram(charts => this.open(charts));
    this.processes = new Table(PROCESSES, this);
    this.workloads = new Table(WORKLOADS, this);
    this.processes.table.id = 'tasks';
    this.processes.time.id = 'tasks-time';
    this.processes.note.id = 'tasks-note';
    byId('processes').append(this.processes.root);
    byId('workloads').append(this.workloads.root);
    /** @type {Lane[]} */
    this.lanes = [];
    this.lanesKey = '';
    this.frame = 0;
    this.addressTimer = 0;
    addEventListener('hashchange', () => this.change(this.readAddress()));
    addEventListener('scroll', () => this.schedule());
    document.addEventListener('visibilitychange', () => this.feed.listen());
    new ResizeObserver(() => this.schedule()).observe(document.body);
  }

  readAddress() {
    const { view, complaint } = parseView(location.hash, this.defaultSpan);
    showText(byId('link-note'), complaint);
    return { ...view, span: this.moves.fit(view.span) };
  }

  writeAddress() {
    history.replaceState(null, '', formatView(this.view));
  }

  /** The finest step that is asked for. */
  get interval() {
    const { playback, machine } = this.feed;
    return playback ? toMs(playback.step) || 1000 : Math.max(this.view.interval, toMs(machine.hello.step));
  }

  /** @param {Partial<View>} changes */
  change(changes) {
    this.view = { ...this.view, ...changes };
    this.view.span = this.moves.fit(this.view.span);
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => this.writeAddress(), ADDRESS_DELAY_MS);
    this.schedule();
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
    const present = charts.filter(chart => hasMetric(this.feed.machine, metricOf(chart)));
    this.navigate({ name: 'custom', custom: present.length ? present : charts.slice(0, 1) });
    this.revealCharts();
  }

  /** Once they are drawn. */
  revealCharts() {
    requestAnimationFrame(() => byId('charts').scrollIntoView({ block: 'nearest' }));
  }

  schedule() {
    this.frame = this.frame || requestAnimationFrame(() => {
      this.frame = 0;
      this.render();
    });
  }

  /** @param {ChartSpec[]} charts */
  arrange(charts) {
    const { view, feed } = this, key = JSON.stringify([view.name, charts]), custom = view.name === 'custom';
    if (key === this.lanesKey) return;
    this.lanesKey = key;
    this.lanes.forEach(lane => lane.destroy());
    /** @param {number} index */
    const remover = index => () => this.navigate({ custom: this.view.custom.filter((_, i) => i !== index) });
    this.lanes = charts.map((chart, i) =>
      new Lane(chart, feed.machine, line => this.open([line]), custom ? remover(i) : null));
    byId('lanes').style.setProperty('--count', String(charts.length));
    byId('lanes').replaceChildren(...this.lanes.map(lane => lane.root));
    showText(byId('empty'), custom && !charts.length ? 'Choose metrics, or click a part above.' : '');
  }

  /**
   * Asks for what the view needs, and gives what there is so far.
   * @param {ChartSpec[]} charts
   * @param {number | null} cursor
   * @returns {Scene}
   */
  stage(charts, cursor) {
    const { view, feed, moves: { range, clock } } = this, { from, until } = feed.bounds;
    const names = charts.flatMap(chart => Object.keys(chart.metrics).concat(chart.limit || []));
    const metrics = [...new Set([...diagramMetrics(feed.machine), ...names])]
      .filter(name => name in feed.machine.metrics).sort();
    /** @param {number} time */
    const within = time => clamp(time, from + 1, until);
    feed.require({ ...range, metrics, interval: this.interval, following: view.end === null },
      view.pinned === null ? null : within(view.pinned));
    return { view, feed, range, ...feed.figuresAt(within(cursor === null ? clock : cursor)) };
  }

  render() {
    const { view, feed, timeline, findings } = this, { charts, missing } = viewCharts(view, feed.machine);
    timeline.range = this.moves.range;
    const cursor = timeline.hovered === null ? view.pinned : timeline.hovered;
    const scene = this.stage(charts, cursor), { range } = scene, workloads = view.name === 'workloads';
    useZone(view.zone);
    this.arrange(charts);
    this.controls.draw(scene);
    // What lies above the charts must not move them from under the pointer.
    const panel = byId('why');
    panel.style.height = timeline.pointer ? panel.style.height || `${panel.offsetHeight}px` : '';
    findings.draw(scene);
    document.body.dataset.view = view.name;
    timeline.draw(scene, cursor !== null || scene.moment.time < range.until);
    this.marks.draw(findings.entries, range, findings.chosen);
    for (const lane of this.lanes) {
      const box = lane.root.getBoundingClientRect();
      if (box.top > innerHeight + DRAWN_BEYOND || box.bottom < -DRAWN_BEYOND) continue;
      lane.draw(scene, theme(), timeline.pointer && timeline.pointer.y);
    }
    showCaveats(byId('left-out'), charts, feed, range);
    showMissing(byId('missing'), missing, feed);
    const lacksMain = view.name !== 'overview' && missing.length && missing[0] === VIEWS[view.name].charts[0];
    byId('missing').classList.toggle('first', Boolean(lacksMain));
    showSources(feed.status.answer);
    if (!workloads) this.diagram.draw(scene);
    (workloads ? this.workloads : this.processes).draw(scene);
  }
}
