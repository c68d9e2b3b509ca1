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
    answers = await Promise.all([await call('snapshot'), fetchMachine(), call('playback')]);
  } catch (error) {
    showText(byId('problem'), `Reconnecting: ${/** @type {Error} */ (error).message}`);
    setTimeout(start, 2000);
    return;
  }
  const [snapshot, machine, playback] = answers;
  // A recording may hold fewer metrics than the machine had.
  for (const [name, about] of playback ? Object.entries(machine.metrics) : []) {
    about.series = (snapshot.metrics[name] || []).length;
  }
  page = new Page(machine, playback, toMs(snapshot.time));
  page.schedule();
  watchSources();
}

watchTheme(byId('theme'), () => page && page.schedule());
start();
