// The header and the list of views.

import { byId, element, setText, showText } from './dom.js';
import { formatDuration } from './format.js';
import { openPicker } from './picker.js';
import { loadColor } from './theme.js';
import { VIEWS } from './views.js';

const SPANS = [60e3, 300e3, 900e3, 3600e3, 3 * 3600e3, 24 * 3600e3];

/** @param {HTMLElement} button */
async function copyLink(button) {
  const copied = await navigator.clipboard.writeText(location.href).then(() => true, () => false);
  setText(button, copied ? 'Copied' : 'Copy the address bar');
  setTimeout(() => setText(button, 'Copy link'), 2000);
}

export class Controls {
  /** @param {import('./page.js').Page} page */
  constructor(page) {
    this.page = page;
    this.interval = /** @type {HTMLSelectElement} */ (byId('interval'));
    this.interval.onchange = () => {
      const interval = Number(this.interval.value) * 1000;
      // The ring keeps one minute at that rate.
      page.change({ interval, span: interval < 1000 ? Math.min(page.view.span, 30000) : page.view.span });
    };
    this.spans = SPANS.map(span => {
      const button = element('button', '', formatDuration(span));
      button.onclick = () => page.change({ span });
      return button;
    });
    this.views = [...Object.keys(VIEWS), 'custom'].map(name => {
      const button = element('button', '', name === 'custom' ? 'Custom' : VIEWS[name].title);
      button.value = name;
      button.onclick = () => page.navigate({ name });
      return button;
    });
    byId('spans').append(...this.spans);
    byId('views').append(...this.views);
    byId('follow').onclick = () => page.follow();
    byId('earlier').onclick = () => page.pan(-0.5);
    byId('later').onclick = () => page.pan(0.5);
    byId('zoom-in').onclick = () => page.zoom(0.5);
    byId('zoom-out').onclick = () => page.zoom(2);
    byId('share').onclick = () => copyLink(byId('share'));
    byId('pick').onclick = () =>
      openPicker(page.feed.machine, page.view.custom, custom => page.change({ name: 'custom', custom }));
  }

  draw() {
    const { view, feed } = this.page, { playback, machine: { hello } } = feed;
    const moving = view.end === null && !(playback && feed.now >= feed.bounds.until);
    const problem = feed.problem || feed.loadError;
    document.title = `${hello.host} · hwmond`;
    setText(byId('host'), hello.host);
    setText(byId('tier'), hello.tier);
    showText(byId('origin'), playback ? (playback.simulated ? 'simulated recording' : 'recording') : '');
    showText(byId('problem'), problem && `Reconnecting: ${problem}`);
    setText(byId('follow'), playback ? 'Play' : 'Live');
    byId('follow').setAttribute('aria-pressed', String(moving));
    byId('ramp').style.background = `linear-gradient(90deg, ${[0, 0.25, 0.5, 0.75, 1].map(loadColor)})`;
    this.interval.hidden = Boolean(playback) || hello.step >= 1;
    if (document.activeElement !== this.interval) this.interval.value = String(view.interval / 1000);
    this.spans.forEach((button, i) => button.setAttribute('aria-pressed', String(SPANS[i] === view.span)));
    this.views.forEach(button => button.setAttribute('aria-pressed', String(button.value === view.name)));
  }
}
