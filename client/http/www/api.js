// The server's side of the page: see ../api.h.

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {boolean} passing The server or the daemon is away, so the same call can succeed later.
   */
  constructor(message, passing) {
    super(message);
    this.passing = passing;
  }
}

export const RETRY_MS = 2000;
const SERVER_GONE = 'hwmonctl web does not answer';
const REFUSED = 'hwmonctl web refuses this page: it was restarted, or too many pages are open';
const SERVICE_UNAVAILABLE = 503;

/** @param {number} ms */
export const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

/** @param {TimeRange} range */
export const windowOf = range => ({ since: Math.max(range.from, 1) / 1000, until: range.until / 1000 });

/**
 * @param {string} name
 * @param {object} params
 */
const address = (name, params) => `api/${name}?params=${encodeURIComponent(JSON.stringify(params))}`;

/**
 * @param {string} method
 * @param {object} [params]
 * @returns {Promise<any>}
 */
export async function call(method, params = {}) {
  const gone = () => {
    throw new ApiError(SERVER_GONE, true);
  };
  const response = await fetch(address(method, params)).catch(gone);
  const text = await response.text().catch(gone);
  if (!response.ok) throw new ApiError(text.trim(), response.status === SERVICE_UNAVAILABLE);
  const result = JSON.parse(text);
  if (result && result.unavailable) throw new ApiError(result.unavailable, false);
  return result;
}

/** @returns {Promise<Machine>} */
export async function fetchMachine() {
  const [hello, described, topology, resources] =
    await Promise.all(['hello', 'describe', 'topology', 'resources'].map(method => call(method)));
  const lists =
    { sockets: [], cpus: [], channels: [], links: [], stacks: [], pcie: [], gpus: [], npus: [], fabric: [] };
  const metrics = Object.assign(Object.create(null), described.metrics);
  // Charts show the past too.
  for (const about of Object.values(metrics)) about.series += about.ended_series || 0;
  return { hello, metrics, topology: { ...lists, ...topology }, resources };
}

/**
 * Subscribes until the returned function is called, and reconnects by itself.
 * @param {object} params
 * @param {{connected: () => void, sample: (sample: Sample) => void, offline: (why: string) => void}} on
 */
export function subscribe(params, on) {
  /** @type {EventSource} */
  let source;
  let retry = 0;
  const open = () => {
    let answered = false;
    source = new EventSource(address('stream', params));
    source.onopen = () => answered = true;
    source.addEventListener('connected', on.connected);
    source.addEventListener('sample', event => on.sample(JSON.parse(event.data)));
    source.addEventListener('offline', event => on.offline(event.data));
    source.onerror = () => {
      const refused = source.readyState === EventSource.CLOSED;
      // The server ends a response to let other tabs have the connection, and the browser comes back.
      if (!answered || refused) on.offline(refused ? REFUSED : SERVER_GONE);
      answered = false;
      if (refused) retry = setTimeout(open, RETRY_MS);
    };
  };
  open();
  return () => {
    clearTimeout(retry);
    source.close();
  };
}

/**
 * Wraps a job so that it never runs twice at once. Calls made meanwhile cause one more run.
 * @param {() => Promise<void>} job
 * @param {number} rest Milliseconds between two runs.
 */
export function oneAtATime(job, rest) {
  let running = false, again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await job();
        await sleep(rest);
      }
    } finally {
      running = false;
    }
  };
}
