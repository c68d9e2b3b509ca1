// The time axis and the one cursor that all charts share, with the pointer and the keys that move them.

import { byId, element, setText } from './dom.js';
import { formatClock, formatDay, formatDuration } from './format.js';
import { AXIS_WIDTH } from './plot.js';

const TICKS = [0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10800, 21600, 43200, 86400];
const TICK_SPACING = 90;
const DRAG_THRESHOLD = 5;

/**
 * @typedef {object} TimeActions
 * @property {(range: TimeRange) => void} show Holds the charts on this range.
 * @property {(factor: number, around?: number) => void} zoom
 * @property {(share: number) => void} pan By this share of the range.
 * @property {(time: number | null) => void} pin
 * @property {(steps: number) => void} nudge Moves the pinned cursor.
 * @property {(following?: boolean) => void} follow Without an argument, toggles.
 * @property {() => void} hover
 */

export class Timeline {
  /** @param {TimeActions} actions */
  constructor(actions) {
    this.actions = actions;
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
    this.root.ondblclick = event => this.shareAt(event) >= 0 && actions.follow(true);
    this.root.onkeydown = event => this.key(event);
    this.root.addEventListener('wheel', event => this.wheel(event), { passive: false });
  }

  /** @param {MouseEvent} event */
  shareAt(event) {
    const box = this.axis.getBoundingClientRect();
    return Math.min((event.clientX - box.left - AXIS_WIDTH) / (box.width - AXIS_WIDTH), 0.9999);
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
    if (share < 0 || event.button > 1 || /** @type {Element} */ (event.target).closest('.gutter')) return;
    const pans = event.shiftKey || event.button === 1 || event.pointerType === 'touch';
    this.drag = { share, x: event.clientX, range: this.range, pans, moved: false };
    this.root.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  move(event) {
    const share = this.shareAt(event), { drag } = this;
    this.pointer = share >= 0 || drag ? { share: Math.max(share, 0), y: event.clientY } : null;
    if (drag && (drag.moved || Math.abs(event.clientX - drag.x) > DRAG_THRESHOLD)) {
      const shift = drag.pans ? (drag.share - share) * (drag.range.until - drag.range.from) : 0;
      drag.moved = true;
      // Also for a selection, so that the charts do not move on below it.
      this.actions.show({ from: drag.range.from + shift, until: drag.range.until + shift });
    }
    this.actions.hover();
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
    this.actions.hover();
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
   * @param {TimeRange} range
   * @param {number | null} cursor
   * @param {number} step
   */
  draw(range, cursor, step) {
    const span = range.until - range.from, { drag, pointer, root: { style } } = this;
    const wanted = span * TICK_SPACING / Math.max(this.axis.clientWidth - AXIS_WIDTH, 1);
    const every = 1000 * (TICKS.find(seconds => seconds * 1000 >= wanted) || TICKS[TICKS.length - 1]);
    const zone = new Date(range.from).getTimezoneOffset() * 60000;
    const shown = cursor !== null && cursor >= range.from && cursor <= range.until;
    /**
     * @param {number} time
     * @param {string} className
     * @param {string} text
     */
    const mark = (time, className, text) => {
      const label = element('span', className, text);
      label.style.setProperty('--at', String((time - range.from) / span));
      return label;
    };
    const marks = [];
    const first = Math.ceil((range.from - zone) / every) * every + zone;
    for (let time = first; time < range.until; time += every) {
      marks.push(mark(time, 'tick', every >= 864e5 ? formatDay(time) : formatClock(time, every)));
    }
    if (shown) marks.push(mark(cursor, 'tick now', formatClock(cursor, Math.min(step, 1000))));
    this.axis.replaceChildren(...marks);
    setText(byId('day'), `${formatDay(shown ? cursor : range.until)} · steps of ${formatDuration(step)}`);

    const selecting = drag && drag.moved && !drag.pans && pointer;
    const at = shown ? (cursor - range.from) / span : 0, other = selecting ? drag.share : at;
    this.root.classList.toggle('has-cursor', shown);
    style.setProperty('--cursor', String(Math.min(at, other)));
    style.setProperty('--selected', String(Math.abs(at - other)));
  }
}
