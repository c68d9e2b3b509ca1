// The server's side of the page: see ../web.c.

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status The HTTP status, or 0 if the server did not answer.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const TOO_LARGE = 413;
export const SERVER_GONE = 'hwmonctl web does not answer';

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
  const response = await fetch(address(method, params)).catch(() => {
    throw new ApiError(SERVER_GONE, 0);
  });
  if (!response.ok) throw new ApiError((await response.text()).trim(), response.status);
  return response.json();
}

/** @returns {Promise<Machine>} */
export async function fetchMachine() {
  const [hello, described, topology, resources] =
    await Promise.all(['hello', 'describe', 'topology', 'resources'].map(method => call(method)));
  const lists = { sockets: [], cpus: [], channels: [], links: [], stacks: [], pcie: [], gpus: [] };
  const metrics = Object.assign(Object.create(null), described.metrics);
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
    source = new EventSource(address('stream', params));
    source.addEventListener('connected', on.connected);
    source.addEventListener('sample', event => on.sample(JSON.parse(event.data)));
    source.addEventListener('offline', event => on.offline(event.data));
    // The browser would give up after a refusal, so all retries are made here.
    source.onerror = () => {
      on.offline(source.readyState === EventSource.CLOSED ? 'The stream was refused' : SERVER_GONE);
      source.close();
      retry = setTimeout(open, 2000);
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
        await new Promise(resolve => setTimeout(resolve, rest));
      }
    } finally {
      running = false;
    }
  };
}
