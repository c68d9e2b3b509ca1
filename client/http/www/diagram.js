// The machine as a diagram of buttons, each coloured by its load at the cursor.

import { byId, element, setText } from './dom.js';
import { formatPoint } from './format.js';
import { choose, combine } from './lines.js';
import * as parts from './parts.js';
import { highest } from './plot.js';
import { pointAt } from './store.js';
import { loadColor, loadInk } from './theme.js';
import { hasMetric } from './view.js';

const CHIPS_MAX = 12; // disks, and interfaces
const QUIET_BYTES_PER_SECOND = 1e8; // without a known capacity, less than this never looks like full load

/** @typedef {import('./parts.js').Part} Part */
/** @typedef {import('./parts.js').Gauge} Gauge */
/** @typedef {import('./feed.js').Feed} Feed */

/** @param {Gauge} gauge */
const isRatio = gauge => gauge.metric.endsWith('_ratio');

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => unknown} key
 */
function groups(items, key) {
  /** @type {Map<unknown, Item[]>} */
  const found = new Map();
  for (const item of items) found.set(key(item), (found.get(key(item)) || []).concat([item]));
  return [...found.values()];
}

/**
 * @param {Feed} feed
 * @param {string} metric
 * @param {string} label
 */
function labelValues(feed, metric, label) {
  return [...new Set(feed.store.series(metric).map(one => one.labels[label]))].sort().slice(0, CHIPS_MAX);
}

export class Diagram {
  /** @param {(charts: string[]) => void} onOpen */
  constructor(onOpen) {
    this.onOpen = onOpen;
    /** @type {{part: Part, button: HTMLElement, value: HTMLElement}[]} */
    this.items = [];
    this.layout = '';
    /** @type {Map<Gauge, Point[]>} */
    this.points = new Map();
    this.version = -1;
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
   * The GPUs and other devices whose address passes the test.
   * @param {Topology} topology
   * @param {(address: string) => boolean} test
   * @param {Stack} [stack]
   */
  devices(topology, test, stack) {
    const gpus = topology.gpus.filter(gpu => test(gpu.id));
    const others = parts.endpoints(topology).filter(({ id }) => test(id) && !gpus.some(gpu => gpu.id === id));
    return [...gpus.map(parts.gpuPart), ...others.map(one => parts.devicePart(topology, one, stack))]
      .map(part => this.button(part));
  }

  /**
   * @param {Topology} topology
   * @param {Stack} stack
   */
  branch(topology, stack) {
    /** @param {string} address */
    const below = address => (stack.devices || []).includes(address);
    const head = this.button(parts.stackPart(stack, parts.endpoints(topology).filter(one => below(one.id))));
    return element('div', 'branch', head, ...this.devices(topology, below, stack));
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

  /** @param {Feed} feed */
  build(feed) {
    const { machine } = feed, { topology } = machine;
    const disks = labelValues(feed, 'disk_busy_ratio', 'device');
    const interfaces = labelValues(feed, 'network_bytes_per_second', 'interface');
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
      ['Disks', disks.map(name => this.button(parts.diskPart(name)))],
      ['Network', interfaces.map(name => this.button(parts.interfacePart(name)))],
    ];
    byId('diagram').replaceChildren(element('div', 'sockets', ...sockets), element('div', 'shelves',
      ...shelves.filter(shelf => shelf[1].length).map(([title, buttons]) =>
        element('div', 'shelf', element('span', 'muted', title), ...buttons))));
  }

  /**
   * @param {Feed} feed
   * @param {Gauge} gauge
   */
  pointsOf(feed, gauge) {
    const points = this.points.get(gauge) ||
      combine(choose(feed.store.series(gauge.metric), gauge.where, feed.machine.topology), isRatio(gauge));
    this.points.set(gauge, points);
    return points;
  }

  /**
   * @param {Feed} feed
   * @param {Gauge} gauge
   * @param {TimeRange} range
   * @param {number} time
   */
  fullValue(feed, gauge, range, time) {
    const { full, share = 1 } = gauge;
    if (isRatio(gauge)) return 1;
    const known = typeof full === 'object' ? pointAt(this.pointsOf(feed, full), time) : { value: full };
    if (known && known.value) return known.value * share;
    const peers = this.items.flatMap(({ part }) => part.gauge && part.gauge.metric === gauge.metric
      ? [{ name: '', points: this.pointsOf(feed, part.gauge) }] : []);
    return Math.max(highest(peers, range, 'value'), QUIET_BYTES_PER_SECOND);
  }

  /**
   * @param {Feed} feed
   * @param {TimeRange} range
   * @param {number} time
   */
  draw(feed, range, time) {
    if (this.version !== feed.store.version) {
      this.version = feed.store.version;
      this.points.clear();
      this.build(feed);
    }
    for (const { part, button, value } of this.items) {
      const { gauge } = part, point = gauge ? pointAt(this.pointsOf(feed, gauge), time) : undefined;
      const load = gauge && point ? point.value / this.fullValue(feed, gauge, range, time) : NaN;
      const text = gauge ? formatPoint(point, isRatio(gauge) ? 'ratio' : 'bytes_per_second') : '';
      const known = Number.isFinite(load);
      button.style.backgroundColor = known ? loadColor(load) : '';
      button.style.color = known ? loadInk(load) : '';
      button.title = [part.label, part.detail, text].filter(Boolean).join(', ');
      setText(value, text);
    }
  }
}
