// The machine as a diagram of buttons, each coloured by its load at the cursor.

import { byId, element, setText } from './dom.js';
import { combine, groups } from './folds.js';
import { formatPoint, formatValue } from './format.js';
import { choose } from './lines.js';
import * as parts from './parts.js';
import { highest } from './plot.js';
import { pointAt } from './store.js';
import { loadColor, loadInk } from './theme.js';
import { hasMetric } from './view.js';

const CHIPS_MAX = 12; // disks, and interfaces
const QUIET_BYTES_PER_SECOND = 1e8; // an interface with less never looks fully loaded

/** @typedef {import('./parts.js').Part} Part */
/** @typedef {import('./parts.js').Gauge} Gauge */
/** @typedef {import('./feed.js').Feed} Feed */
/** @typedef {import('./page.js').Scene} Scene */

/** @param {string} metric */
const isRatio = metric => metric.endsWith('_ratio');

/**
 * The names of the busiest disks or interfaces in what is loaded, and how many others there are.
 * @param {Feed} feed
 * @param {string} metric
 * @param {string} label
 */
function busiest(feed, metric, label) {
  /** @type {Map<string, number>} */
  const peaks = new Map();
  for (const { labels, points } of feed.charts.store.series(metric)) {
    if (labels.interface === 'lo') continue;
    const before = peaks.get(labels[label]) || 0;
    peaks.set(labels[label], points.reduce((peak, point) => point.value > peak ? point.value : peak, before));
  }
  const names = [...peaks].sort((a, b) => b[1] - a[1]).slice(0, CHIPS_MAX).map(([name]) => name).sort();
  return { names, others: peaks.size - names.length };
}

export class Diagram {
  /** @param {(charts: string[]) => void} onOpen */
  constructor(onOpen) {
    this.onOpen = onOpen;
    /** @type {{part: Part, button: HTMLElement, value: HTMLElement}[]} */
    this.items = [];
    this.layout = '';
    /** @type {WeakMap<object, Map<string, Point[]>>} By the version of a store, then by gauge. */
    this.points = new WeakMap();
    this.version = {};
  }

  /** @param {Part} part */
  button(part) {
    const value = element('b', '');
    const button = element('button', `part ${part.kind}`, element('span', '', part.label), value);
    if (part.kind === 'socket') value.before(element('small', '', part.detail));
    // There can be hundreds; their socket's button leads to the same figures.
    if (part.kind === 'cpu' || part.kind === 'channel') button.tabIndex = -1;
    button.onclick = () => this.onOpen(part.charts);
    this.items.push({ part, button, value });
    return button;
  }

  /**
   * The GPUs, NPUs and other devices whose address passes the test.
   * @param {Topology} topology
   * @param {(address: string) => boolean} test
   * @param {Stack} [stack]
   */
  devices(topology, test, stack) {
    const gpus = topology.gpus.filter(gpu => test(gpu.id)), npus = topology.npus.filter(npu => test(npu.id));
    const known = [...gpus, ...npus].map(one => one.id);
    const others = parts.endpoints(topology).filter(({ id }) => test(id) && !known.includes(id))
      .map(one => parts.devicePart(topology, one, stack));
    return [...gpus.map(parts.gpuPart), ...npus.map(parts.npuPart), ...others].map(part => this.button(part));
  }

  /**
   * @param {Topology} topology
   * @param {Stack} stack
   */
  branch(topology, stack) {
    /** @param {string} address */
    const below = address => (stack.devices || []).includes(address);
    const devices = this.devices(topology, below, stack);
    return element('div', 'branch', this.button(parts.stackPart(stack)), ...devices);
  }

  /**
   * @param {Machine} machine
   * @param {Topology['sockets'][0]} socket
   */
  socket(machine, socket) {
    const { topology } = machine, cpus = topology.cpus.filter(cpu => cpu.socket === socket.id);
    const cores = element('div', 'cores', ...groups(cpus, cpu => cpu.core).map(threads =>
      element('div', 'core', ...threads.map(cpu => this.button(parts.cpuPart(cpu))))));
    const count = cores.children.length;
    cores.style.setProperty('--columns', String(Math.ceil(count / Math.ceil(count / 32))));
    const chip = element('div', 'package', this.button(parts.socketPart(socket)), cores);
    const column = element('div', 'column', chip);
    if (hasMetric(machine, 'dram_bytes_per_second')) {
      const memory = parts.memoryParts(topology, socket.id).map(one => this.button(one));
      column.prepend(element('div', 'above', ...memory));
    }
    const branches = topology.stacks.filter(stack => Number(stack.socket) === socket.id)
      .map(stack => this.branch(topology, stack));
    if (branches.length) column.append(element('div', 'below', ...branches));
    return column;
  }

  /**
   * The links between this socket and later ones, in both directions, and its own with an unknown far end.
   * @param {Topology} topology
   * @param {number} socket
   */
  links(topology, socket) {
    const last = socket === topology.sockets[topology.sockets.length - 1].id;
    const buttons = topology.links.filter(link => {
      const ends = [link.socket, link.peer_socket].filter(end => end !== undefined).map(Number);
      return Math.min(...ends) === socket;
    }).sort((a, b) => Number(a.link) - Number(b.link)).map(link => {
      const button = this.button(parts.linkPart(link));
      button.classList.add(Number(link.socket) === socket && !last ? 'rightward' : 'leftward');
      return button;
    });
    return buttons.length ? [element('div', 'links', ...buttons)] : [];
  }

