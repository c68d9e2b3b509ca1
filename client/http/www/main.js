// Starts the page, as soon as the daemon answers.

import { call, fetchMachine } from './api.js';
import { byId, showText } from './dom.js';
import { Page } from './page.js';
import { watchSources } from './sources.js';
import { toMs } from './store.js';
import { watchTheme } from './theme.js';

/** @type {Page | undefined} */
let page;

async function start() {
  let answers;
  try {
    // The snapshot waits for the daemon's first tick, and so for its devices.
    const snapshot = await call('snapshot', { metrics: 'memory_total_bytes' });
    answers = { now: toMs(snapshot.time), machine: await fetchMachine(), playback: await call('playback') };
  } catch (error) {
    showText(byId('problem'), `Reconnecting: ${/** @type {Error} */ (error).message}`);
    setTimeout(start, 2000);
    return;
  }
  page = new Page(answers.machine, answers.playback, answers.now);
  page.schedule();
  watchSources();
}

watchTheme(byId('theme'), () => page && page.schedule());
start();
