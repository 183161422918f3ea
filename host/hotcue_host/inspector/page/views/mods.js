import { h } from "../dom.js";
import { Feed, act } from "../link.js";
import { badge, card, empty, href, placeLink, toggle } from "../parts.js";

const feed = new Feed("mods", 2000);
const places = new Map(); // A mod keeps its row when it is switched off.

const offer = ({ name, beneath }) => h("a.badge", { href: href("tuning", name) }, name, beneath && `, beneath ${beneath}`);

const row = ({ name, version, origin, location, data, behaviors, off }) =>
  h("tr", { key: location, class: off && "off" },
    h("td", toggle(name, !off, (on) => act("mod", { name, on }), Boolean(off && !off.startsWith("disabled")))),
    h("td", { title: location }, h("b", name), " ", h("small", version)), h("td", origin),
    h("td.wide", off ? h("small", off) : h(".chips", behaviors.map(offer), data && badge("data", "warn"))));

function render() {
  const { mods = [], problems = [] } = feed.data ?? {};
  for (const { location } of mods) if (!places.has(location)) places.set(location, places.size);
  return h("article",
    problems.map((problem) => card([badge("problem", "bad"), h("span.grow"), placeLink(problem)], h("p.cause", problem.cause))),
    mods.length > 0 && card([h("h2", "Mods"), h("small", "A switch acts at once, and is kept in the player's mod list")],
      h("table", h("tr", ["On", "Name", "Origin", "Provides"].map((title) => h("th", title))),
        mods.toSorted((a, b) => places.get(a.location) - places.get(b.location)).map(row))),
    feed.data && !mods.length && empty("No mods", "Put a behavior's file in a mods folder, or install one with pip."));
}

export default { title: "Mods", feeds: [feed], render };
