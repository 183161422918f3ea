import { h } from "../dom.js";
import { Feed } from "../link.js";
import { count, empty, ownerLink, search, tool } from "../parts.js";

const KEPT = 2000, SHOWN = 200;
const hidden = new Set();
let events = [], last = 0, filter = "", held = false;

const feed = new Feed("events", 250, () => (held ? null : { after: last }), (answer) => {
  last = answer.events.at(-1)?.number ?? last;
  events = [...events, ...answer.events].slice(-KEPT);
  return answer.counts;
});

/** Every word must be there, or with a minus in front must not. */
function passes({ name, to, payload }) {
  const text = `${name} ${to ? `${to.label} ${to.key}` : "everyone"} ${payload}`.toLowerCase();
  const words = filter.toLowerCase().split(/\s+/).filter((word) => word && word !== "-");
  return !hidden.has(name) && words.every((word) => (word[0] === "-" ? !text.includes(word.slice(1)) : text.includes(word)));
}

const chip = ([name, number]) =>
  h("button.chip", { "aria-pressed": String(!hidden.has(name)), onclick: () => hidden.delete(name) || hidden.add(name) }, name, h("small", count(number)));

const row = ({ number, frame, name, to, payload }) =>
  h("tr", { key: number }, h("td", h("small", count(frame))), h("td", h("b", name)), h("td", to ? ownerLink(to) : h("small", "everyone")), h("td.wide", h("code", payload)));

function render() {
  const shown = events.filter(passes).slice(-SHOWN).reverse();
  return h("article",
    h(".toolbar", search("Name, owner or payload; -word leaves out", filter, (text) => (filter = text)),
      tool(held ? "play" : "pause", held ? "Follow the stream" : "Hold the stream", () => (held = !held), { class: held && "lit" }),
      tool("close", "Clear", () => (events = []))),
    h(".chips", Object.entries(feed.data ?? {}).sort(([a], [b]) => (a < b ? -1 : 1)).map(chip)),
    shown.length
      ? h("section.card", h("table", h("tr", ["Frame", "Event", "To", "Payload"].map((title) => h("th", title))), shown.map(row)))
      : empty(events.length ? "No event passes the filter" : "No events yet", "Send one from the console: emit alarm level=2"));
}

export default { title: "Events", feeds: [feed], render };
