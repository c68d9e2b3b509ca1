// Times as people read them, in the zone that the view names. All are milliseconds since 1970.

export const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone || 'UTC';

/** @param {string} timeZone Throws if there is no such zone. */
function formats(timeZone) {
  const digits = /** @type {const} */ ('numeric');
  const whole = { year: digits, month: digits, day: digits, hour: digits, minute: digits, second: digits };
  return {
    timeZone,
    parts: new Intl.DateTimeFormat('en-US', { timeZone, hourCycle: 'h23', ...whole }),
    day: new Intl.DateTimeFormat(undefined, { timeZone, weekday: 'short', day: digits, month: 'short' }),
  };
}

let zone = formats(LOCAL_ZONE);

/** @param {string} name */
export function isZone(name) {
  try {
    return Boolean(formats(name));
  } catch (error) {
    return false;
  }
}

/** @param {string} name */
export function useZone(name) {
  if (name !== zone.timeZone) zone = formats(name);
}

/**
 * How far the zone's clocks are ahead of UTC.
 * @param {number} time
 */
export function zoneOffset(time) {
  const { year, month, day, hour, minute, second } =
    Object.fromEntries(zone.parts.formatToParts(time).map(part => [part.type, Number(part.value)]));
  return Date.UTC(year, month - 1, day, hour, minute, second) - Math.floor(time / 1000) * 1000;
}

/**
 * @param {number} time
 * @param {number} [resolution] Decides whether seconds and tenths are shown.
 */
export function formatClock(time, resolution = 1000) {
  const end = resolution < 1000 ? 21 : resolution < 60000 ? 19 : 16;
  return new Date(time + zoneOffset(time)).toISOString().slice(11, end);
}

/** @param {number} time */
export const formatDay = time => zone.day.format(time);

/**
 * A second or less goes by its end, as in all of hwmond.
 * @param {TimeRange} range
 */
export function formatStep({ from, until }) {
  if (until - from <= 1000) return formatClock(until, until - from);
  if (until - from < 12 * 3600e3) return `${formatClock(from)}–${formatClock(until)}`;
  return [from, until].map(time => `${formatDay(time)} ${formatClock(time, 60000)}`).join(' – ');
}
