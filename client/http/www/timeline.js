// The time axis and the one cursor that all charts share, with the pointer and the keys that move them.

import { byId, element, setText } from './dom.js';
import { formatDuration } from './format.js';
import { AXIS_WIDTH } from './plot.js';
import { lengthOf } from './store.js';
import { formatClock, formatDay, formatStep, zoneOffset } from './times.js';

const TICKS = [0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10800, 21600, 43200, 86400];
const TICK_SPACING = 90;
const TICK_WIDTH = 72;
const DRAG_THRESHOLD = 5;

export class Timeline {
  /**
   * @param {import('./moves.js').Moves} actions
   * @param {() => void} onHover
   */
  constructor(actions, onHover) {
    this.actions = actions;
    this.onHover = onHover;
    this.root = byId('timeline');
    this.axis = byId('axis');
    this.range = { from: 0, until: 1 };
    /** @type {{share: number, y: number} | null} Where the pointer is, as a share of the plots' width. */
    this.pointer = null;
    /** @type {{share: number, x: number, range: TimeRange, pans: boolean, moved: boolean} | null} */
    this.drag = null;
    this.root.onpointerdown = event => this.press(event);
    this.root.onpointermove = event => this.move(event);
    this.root.onpointerup = event => this.release(event);
    this.root.onpointerleave = this.root.onpointercancel = () => this.leave();
    this.root.ondblclick = event => this.isOnPlot(event) && actions.follow(true);
    this.root.onkeydown = event => this.key(event);
    this.root.addEventListener('wheel', event => this.wheel(event), { passive: false });
  }

  /** @param {MouseEvent} event */
  shareAt(event) {
    const box = this.axis.getBoundingClientRect();
    return Math.min((event.clientX - box.left - AXIS_WIDTH) / (box.width - AXIS_WIDTH), 0.9999);
  }

  /** @param {MouseEvent} event */
  isOnPlot(event) {
    return this.shareAt(event) >= 0 && !(/** @type {Element} */ (event.target).closest('.gutter, .mark'));
  }

  /** @param {number} share */
  timeAt(share) {
    return Math.round(this.range.from + Math.max(share, 0) * (this.range.until - this.range.from));
  }

  /** The time under the pointer, or null. */
  get hovered() {
    return this.pointer && this.timeAt(this.pointer.share);
  }

  /** @param {PointerEvent} event */
  press(event) {
    const share = this.shareAt(event);
    if (!this.isOnPlot(event) || event.button > 1) return;
    const pans = event.shiftKey || event.button === 1 || event.pointerType === 'touch';
    this.drag = { share, x: event.clientX, range: this.range, pans, moved: false };
    this.root.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  move(event) {
    const share = this.shareAt(event), { drag } = this;
    this.pointer = this.isOnPlot(event) || drag ? { share: Math.max(share, 0), y: event.clientY } : null;
    if (drag && (drag.moved || Math.abs(event.clientX - drag.x) > DRAG_THRESHOLD)) {
      const shift = drag.pans ? (drag.share - share) * (drag.range.until - drag.range.from) : 0;
      drag.moved = true;
      // Also for a selection, so that the charts do not move on below it.
      this.actions.show({ from: drag.range.from + shift, until: drag.range.until + shift });
    }
    this.onHover();
  }

  /** @param {PointerEvent} event */
  release(event) {
    const { drag } = this, time = this.timeAt(this.shareAt(event));
    this.drag = null;
    if (!drag || (drag.moved && drag.pans)) return;
    const start = this.timeAt(drag.share);
    if (drag.moved) this.actions.show({ from: Math.min(start, time), until: Math.max(start, time) });
    else this.actions.pin(time);
  }

  leave() {
    this.pointer = this.drag = null;
    this.onHover();
  }

  /**
   * A plain wheel scrolls the page. With Ctrl, as from a pinch, it zooms; sideways it pans.
   * @param {WheelEvent} event
   */
  wheel(event) {
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const factor = Math.exp(Math.max(Math.min(event.deltaY / 100, 0.3), -0.3));
    if (!event.ctrlKey && !sideways) return;
    event.preventDefault();
    if (sideways) this.actions.pan(event.deltaX / this.axis.clientWidth);
    else this.actions.zoom(factor, this.timeAt(this.shareAt(event)));
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const { actions } = this;
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowLeft: () => event.shiftKey ? actions.pan(-0.25) : actions.nudge(-1),
      ArrowRight: () => event.shiftKey ? actions.pan(0.25) : actions.nudge(1),
      '+': () => actions.zoom(0.5),
      '=': () => actions.zoom(0.5),
      '-': () => actions.zoom(2),
      ' ': () => actions.follow(),
      Escape: () => actions.pin(null),
    };
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (event.target !== this.root || modified || !keys[event.key]) return;
    event.preventDefault();
    this.pointer = null;
    keys[event.key]();
  }

  /**
   * The times on the axis. None is so near the end that it would be cut off.
   * @param {TimeRange} range
   * @param {number} width
   */
  ticks(range, width) {
    const perPixel = lengthOf(range) / width, zone = zoneOffset(range.from), ticks = [];
    const wanted = perPixel * TICK_SPACING / 1000;
    const every = 1000 * (TICKS.find(seconds => seconds >= wanted) || Math.max(...TICKS));
    const first = Math.ceil((range.from + zone) / every) * every - zone;
    for (let time = first; time < range.until - TICK_WIDTH * perPixel; time += every) {
      const tick = element('span', 'tick', every >= 864e5 ? formatDay(time) : formatClock(time, every));
      tick.style.left = `${AXIS_WIDTH + (time - range.from) / perPixel}px`;
      ticks.push(tick);
    }
    return ticks;
  }

  /**
   * @param {import('./page.js').Scene} scene
   * @param {boolean} marked Whether the moment gets a cursor. At the charts' very end it needs none.
   */
  draw({ range, moment, feed }, marked) {
    const { drag, pointer, axis, root: { style } } = this, width = Math.max(axis.clientWidth - AXIS_WIDTH, 1);
    /** @param {number} time */
    const share = time => Math.min(Math.max((time - range.from) / lengthOf(range), 0), 1);
    const before = moment.until <= range.from, after = moment.from >= range.until;
    const label = element('span', 'tick now', before ? '◂ ' : '', formatStep(moment), after ? ' ▸' : '');
    const ticks = this.ticks(range, width);
    axis.replaceChildren(...ticks, label);
    const middle = AXIS_WIDTH + width * (share(moment.from) + share(moment.until)) / 2;
    const size = label.offsetWidth;
    const left = Math.max(Math.min(middle - size / 2, axis.clientWidth - size), 0);
    const covered = ticks.filter(({ offsetLeft: x, offsetWidth: w }) => x < left + size && x + w > left);
    label.style.left = `${left}px`;
    covered.forEach(tick => tick.remove());
    const step = marked ? lengthOf(moment) : feed.step;
    setText(byId('day'), `${formatDay(moment.until)} · steps of ${formatDuration(step)}`);

    const selecting = drag && drag.moved && !drag.pans && pointer;
    const [one, other] = selecting ? [drag.share, pointer.share] : [share(moment.from), share(moment.until)];
    this.root.classList.toggle('has-cursor', marked && !before && !after);
    style.setProperty('--cursor', String(Math.min(one, other)));
    style.setProperty('--selected', String(Math.abs(one - other)));
  }
}
