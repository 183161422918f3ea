import { h } from "../dom.js";
import { Feed } from "../link.js";
import { card, empty, href, search } from "../parts.js";
import { valueRows } from "../values.js";

let chosen = null, filter = "";

const groups = new Feed("groups", 3000, undefined, (answer) => {
  if (!chosen && (chosen = answer.first)) sheet.load();
  return answer;
});
const sheet = new Feed("tuning", 1000, () => (chosen ? { group: chosen } : null));

function section(title, all = []) {
  const names = all.filter((name) => name.toLowerCase().includes(filter.toLowerCase()));
  return names.length > 0 && [h("h3", title), names.map((name) => h("a", { href: href("tuning", name), "aria-current": name === chosen && "true" }, h("span.label", name)))];
}

export default {
  title: "Tuning",
  feeds: [groups, sheet],
  enter(group = chosen) {
    if (group !== chosen) sheet.data = null;
    chosen = group;
  },
  render: () => [
    h("aside.list", search("Find a group", filter, (text) => (filter = text)),
      h("nav.rows", section("Behaviors", groups.data?.behaviors), section("Config and debug", groups.data?.config))),
    sheet.data?.values.length
      ? h("article", { key: chosen }, h("h1", chosen), card([h("h2", "Values"), h("small", "A change reaches every instance that has no value of its own")], valueRows(sheet.data.values)))
      : (sheet.data || (groups.data && !chosen)) && empty("Nothing to tune here", "Write speed = tunable(40.0, min=0, max=200) in a behavior, and its slider appears."),
  ],
};
