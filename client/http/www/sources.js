// The state of each source: why a chart is missing, and what would bring it.

import { byId, element } from './dom.js';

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

/** @param {Status | null} status */
export function showSources(status) {
  const list = byId('sources'), sources = status ? Object.entries(status.sources) : [];
  const key = JSON.stringify(sources.map(([name, one]) => [name, one.state, one.detail, one.remedy]));
  if (key === list.dataset.key) return;
  list.dataset.key = key;
  list.replaceChildren(...sources.flatMap(pair => entry(...pair)));
}
