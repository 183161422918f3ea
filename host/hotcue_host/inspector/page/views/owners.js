import { h } from "../dom.js";
import { Feed, act, notify } from "../link.js";
import { Pages, badge, card, code, empty, href, ownerLink, placeLink, tool } from "../parts.js";
import { valueRows } from "../values.js";

const TONES = { running: "good", parked: "bad", suspended: "warn" };
const pages = new Pages();
let chosen = null;

const list = new Feed("owners", 1000, pages.query, (answer) => {
  if (!chosen && (chosen = answer.owners[0]?.key)) sheet.load();
  return answer;
});
const sheet = new Feed("owner", 200, () => (chosen ? { key: chosen } : null));

const row = ({ key, label, behaviors }) =>
  h("a", { key, href: href("owners", key), "aria-current": key === chosen && "true" },
    h("span.label", label), h("small", key), h("span.grow"),
    Object.entries(behaviors).slice(0, 2).map(([name, state]) => badge(name, state !== "running" && TONES[state])));

const script = ({ name, waiting_for, stack }) =>
  h(".script",
    h("header", h("code", name), h("span.waits", "waits for ", h("b", waiting_for)), h("span.grow"),
      stack.map((frame) => placeLink({ ...frame, running: true }))),
    stack.length > 0 && code(stack.at(-1)));

function behavior(key, { name, state, mods, fields, scripts }) {
  const perform = (action) => () => act("behavior", { key, behavior: name, action });
  const skip = async () => (await act("skip", { key, behavior: name }))?.finished === false && notify("Skipped as far as it can go", "plain");
  return card(
    [h("h2", name), badge(state, TONES[state]), state === "parked" && h("a", { href: href("log") }, "See the fault"), mods.map(placeLink), h("span.grow"),
      scripts.length > 0 && tool("skip", `Skip the scripts of ${name}`, skip),
      state === "suspended" ? tool("play", `Resume ${name}`, perform("resume")) : tool("pause", `Suspend ${name}`, perform("suspend")),
      tool("reset", `Restart ${name}`, perform("restart")), tool("close", `Detach ${name}`, perform("detach"))],
    scripts.map(script), valueRows(fields));
}

const link = (each) =>
  h("tr", h("td", h("code", each.kind)), h("td", each.way === "to" ? "→ " : "← ", ownerLink(each)), h("td", h("code", each.data)),
    h("td.end", each.seconds != null && `${each.seconds.toFixed(1)} s left`));

const detail = ({ key, label, traits = [], crowds = [], links = [], behaviors, properties }) =>
  h("article", { key, class: sheet.error && "stale" },
    h("h1", label, h("small", key), traits.map((trait) => badge(trait, "warn")), crowds.map((crowd) => badge(`in the ${crowd} crowd`)),
      sheet.error?.status === 422 && badge("gone", "bad")),
    behaviors.map((each) => behavior(key, each)),
    links.length > 0 && card(h("h2", "Links"), h("table", links.map(link))),
    properties.length > 0 && card(h("h2", "Properties"), valueRows(properties)));

export default {
  title: "Owners",
  feeds: [list, sheet],
  enter(key = chosen) {
    if (key !== chosen) sheet.data = sheet.error = null;
    chosen = key;
  },
  render: () => [
    pages.render(list, "Name or field=value", list.data?.owners.map(row)),
    sheet.data ? detail(sheet.data)
      : sheet.error ? empty("It is gone", sheet.error.message)
      : !chosen && list.data && empty("Nobody is here", "Entities, and whatever has a behavior, are listed as they come."),
  ],
};
