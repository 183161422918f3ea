import { h } from "../dom.js";
import { Feed } from "../link.js";
import { Pages, card, empty, href } from "../parts.js";
import { valueRows } from "../values.js";

const pages = new Pages();
let chosen = null;

const parts = (name) => [name.slice(0, name.indexOf("/")), name.slice(name.indexOf("/") + 1)];
const list = new Feed("entries", 3000, pages.query, (answer) => {
  if (!chosen && (chosen = answer.entries[0])) sheet.load();
  return answer;
});
const sheet = new Feed("entry", 1000, () => (chosen ? { kind: parts(chosen)[0], id: parts(chosen)[1] } : null));

function row(name, index, names) {
  const [kind, id] = parts(name);
  return [!names[index - 1]?.startsWith(`${kind}/`) && h("h3", kind),
    h("a", { href: href("data", name), "aria-current": name === chosen && "true" }, h("span.label", id))];
}

function detail({ values, extends: parent }) {
  const isOwn = (value) => value.origins[0]?.where === chosen;
  const isDefault = (value) => value.origins[0]?.where === "default";
  // A row stays in its card while it is being changed.
  const settled = values.map((value) => ({ origins: value.origins.slice(value.own ? 1 : 0), value }));
  const sections = { "Its own": isOwn, Inherited: (each) => !isOwn(each) && !isDefault(each), Defaults: isDefault };
  return h("article", { key: chosen },
    h("h1", chosen, parent && h("small", "extends ", h("a", { href: href("data", parent) }, parent))),
    Object.entries(sections).map(([title, belongs]) => {
      const rows = settled.filter(belongs).map((each) => each.value);
      return rows.length > 0 && card(h("h2", title), valueRows(rows));
    }));
}

export default {
  title: "Data",
  feeds: [list, sheet],
  enter(name = chosen) {
    if (name !== chosen) sheet.data = null;
    chosen = name;
  },
  render: () => [
    pages.render(list, "Kind or id", list.data?.entries.map(row)),
    sheet.error?.status === 422 ? empty("It is gone", sheet.error.message)
      : sheet.data ? detail(sheet.data)
      : !chosen && list.data && empty("This game has no data files", "Give it a folder with Host(data=[...]), and its prototypes appear here."),
  ],
};
