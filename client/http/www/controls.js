// The header and the list of views.

import { button, byId, element, setChildren, setText, showText } from './dom.js';
import { formatDuration, sentence } from './format.js';
import { openPicker } from './picker.js';
import { loadColor } from './theme.js';
import { LOCAL_ZONE, formatClock } from './times.js';
import { formatView } from './view.js';
import { VIEWS } from './views.js';

const SPANS = [60e3, 300e3, 900e3, 3600e3, 3 * 3600e3, 24 * 3600e3];
const FAST_SPAN_MAX = 30000; // the daemon keeps one minute of steps below a second

/** @param {import('./feed.js').Feed} feed */
function problemOf({ stale, now, outage, charts, pin }) {
  const problems = stale ? [`No data since ${formatClock(now)}`, outage && `Reconnecting: ${outage}`]
    : [charts.problem || pin.problem];
  return problems.filter(Boolean).map(sentence).join(' ');
}

/** @param {Playback} playback */
const originOf = ({ simulated, from_daemon: daemon }) =>
  daemon ? 'history' : simulated ? 'simulated recording' : 'recording';

export class Controls {
  /** @param {import('./page.js').Page} page */
  constructor(page) {
    const { moves } = page;
    this.page = page;
    this.interval = /** @type {HTMLSelectElement} */ (byId('interval'));
    this.interval.onchange = () => {
      const interval = Number(this.interval.value) * 1000, { span } = page.view;
      page.change({ interval, span: interval < 1000 ? Math.min(span, FAST_SPAN_MAX) : span });
    };
    this.zone = /** @type {HTMLSelectElement} */ (byId('zone'));
    this.zone.onchange = () => page.change({ zone: this.zone.value });
    /** @type {Map<string, HTMLElement>} */
    this.zones = new Map();
    this.spans = SPANS.map(span => button('', formatDuration(span), () => moves.setSpan(span)));
    this.views = [...Object.keys(VIEWS), 'custom'].map(name => {
      const title = name === 'custom' ? 'Custom' : VIEWS[name].title;
      return Object.assign(button('', title, () => page.navigate({ name })), { value: name });
    });
    byId('spans').append(...this.spans);
    byId('views').append(...this.views);
    byId('follow').onclick = () => moves.follow();
    byId('earlier').onclick = () => moves.pan(-0.5);
    byId('later').onclick = () => moves.pan(0.5);
    byId('zoom-in').onclick = () => moves.zoom(0.5);
    byId('zoom-out').onclick = () => moves.zoom(2);
    byId('share').onclick = () => this.copyLink();
    byId('pick').onclick = () =>
      openPicker(page.feed.machine, page.view.custom, custom => page.change({ name: 'custom', custom }));
  }

  /** The link holds the clock where it is now, so that it shows the same whenever it is opened. */
  async copyLink() {
    const { page } = this, end = page.moves.clock;
    const link = new URL(formatView({ ...page.view, end }), location.href);
    const copied = await navigator.clipboard.writeText(link.href).then(() => true, () => false);
    if (!copied) page.change({ end });
    setText(byId('share'), copied ? 'Copied' : 'Copy the address bar');
    setTimeout(() => setText(byId('share'), 'Copy link'), 2000);
  }

  /** @param {import('./page.js').Scene} scene */
  draw({ view, feed }) {
    const { playback, machine: { hello } } = feed, { style } = document.documentElement;
    const moving = view.end === null && !feed.stale && !(playback && feed.now >= feed.bounds.until);
    const pressed = SPANS.findIndex(span => this.page.moves.fit(span) === view.span);
    document.title = `${feed.stale ? 'No data · ' : ''}${hello.host} · hwmond`;
    document.body.classList.toggle('stale', feed.stale && view.end === null);
    setText(byId('host'), hello.host);
    setText(byId('tier'), hello.tier);
    showText(byId('origin'), playback ? originOf(playback) : '');
    showText(byId('problem'), problemOf(feed));
    setText(byId('follow'), playback ? 'Play' : 'Live');
    byId('follow').setAttribute('aria-pressed', String(moving));
    style.setProperty('--ramp', `linear-gradient(90deg, ${[0, 0.25, 0.5, 0.75, 1].map(loadColor)})`);
    style.setProperty('--header-height', `${byId('header').offsetHeight}px`);
    this.interval.hidden = Boolean(playback) || hello.step >= 1;
    if (document.activeElement !== this.interval) this.interval.value = String(view.interval / 1000);
    for (const zone of [LOCAL_ZONE, 'UTC', view.zone]) {
      this.zones.set(zone, this.zones.get(zone) || element('option', '', zone));
    }
    setChildren(this.zone, [...this.zones.values()]);
    if (this.zone.value !== view.zone) this.zone.value = view.zone;
    this.spans.forEach((one, i) => one.setAttribute('aria-pressed', String(i === pressed)));
    this.views.forEach(one => one.setAttribute('aria-pressed', String(one.value === view.name)));
  }
}
