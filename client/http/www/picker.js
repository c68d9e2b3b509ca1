// The dialog in which the metrics of a custom view are chosen, and their series by label.

import { call } from './api.js';
import { byId, element, showText } from './dom.js';
import { FOLD_WORDS, foldOver } from './folds.js';
import { byName } from './lines.js';
import { chartText, metricOf, parseChart } from './notation.js';
import { labelsOf } from './store.js';
import { CUSTOM_CHARTS_MAX } from './view.js';

// The choices for a label, beside its values. No value can have these characters in a chart's text.
const EACH = '|', COMBINED = ';';

/**
 * One list for each of the metric's labels, which together say what its chart shows.
 * @param {string} metric
 * @param {About} about
 * @param {Labels[]} series
 * @param {string} chart
 * @param {(chart: string) => void} onChange
 */
function labelLists(metric, about, series, chart, onChange) {
  const { where, by } = parseChart(chart);
  const lists = about.labels.map(label => {
    const chosen = where[label] ? where[label].join('|') : by && !by.includes(label) ? COMBINED : EACH;
    const values = new Set([...series.map(labels => labels[label]), chosen]);
    const words = [[EACH, 'each'], [COMBINED, `${FOLD_WORDS[foldOver(metric, about, label)]} of all`]];
    const named = [...values].filter(value => value && value !== EACH && value !== COMBINED).sort(byName);
    const list = element('select', '', ...words.map(([value, text]) => new Option(text, value)),
      ...named.map(value => new Option(value, value)));
    return Object.assign(list, { name: label, value: chosen, onchange: changed });
  });
  function changed() {
    const kept = lists.filter(list => list.value !== COMBINED);
    const socket = where.socket && !about.labels.includes('socket') ? [['socket', where.socket]] : [];
    const filters = kept.filter(list => list.value !== EACH).map(list => [list.name, list.value.split('|')]);
    const grouping = kept.length < lists.length ? [['by', kept.map(list => list.name)]] : [];
    onChange(chartText(metric, Object.fromEntries([...socket, ...filters, ...grouping])));
  }
  return lists.map(list => element('label', '', list.name, list));
}

/**
 * @param {Machine} machine
 * @param {string[]} charts Those of the custom view.
 * @param {(charts: string[]) => void} onChange
 */
export function openPicker(machine, charts, onChange) {
  const dialog = /** @type {HTMLDialogElement} */ (byId('picker'));
  const search = /** @type {HTMLInputElement} */ (byId('search'));
  /** @type {Sample['metrics']} */
  let entries = {};

  const present = Object.entries(machine.metrics).filter(pair => pair[1].series > 0);
  const choices = present.map(([metric, about]) => {
    const box = element('input', ''), labels = element('div', 'labels');
    const series = () => (entries[metric] || []).map(labelsOf);
    const position = () => charts.findIndex(chart => metricOf(chart) === metric);
    /** @param {string} text */
    const replace = text => onChange(charts = charts.map((chart, i) => i === position() ? text : chart));
    const draw = () => {
      box.checked = position() >= 0;
      const chart = charts[position()];
      labels.replaceChildren(...chart ? labelLists(metric, about, series(), chart, replace) : []);
    };
    Object.assign(box, { type: 'checkbox', value: metric });
    box.onchange = () => {
      const full = box.checked && charts.length >= CUSTOM_CHARTS_MAX;
      showText(byId('picker-note'), full ? `A view has at most ${CUSTOM_CHARTS_MAX} charts.` : '');
      if (!box.checked) charts = charts.filter(chart => metricOf(chart) !== metric);
      else if (!full) charts = [...charts, metric];
      onChange(charts);
      draw();
    };
    const help = element('span', 'muted', about.help);
    const title = element('label', '', box, element('code', '', metric), help);
    const words = () => [metric, about.help, series().map(Object.values)].join(' ').toLowerCase();
    return { root: element('div', '', title, labels), draw, words };
  });
  const filter = () => {
    const wanted = search.value.toLowerCase().split(/\s+/);
    for (const { root, words } of choices) root.hidden = !wanted.every(word => words().includes(word));
  };

  search.value = '';
  search.oninput = filter;
  byId('picked').onclick = () => dialog.close();
  byId('choices').replaceChildren(...choices.map(choice => choice.root));
  showText(byId('picker-note'), '');
  choices.forEach(choice => choice.draw());
  dialog.showModal();
  call('snapshot').then(snapshot => {
    entries = snapshot.metrics;
    choices.forEach(choice => choice.draw());
    filter();
  }, error => showText(byId('picker-note'), `The labels' values are unknown: ${error.message}`));
}
