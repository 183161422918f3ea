// The line to the game: calls, and feeds that ask again and again.
import { redraw } from "./dom.js";

// A feed waits this many times as long as its answer cost the game, so a big game is asked less often.
const THRIFT = 500;

export const game = { state: null, trouble: "Connecting…", notice: null };

async function call(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
  } catch {
    throw Object.assign(new Error("The game has closed"), { status: 0 });
  }
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return [answer, Number(response.headers.get("server-timing").split("=")[1])];
}

const read = (name, query, signal) => call(`${name}?${new URLSearchParams(query)}`, { signal });
export const get = async (name, query) => (await read(name, query))[0];
export const post = async (name, body = {}) =>
  (await call(name, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) }))[0];

/** A change. A refusal is shown, and gives undefined. */
export async function act(name, body) {
  try {
    return await post(name, body);
  } catch (error) {
    notify(error.message, "bad");
  } finally {
    await refresh();
  }
}

/** For a drag: one request at a time, and always the latest. `done` follows the last. */
export function stream(name, done) {
  let next, busy;
  return async (body) => {
    next = body;
    if (busy) return;
    busy = true;
    while (next) {
      [body, next] = [next, null];
      await post(name, body).catch((error) => notify(error.message, "bad"));
      await new Promise((resolve) => setTimeout(resolve, 30));
      if (!next) await refresh();
    }
    busy = false;
    done();
    redraw();
  };
}

export function notify(message, tone = "good", action = null) {
  const notice = (game.notice = { message, tone, action });
  setTimeout(() => game.notice === notice && ((game.notice = null), redraw()), tone === "good" ? 4000 : 12000);
  redraw();
}

/** Keeps `data` up to date. `query()` gives the arguments, or null while there is nothing to ask. */
export class Feed {
  data = null;
  error = null;
  #turn = new AbortController();
  #cost = 0;
  #timer;

  constructor(name, every, query = () => ({}), take = (answer) => answer) {
    Object.assign(this, { name, every, query, take });
  }

  async load() {
    const turn = this.stop();
    const query = this.query();
    if (query && !document.hidden) {
      const outcome = await read(this.name, query, turn).catch((error) => error);
      if (turn.aborted) return;
      this.error = outcome instanceof Error ? outcome : null;
      if (!this.error) {
        this.data = this.take(outcome[0]);
        this.#cost = Math.min(0.75 * this.#cost + 0.25 * outcome[1], 3 * outcome[1]);
      }
      if (this.name === "state") game.trouble = this.error && TROUBLES[this.error.status];
      redraw();
    }
    this.#timer = setTimeout(() => this.load(), this.error ? 1000 : Math.max(this.every, this.#cost * THRIFT));
  }

  stop() {
    clearTimeout(this.#timer);
    this.#turn.abort();
    this.#turn = new AbortController();
    return this.#turn.signal;
  }
}

const TROUBLES = {
  0: "The game has closed",
  403: "The game has started anew. Open the address that it printed",
  503: "The game is not ticking",
};
let feeds = [];

export function follow(wanted) {
  feeds.forEach((feed) => feed.stop());
  feeds = wanted;
  return refresh();
}

export const refresh = () => Promise.all(feeds.map((feed) => feed.load()));