  /**
   * @param {{names: string[], others: number}} chosen
   * @param {(name: string) => Part} partOf
   */
  chips({ names, others }, partOf) {
    const rest = others ? [element('span', 'muted', `and ${others} less busy`)] : [];
    return [...names.map(name => this.button(partOf(name))), ...rest];
  }

  /** @param {Feed} feed */
  build(feed) {
    const { machine } = feed, { topology } = machine;
    const disks = busiest(feed, 'disk_busy_ratio', 'device');
    const interfaces = busiest(feed, 'network_bytes_per_second', 'interface');
    const layout = JSON.stringify([topology, disks, interfaces, hasMetric(machine, 'dram_bytes_per_second')]);
    if (layout === this.layout) return;
    this.layout = layout;
    this.items = [];
    const placed = topology.stacks.flatMap(stack => stack.devices || []);
    const sockets = topology.sockets
      .flatMap(one => [this.socket(machine, one), ...this.links(topology, one.id)]);
    /** @type {[string, HTMLElement[]][]} */
    const shelves = [
      ['Devices', this.devices(topology, address => !placed.includes(address))],
      ['GPU instances', topology.gpus.flatMap(parts.instanceParts).map(part => this.button(part))],
      ['Fabric', topology.fabric.map(port => this.button(parts.portPart(port)))],
      ['Disks', this.chips(disks, parts.diskPart)],
      ['Network', this.chips(interfaces, parts.interfacePart)],
    ];
    byId('diagram').replaceChildren(element('div', 'sockets', ...sockets), element('div', 'shelves',
      ...shelves.filter(shelf => shelf[1].length).map(([title, buttons]) =>
        element('div', 'shelf', element('span', 'muted', title), ...buttons))));
  }

  /**
   * @param {Scene} scene
   * @param {Gauge} gauge
   * @param {import('./folds.js').Fold} [fold]
   */
  pointsOf({ store, feed }, { metric, where }, fold = isRatio(metric) ? 'mean' : 'sum') {
    const key = JSON.stringify([metric, where, fold]), known = this.points.get(store.version) || new Map();
    const chosen = () => choose(store.series(metric), where, feed.machine.topology).map(one => one.points);
    if (!known.has(key)) known.set(key, combine(chosen(), fold));
    this.points.set(store.version, known);
    return /** @type {Point[]} */ (known.get(key));
  }

  /**
   * @param {Scene} scene
   * @param {Gauge | null | undefined} gauge
   * @param {import('./folds.js').Fold} [fold]
   */
  read(scene, gauge, fold) {
    return gauge ? pointAt(this.pointsOf(scene, gauge, fold), scene.moment) : undefined;
  }

  /**
   * The daemon's figure for the load, and what it means if that is near the resource's limit.
   * @param {Scene} scene
   * @param {import('./parts.js').Load} load
   * @param {number} traffic The part's own.
   */
  resourceLoad(scene, { resource: name, where, among }, traffic) {
    const resource = scene.feed.machine.resources[name];
    const point = this.read(scene, { metric: resource.metric, where }, resource.fold);
    const whole = this.read(scene, among && among.whole);
    const share = (point ? point.value : NaN) * (among && whole ? traffic * among.parts / whole.value : 1);
    const sure = Number.isFinite(share) && !(resource.needs_capacity && point && point.rough);
    const words = sure ? `${formatValue(share, 'ratio')} ${resource.measure}` : point && resource.if_guessed;
    const near = sure && share >= resource.limit;
    return { share, sure, near, words: near ? `${words}: ${resource.advice}` : words };
  }

  /**
   * An interface whose speed is unknown is measured against the busiest one on screen.
   * @param {Scene} scene
   * @param {Gauge} gauge
   * @param {number} traffic
   */
  interfaceLoad(scene, { where }, traffic) {
    const point = this.read(scene, { metric: 'network_utilization_ratio', where }, 'max');
    if (point && !point.reason) return point.value;
    const lines = this.items.flatMap(({ part }) => part.gauge && part.kind === 'interface'
      ? [{ name: '', chart: '', points: this.pointsOf(scene, part.gauge) }] : []);
    return traffic / Math.max(highest(lines, scene.range, 'value'), traffic, QUIET_BYTES_PER_SECOND);
  }

  /** @param {Scene} scene */
  draw(scene) {
    const { feed } = scene;
    if (this.version !== feed.charts.store.version) this.build(feed);
    this.version = feed.charts.store.version;
    for (const { part, button, value } of this.items) {
      const { gauge } = part, point = this.read(scene, gauge), up = this.read(scene, part.up);
      const ratio = Boolean(gauge && isRatio(gauge.metric)), figure = point ? point.value : NaN;
      const load = part.load && this.resourceLoad(scene, part.load, figure);
      const share = ratio ? figure : load ? load.share
        : gauge && part.kind === 'interface' ? this.interfaceLoad(scene, gauge, figure) : NaN;
      const down = up && up.value === 0, known = Number.isFinite(share) && !down;
      const text = down ? 'down' : gauge ? formatPoint(point, ratio ? 'ratio' : 'bytes_per_second') : '';
      button.style.backgroundColor = known ? loadColor(share) : '';
      button.style.color = known ? loadInk(share) : '';
      button.classList.toggle('near-limit', Boolean(load && load.near));
      button.title = [part.label, part.detail, ratio && load && load.words ? '' : text, load && load.words]
        .filter(Boolean).join(', ');
      const both = known && load && load.sure && ['stack', 'memory', 'port'].includes(part.kind);
      setText(value, both ? `${text} · ${formatValue(share, 'ratio')}` : text);
    }
  }
}
