// How a chart of the custom view is written: "METRIC;LABEL=VALUE|VALUE;by=LABEL|LABEL".

const SELECTOR = /\{(.*)\}\s*/;

/**
 * @param {string} metric
 * @param {Record<string, string[]>} where May have `by`.
 */
export function chartText(metric, where) {
  return metric + Object.entries(where).map(([label, values]) => `;${label}=${values.join('|')}`).join('');
}

/**
 * Also takes METRIC{LABEL="VALUE",...}, as the verbs do.
 * @param {string} text
 * @returns {ChartSpec & {where: Record<string, string[]>}}
 */
export function parseChart(text) {
  const plain = text.replace(SELECTOR, (_, tests) => `;${tests.replace(/["']/g, '').replace(/,/g, ';')}`);
  const [metric = '', ...filters] = plain.split(';').map(part => part.trim()).filter(Boolean);
  const pairs = filters.map(filter => {
    const [label, ...values] = filter.split('=');
    return /** @type {[string, string[]]} */ (
      [label.trim(), values.join('=').split('|').map(value => value.trim()).filter(Boolean)]);
  });
  const { by, ...where } = Object.fromEntries(pairs);
  const scope = Object.entries(where).map(([label, values]) => `${label} ${values.join(', ')}`);
  const odd = filters.find(filter => !/^(\w+\s*=\s*[^~\s].*|by=)$/.test(filter));
  const twice = pairs.map(([label]) => label).find((label, i, all) => all.indexOf(label) < i);
  const mistake = odd ? `“${odd}” is no filter. Write LABEL=VALUE, with | between several values.`
    : twice && `“${twice}” is given twice. Put | between several values.`;
  return { title: [metric, ...scope].join(' · '), metrics: { [metric]: '' }, where, by, mistake };
}

/** @param {string} text */
export const metricOf = text => Object.keys(parseChart(text).metrics)[0];
