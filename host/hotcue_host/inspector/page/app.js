// The frame around the views: navigation, the clock's controls, undo and saving.
import { renderConsole } from "./console.js";
import { h, mount, redraw } from "./dom.js";
import { Feed, act, follow, game, get, notify } from "./link.js";
import { badge, count, dialog, empty, href, icon, sourceDialog, tool } from "./parts.js";
import { save, spelt } from "./values.js";
import data from "./views/data.js";
import events from "./views/events.js";
import frames from "./views/frames.js";
import level from "./views/level.js";
import log from "./views/log.js";
import mods from "./views/mods.js";
import owners from "./views/owners.js";
import tuning from "./views/tuning.js";

const VIEWS = { owners, tuning, data, level, frames, events, log, mods };
const SCALES = [0.1, 0.25, 0.5, 1, 2, 4];
let current = "owners", reviewing = false, scenes = null;

const state = new Feed("state", 500, undefined, (answer) => {
  document.title = `${answer.game} · Hotcue`;
  return (game.state = answer);
});
const unsaved = new Feed("unsaved", 1000, () => (reviewing ? {} : null));

function route() {
  const [name, ...path] = location.hash.slice(1).split("/").map(decodeURIComponent);
  current = Object.hasOwn(VIEWS, name) ? name : "owners";
  VIEWS[current].enter?.(...path);
  follow([state, unsaved, ...VIEWS[current].feeds]);
  redraw();
}

async function history(name) {
  const answer = await act(name);
  if (answer) notify(`${name === "undo" ? "Undid" : "Redid"} ${answer.label}`);
}

async function skip(key, behavior) {
  scenes = null;
  const answer = await act("skip", { key, behavior });
  if (answer) notify(answer.finished ? "Skipped to the end" : "Skipped as far as it can go without the player");
}

async function skipScene() {
  const found = (await get("scenes")).scenes;
  if (found.length) scenes = found;
  else notify("No cutscene is playing", "plain");
  redraw();
}

function toggleTheme() {
  const dark = (localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";
  document.documentElement.style.colorScheme = localStorage.theme = dark ? "light" : "dark";
}

const bar = (now) =>
  h("header.bar", { key: "bar" },
    h(".group",
      tool("rewind", now.rewind ? "Rewind two seconds" : "Rewind is off in this game", () => act("rewind", { seconds: 2 }), { disabled: !now.rewind }),
      now.rewind && tool("loop", now.looping ? "Stop looping" : "Loop the last five seconds", () => act("loop", { seconds: now.looping ? null : 5 }), { class: now.looping && "lit" }),
      tool(now.paused ? "play" : "pause", now.paused ? "Play" : "Pause", () => act("time", { paused: !now.paused }), { class: now.paused && "lit" }),
      tool("step", "Step one frame", () => act("step")),
      tool("skip", "Skip the cutscene", skipScene)),
    h(".group", { role: "group", "aria-label": "Time scale" }, [...new Set([...SCALES, now.scale])].sort((a, b) => a - b).map((scale) =>
      h("button", { "aria-pressed": String(scale === now.scale), onclick: () => act("time", { scale }) }, `${scale}×`))),
    h(".clock.grow", game.trouble ? badge(game.trouble, "bad") : [
      h("span", h("b", now.time.toFixed(1)), " s"), h("span", "frame ", h("b", count(now.frame))), h("span", h("b", now.ms.toFixed(2)), " ms")]),
    h(".group",
      tool("undo", now.undo ? `Undo ${now.undo}` : "Undo", () => history("undo"), { disabled: !now.undo }),
      tool("redo", now.redo ? `Redo ${now.redo}` : "Redo", () => history("redo"), { disabled: !now.redo })),
    h("button.button", { class: now.unsaved > 0 && "primary", disabled: !now.unsaved, onclick: () => ((reviewing = true), (unsaved.data = null), unsaved.load()) },
      now.unsaved ? `${now.unsaved} unsaved` : "All saved"),
    tool("theme", "Light or dark", toggleTheme));

const rail = (now) =>
  h("nav.rail", { key: "rail" },
    h(".brand", h("img", { src: "icon.svg", alt: "" }), h("div", h("b", "Hotcue"), h("small", now.game))),
    Object.entries(VIEWS).map(([name, view]) =>
      h("a", { href: href(name), title: view.title, "aria-current": name === current && "page" }, icon(name), h("span.grow", view.title),
        name === "log" && now.faults > log.seen && badge(count(now.faults - log.seen), "bad"))));

function review(rows) {
  const saveAll = async () => {
    reviewing = false;
    for (const { address } of rows) if (!(await save(address))) break;
  };
  const isShort = (value) => value && spelt(value).length < 40;
  return dialog("unsaved", [h("h2.grow", "Unsaved changes"), h("button.button.primary", { onclick: saveAll }, "Save all")], () => (reviewing = false),
    h("table", rows.map((row) => h("tr",
      h("td", h("code", row.name)),
      h("td", h("code", isShort(row) ? [isShort(row.was) && h("s", spelt(row.was)), " ", spelt(row)] : "edited")),
      h("td", row.file ? h("span.path", { title: row.file }, row.file.split(/[\\/]/).slice(-3).join("/")) : badge("needs a mods folder", "bad")),
      h("td.end", tool("reset", `Drop ${row.name}`, () => act("reset", { address: row.address })))))));
}

const chooseScene = () =>
  dialog("scenes", h("h2.grow", "Skip a cutscene"), () => (scenes = null),
    h("table", scenes.map(({ key, label, behavior }) => h("tr", h("td", behavior), h("td", `${label} ${key}`),
      h("td.end", h("button.button", { onclick: () => skip(key, behavior) }, "Skip"))))));

const toast = ({ message, tone, action }) =>
  h(".toast", { key: "toast", class: tone, role: "status" }, h("span", message),
    action && h("button.button", { onclick: action[1] }, action[0]), tool("close", "Dismiss", () => (game.notice = null)));

addEventListener("hashchange", route);
addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=range], [type=checkbox]), select")) return;
  if (event.key === "`") document.querySelector("#line").focus();
  else if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z") history(event.shiftKey ? "redo" : "undo");
  else return VIEWS[current].keydown?.(event);
  event.preventDefault();
});
document.documentElement.style.colorScheme = localStorage.theme ?? "";
mount(() => game.state ? [
  rail(game.state),
  bar(game.state),
  h("main", { key: current, class: `${current}-view` }, VIEWS[current].render()),
  renderConsole(),
  sourceDialog(),
  reviewing && unsaved.data && review(unsaved.data.unsaved),
  scenes && chooseScene(),
  game.notice && toast(game.notice),
] : [empty("Hotcue", game.trouble)]);
route();
