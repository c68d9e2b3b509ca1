// A call whose answer is kept up to date. An answer or an error lasts only until there is a newer one.

import { ApiError, RETRY_MS, oneAtATime, sleep } from './api.js';

/** @template Answer */
export class Question {
  /**
   * @param {(params: any) => Promise<Answer>} fetchAnswer
   * @param {() => void} onChange It must lead to ask(), which is also how an outage is retried.
   * @param {number} [rest] Milliseconds between two calls.
   */
  constructor(fetchAnswer, onChange, rest = 150) {
    this.fetchAnswer = fetchAnswer;
    this.onChange = onChange;
    /** @type {Answer | null} An outage leaves it as it was. */
    this.answer = null;
    /** Why the answer is missing or old. */
    this.problem = '';
    this.wanted = { params: {}, key: '' };
    this.answered = '';
    this.refresh = oneAtATime(() => this.load(), rest);
  }

  /**
   * @param {object} params
   * @param {unknown} key The call is made again when this changes.
   */
  ask(params, key) {
    this.wanted = { params, key: JSON.stringify(key) };
    if (this.wanted.key !== this.answered) this.refresh();
  }

  async load() {
    const { params, key } = this.wanted;
    if (key === this.answered) return;
    const began = performance.now();
    try {
      this.answer = await this.fetchAnswer(params);
      this.problem = '';
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.problem = error.message;
      if (error.passing) {
        this.onChange();
        await sleep(RETRY_MS);
        return;
      }
      this.answer = null;
    }
    this.answered = key;
    this.onChange();
    // A machine that is slow to answer gets as long a rest.
    await sleep(Math.min(performance.now() - began, RETRY_MS));
  }
}
