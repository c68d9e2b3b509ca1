// Starts the page, as soon as the daemon answers.

import { RETRY_MS, call, fetchMachine } from './api.js';
import { byId, showText } from './dom.js';
import { Page } from './page.js';
import { toMs } from './store.js';
import { watchTheme } from './theme.js';

/** @type {Page | undefined} */
let page;

async function start() {
  const waiting = setTimeout(() => showText(byId('problem'), 'Waiting for the daemon…'), RETRY_MS);
  let answers;
  try {
    // The snapshot waits for the daemon's first tick, and so for its devices.
    answers = await Promise.all([await call('snapshot'), fetchMachine(), call('playback')]);
  } catch (error) {
    showText(byId('problem'), `Reconnecting: ${/** @type {Error} */ (error).message}`);
    setTimeout(start, RETRY_MS);
    return;
  } finally {
    clearTimeout(waiting);
  }
  const [snapshot, machine, playback] = answers;
  page = new Page(machine, playback, toMs(snapshot.time));
  page.schedule();
}

watchTheme(byId('theme'), () => page && page.schedule());
start();
