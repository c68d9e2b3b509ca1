// The dialog in which the metrics of a custom view are chosen.

import { byId, element } from './dom.js';

/**
 * @param {Machine} machine
 * @param {string[]} charts Those of the custom view.
 * @param {(charts: string[]) => void} onChange
 */
export function openPicker(machine, charts, onChange) {
  const dialog = /** @type {HTMLDialogElement} */ (byId('picker'));
  const search = /** @type {HTMLInputElement} */ (byId('search'));
  /** @param {string} chart */
  const metricOf = chart => chart.split(';')[0];
  const choices = Object.entries(machine.metrics).filter(pair => pair[1].series > 0).map(([name, about]) => {
    const box = element('input', '');
    Object.assign(box, { type: 'checkbox', value: name, checked: charts.map(metricOf).includes(name) });
    box.onchange = () => {
      charts = box.checked ? [...charts, name] : charts.filter(chart => metricOf(chart) !== name);
      onChange(charts);
    };
    return element('label', '', box, element('code', '', name), element('span', 'muted', about.help));
  });
  search.value = '';
  search.oninput = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const choice of choices) {
      choice.hidden = !words.every(word => (choice.textContent || '').toLowerCase().includes(word));
    }
  };
  byId('picked').onclick = () => dialog.close();
  byId('choices').replaceChildren(...choices);
  dialog.showModal();
}
