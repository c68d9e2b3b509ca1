// Findings and incidents on the timeline. Those that overlap go on different rows.

import { Keyed, byId, element, setChildren, setText, showText } from './dom.js';
import { lengthOf } from './store.js';
import { formatStep } from './times.js';

const ROWS_MAX = 4;
const WIDTH_MIN = 10; // pixels; .mark in charts.css has the same
const LETTER_WIDTH = 7.5;

export class Marks {
  /** @param {(mark: Mark) => void} onChoose */
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.root = byId('marks');
    /** @type {Keyed<HTMLElement>} */
    this.buttons = new Keyed();
  }

  /**
   * @param {Mark[]} all The worst first.
   * @param {TimeRange} range
   * @param {Mark | undefined} chosen
   */
  draw(all, range, chosen) {
    const marks = all.filter(mark => mark.until > range.from && mark.from < range.until);
    const buttons = this.buttons.renew(marks, mark => mark.key,
      mark => element('button', `mark ${mark.kind}`));
    const width = this.root.clientWidth;
    /** @param {number} time */
    const x = time => Math.min(Math.max(time - range.from, 0) / lengthOf(range), 1) * width;
    /** @type {{left: number, right: number}[][]} */
    const rows = [];
    marks.forEach((mark, i) => {
      const left = Math.min(x(mark.from), width - WIDTH_MIN);
      const right = Math.max(x(mark.until), left + WIDTH_MIN);
      const free = rows.findIndex(row => row.every(other => other.right <= left || other.left >= right));
      const row = free >= 0 ? free : Math.min(rows.length, ROWS_MAX - 1), made = buttons[i];
      rows[row] = [...rows[row] || [], { left, right }];
      const zIndex = Math.round(width - (right - left)); // on a crowded row, none hides a smaller one
      Object.assign(made.style, { left: `${left}px`, width: `${right - left}px`, zIndex });
      made.style.setProperty('--row', String(row));
      made.title = `${formatStep(mark)} ${mark.text}`;
      made.onclick = () => this.onChoose(mark);
      made.setAttribute('aria-label', made.title);
      made.setAttribute('aria-pressed', String(mark === chosen));
      const fitting = [mark.label, mark.label.split(':')[0]]
        .find(text => (text.length + 1) * LETTER_WIDTH < right - left);
      setText(made, fitting || '');
    });
    this.root.style.setProperty('--rows', String(Math.max(rows.length, 1)));
    setChildren(this.root, buttons);
    showText(byId('caption'), chosen ? chosen.text : '');
  }
}
