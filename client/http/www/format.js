// Numbers as people read them.

/**
 * Three significant digits, without an exponent.
 * @param {number} value
 */
function digits(value) {
  return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

/**
 * @param {number} value
 * @param {number} base
 * @param {string[]} units Each `base` times the one before.
 */
function scaled(value, base, units) {
  let power = 0;
  for (; Math.abs(value) >= 999.5 && power < units.length - 1; power++) value /= base;
  return digits(value) + units[power];
}

/** @param {string} unit */
const prefixed = unit => ['', 'k', 'M', 'G', 'T', 'P'].map(prefix => ` ${prefix}${unit}`);

/** @param {number} value */
const percent = value => `${Number((value * 100).toFixed(Math.abs(value) < 0.1 ? 1 : 0))}%`;

/** @type {Record<string, (value: number) => string>} */
const UNITS = {
  ratio: percent,
  seconds_per_second: percent,
  bytes: value => scaled(value, 1024, [' B', ' KiB', ' MiB', ' GiB', ' TiB', ' PiB']),
  bytes_per_second: value => scaled(value, 1000, prefixed('B/s')),
  hertz: value => scaled(value, 1000, prefixed('Hz')),
  watts: value => scaled(value, 1000, prefixed('W')),
  celsius: value => `${digits(value)} °C`,
  seconds: value => value === 0 ? '0 s' : scaled(value * 1e9, 1000, [' ns', ' µs', ' ms', ' s']),
};

/**
 * The result never contains `unit` itself, so it is safe where dygraphs takes it for HTML.
 * @param {number} value
 * @param {string} unit As in `describe`.
 */
export function formatValue(value, unit) {
  if (!Number.isFinite(value)) return '–';
  if (Object.keys(UNITS).includes(unit)) return UNITS[unit](value);
  return scaled(value, 1000, ['', 'k', 'M', 'G', 'T']) + (unit.endsWith('per_second') ? '/s' : '');
}

/**
 * A point's value, or the reason why it has none.
 * @param {Point | undefined} point
 * @param {string} unit
 */
export function formatPoint(point, unit) {
  if (!point) return '–';
  return point.reason || (point.rough ? '~' : '') + formatValue(point.value, unit);
}

/** @param {string} text A message from the daemon or the server. */
export function sentence(text) {
  return text.replace(/^(?!hwmon)./, first => first.toUpperCase()).replace(/\.?$/, '.');
}

/** @param {number} duration Milliseconds. */
export function formatDuration(duration) {
  if (duration < 1000) return `${duration} ms`;
  if (duration < 60000) return `${digits(duration / 1000)} s`;
  return duration < 3600000 ? `${digits(duration / 60000)} min` : `${digits(duration / 3600000)} h`;
}
