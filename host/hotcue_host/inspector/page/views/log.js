import { h } from "../dom.js";
import { Feed, game } from "../link.js";
import { badge, card, code, count, empty, placeLink } from "../parts.js";

let only = null;

const feed = new Feed("log", 1000, undefined, (answer) => {
  view.seen = answer.faults;
  return answer.log.reverse();
});

const fault = (each) => card(
  [badge("fault", "bad"), h("h2", each.behavior ?? each.mod ?? game.state.game), each.owner && h("small", `on ${each.owner}`),
    each.times > 1 && badge(`${count(each.times)} times`), h("span.grow"), placeLink(each), h("small", `frame ${count(each.frame)}`)],
  h("p.cause", each.cause), each.lines?.length > 0 && code(each, "bad"), each.outcome ? h("p", each.outcome) : null,
  each.traceback ? h("details", h("summary", "Traceback"), h("pre", each.traceback)) : null);

const swap = (each) => card(
  [each.rolled_back ? badge("rollback", "warn") : badge("swap", "good"), h("h2.grow", each.summary), each.files.map(placeLink), h("small", `frame ${count(each.frame)}`)],
  each.text ? h("pre", each.text) : null);

function render() {
  const choice = (title, kind) => h("button", { "aria-pressed": String(only === kind), onclick: () => (only = kind) }, title);
  const shown = (feed.data ?? []).filter(({ kind }) => kind === (only ?? kind));
  return h("article",
    h(".toolbar", h(".group", choice("All", null), choice(`Faults ${count(game.state.faults)}`, "fault"), choice(`Swaps ${count(game.state.swaps)}`, "swap"))),
    shown.map((each) => h("div", { key: each.number }, (each.kind === "fault" ? fault : swap)(each))),
    feed.data && !shown.length && empty("Nothing so far", "Save a behavior while the game plays, and its swap is reported here."));
}

const view = { title: "Swaps and faults", feeds: [feed], render, seen: 0 };
export default view;
