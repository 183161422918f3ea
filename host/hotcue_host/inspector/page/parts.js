// Small pieces that every view uses.
import { h, redraw } from "./dom.js";
import { get, notify } from "./link.js";

const ICONS = {
  owners: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  tuning: "M4 7h9m4 0h3M4 17h3m4 0h9M15 4v6M9 14v6",
  data: "M4 5h16v14H4zM4 10h16M10 5v14",
  level: "M3 6l6-2 6 2 6-2v14l-6 2-6-2-6 2zM9 4v14M15 6v14",
  frames: "M3 13h4l3-8 4 14 3-6h4",
  events: "M13 3L5 14h6l-1 7 8-11h-6z",
  log: "M12 4l9 16H3zM12 10v4m0 3v.1",
  mods: "M4 4h7v7H4zM4 13h7v7H4zM13 13h7v7h-7zM16.5 4v7M13 7.5h7",
  pause: "M9 5v14M15 5v14",
  play: "M7 5l12 7-12 7z",
  step: "M6 6l9 6-9 6zM18 6v12",
  skip: "M4 6l8 6-8 6zM13 6l8 6-8 6z",
  rewind: "M20 6l-8 6 8 6zM11 6l-8 6 8 6z",
  loop: "M17 3l3 3-3 3M20 6H9a5 5 0 00-5 5M7 21l-3-3 3-3M4 18h11a5 5 0 005-5",
  undo: "M9 5L4 10l5 5M4 10h11a5 5 0 010 10h-3",
  redo: "M15 5l5 5-5 5M20 10H9a5 5 0 000 10h3",
  reset: "M4 5v5h5M4.5 10a8 8 0 11.5 6",
  share: "M12 20v-7M12 13L5 6M12 13l7-7M5 11V6h5M19 11V6h-5",
  save: "M12 4v11M7 10l5 5 5-5M5 20h14",
  close: "M6 6l12 12M18 6L6 18",
  theme: "M12 4a8 8 0 100 16 8 8 0 000-16zM12 4v16M12 8h6.5M12 12h8M12 16h6.5",
  up: "M6 15l6-6 6 6",
  down: "M6 9l6 6 6-6",
};

export const icon = (name) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: ICONS[name] }));
export const tool = (name, title, onclick, more) => h("button.tool", { title, "aria-label": title, onclick, ...more }, icon(name));
export const href = (...parts) => `#${parts.map((part) => encodeURIComponent(part.toWellFormed())).join("/")}`;
export const count = (number) => number.toLocaleString("en");
export const base = (file) => file.split(/[\\/]/).at(/__init__\.\w+$/.test(file) ? -2 : -1);
export const empty = (title, hint) => h(".empty", h("strong", title), h("p", hint));
export const badge = (text, tone) => h("span.badge", { class: tone }, text);
export const card = (heading, ...body) => h("section.card", h("header", heading), body);

export const toggle = (label, checked, change, disabled) =>
  h("input.switch", { type: "checkbox", role: "switch", "aria-label": label, checked, disabled, onchange: (event) => change(event.target.checked) });

export const search = (placeholder, value, change) =>
  h("input.search", { type: "search", placeholder, "aria-label": placeholder, value, oninput: (event) => change(event.target.value) });

export const ownerLink = ({ key, label }) => (key ? h("a.owner", { href: href("owners", key) }, label, " ", h("small", key)) : label);

/** A searchable list that the game cuts into pages. */
export class Pages {
  q = "";
  start = 0;
  count = 100;
  query = () => ({ q: this.q, start: this.start, count: this.count });

  render(feed, placeholder, rows) {
    const go = (start, q = this.q) => (Object.assign(this, { start, q }), feed.load());
    const total = feed.data?.total ?? 0;
    const end = Math.min(total, this.start + this.count);
    return h("aside.list",
      search(placeholder, this.q, (q) => go(0, q)),
      h("nav.rows", rows),
      h("footer",
        h("span.grow", total > this.count ? `${count(this.start + 1)}–${count(end)} of ${count(total)}${feed.data.more ? "+" : ""}` : `${count(total)} found`),
        tool("up", "Previous page", () => go(this.start - this.count), { disabled: !this.start }),
        tool("down", "Next page", () => go(end), { disabled: end >= total })));
  }
}

// Source

const TOKENS = /(#.*|^\s*;.*)|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\b(\d[\d._]*)\b|\b(and|as|async|await|break|class|continue|def|elif|else|except|finally|for|from|if|import|in|is|lambda|not|or|pass|raise|return|try|while|with|yield|None|True|False|true|false)\b/;
const TOKEN_CLASSES = [null, "comment", "string", "number", "keyword"];
const colored = (line) => line.split(TOKENS).map((text, index) => (text && index % 5 ? h("span", { class: TOKEN_CLASSES[index % 5] }, text) : text || null));

export const code = ({ lines, first = 1, line }, tone) =>
  h("pre.code", { class: tone }, lines.map((text, index) =>
    h(".line", { class: first + index === line && "marked", "data-line": first + index }, text.length < 500 ? colored(text) : text)));

let shown = null;

async function openSource({ file, line, running, lines, first }) {
  try {
    shown = { file, line, ...(await get("source", { file, running: Boolean(running) })) };
    const was = lines?.[line - first];
    if (was && !shown.lines[line - 1]?.startsWith(was)) shown.was = was.trim();
    redraw();
  } catch (error) {
    notify(error.message, "bad");
  }
}

export const placeLink = (place) =>
  place.file && h("button.place", { title: place.file, onclick: () => openSource(place) }, place.function ?? base(place.file), place.line ? `:${place.line}` : null);

/** A modal dialog. It is open for as long as it is described. */
export const dialog = (key, heading, close, body, opened) =>
  h("dialog", { key, onclose: () => (close(), redraw()), onclick: (event) => event.target.localName === "dialog" && close(), after: (node, fresh) => fresh && (node.showModal(), opened?.(node)) },
    h("header", heading, tool("close", "Close", close)), h(".body", body));

export const sourceDialog = () =>
  shown && dialog("source", h(".grow", h("h2.path", shown.file), shown.was && h("small", "It has changed since. The line was ", h("code", shown.was))), () => (shown = null), code(shown), (node) => node.querySelector(".marked")?.scrollIntoView({ block: "center" }));
