// The state of each source: why a chart is missing, and what would bring it.

import { call } from './api.js';
import { byId, element, showText } from './dom.js';

const REFRESH_MS = 3000;

/**
 * @param {string} name
 * @param {SourceState} source
 */
function entry(name, source) {
  const state = element('dd', '', element('b', `state-${source.state}`, source.state));
  if (source.detail) state.append(` ${source.detail}`);
  if (source.remedy) state.append(element('code', '', source.remedy));
  return [element('dt', '', name), state];
}

export function watchSources() {
  let shown = '';
  const refresh = async () => {
    /** @type {{sources: Record<string, SourceState>, daemon?: SourceState}} */
    const { sources, daemon } = await call('status').catch(() => ({ sources: {} }));
    const caps = [...Object.values(sources), daemon].flatMap(one => one && one.left_out || []);
    showText(byId('left-out'), caps.map(cap => cap.message).join(' · '));
    if (JSON.stringify(sources) === shown) return;
    shown = JSON.stringify(sources);
    byId('sources').replaceChildren(...Object.entries(sources).flatMap(pair => entry(...pair)));
  };
  refresh();
  setInterval(() => document.hidden || refresh(), REFRESH_MS);
}
