// A row for one value: its control, where it came from, and the way back to its file.
import { h } from "./dom.js";
import { act, notify, post, refresh, stream } from "./link.js";
import { base, ownerLink, placeLink, toggle, tool } from "./parts.js";

const drafts = new Map(); // What the hand has set, until the game confirms it.
const reaches = new Map();
const opened = new Set();
const slide = stream("set", () => drafts.clear());
let gesture = "";

export const spelt = ({ value, text }) => text ?? (typeof value === "number" ? String(Number(value.toPrecision(7))) : JSON.stringify(value));

export async function save(address, anyway = false) {
  try {
    const { file } = await post("save", { address, anyway });
    notify(`Saved in ${file.includes("inspector-overrides") ? file : base(file)}`);
    return true;
  } catch (error) {
    notify(error.message, "bad", error.status === 409 && ["Set this one value in it", () => save(address, true)]);
  } finally {
    await refresh();
  }
}

async function share({ address, shared, value }) {
  if (await act("set", { address: shared, value })) act("reset", { address });
}

export const valueRows = (rows) => h(".values", rows.map(valueRow));

function valueRow(row) {
  const { address, name, doc, origins } = row;
  const id = JSON.stringify(address);
  const open = opened.has(id);
  const first = origins[0];
  return h(".value", { key: id, class: row.unsaved && "unsaved", "data-name": name },
    h(".name", h("code", { title: name }, name), doc && h("small", doc) || null),
    h(".control", control(drafts.has(id) ? { ...row, value: drafts.get(id) } : row, id)),
    h(".from", first && h("button.origin", { "aria-expanded": String(open), title: "Where it came from", onclick: () => opened[open ? "delete" : "add"](id) },
      first.where, origins.length > 1 && h("small", `+${origins.length - 1}`)), first && placeLink(first)),
    h(".actions",
      row.unsaved && tool("save", `Save ${name}`, () => save(address), { class: "lit" }),
      row.own && row.shared && "value" in row && tool("share", `Give this to every ${(address[0] === "field" ? address : row.shared)[2]}`, () => share(row)),
      row.own && origins.length > 1 && tool("reset", `Reset ${name}`, () => act("reset", { address }))),
    open && h("ol.origins", origins.map((origin) =>
      h("li", h("code", spelt(origin)), h("span", origin.where), placeLink(origin), origin.mod && h("small", origin.mod)))));
}

function control(row, id) {
  const { address, name, value, choices } = row;
  const set = (value) => act("set", { address, value });
  const dragged = (value) => (drafts.set(id, value), slide({ address, value, gesture }));
  const begin = (event) => event.repeat || (gesture = crypto.randomUUID());
  const field = (props, parse) => h("input", {
    "aria-label": name, spellcheck: "false", ...props,
    onkeydown: (event) => event.key === "Enter" && event.target.blur(),
    onchange: ({ target }) => {
      try {
        set(parse(target.value));
      } catch {
        notify(`${name}: ${target.value || "that"} is not ${props.type === "number" ? "a number" : "JSON"}`, "bad");
      }
    },
  });

  if (row.link) return ownerLink(row.link);
  if ("text" in row) return h("code.fixed", { title: row.text }, row.text);
  if (typeof value === "boolean") return toggle(name, value, set);
  if (choices?.length && typeof value !== "object") {
    const all = [...new Set([...choices, value])];
    return h("select", { "aria-label": name, value: all.indexOf(value), onchange: ({ target }) => (set(all[target.value]), target.blur()) },
      all.map((choice, index) => h("option", { value: index }, String(choice))));
  }
  if (typeof value === "number") {
    const number = field({ type: "number", step: row.step ?? "any", value: spelt(row) }, (text) => JSON.parse(text && Number(text)));
    if (row.min == null || row.max == null) return number;
    const range = sliderRange(row, id);
    const filled = `${(100 * (value - range.min)) / (range.max - range.min)}%`;
    return [number, h("input", { type: "range", "aria-label": `${name} slider`, ...range, value, style: { "--filled": filled },
      onpointerdown: begin, onkeydown: begin, oninput: ({ target }) => dragged(Number(target.value)) })];
  }
  if (typeof value !== "string") return field({ value: JSON.stringify(value) }, JSON.parse);
  return [field({ value }, String), /^#[\da-f]{6}$/i.test(value) &&
    h("input", { type: "color", "aria-label": `${name} picker`, value, onclick: begin, oninput: ({ target }) => dragged(target.value) })];
}

/** A range such as 1 to 1,000,000 is a limit and not a guide, so the slider spans the part near the value. */
function sliderRange({ value, min, max, step, type }, id) {
  if (min >= 0 && max > 100 * Math.max(value, 10, step ?? 0) || reaches.has(id)) {
    if (!(value <= reaches.get(id))) reaches.set(id, Math.min(max, 10 ** Math.ceil(Math.log10(Math.max(min + 1, value, 4) * 2.5))));
    max = reaches.get(id);
    min = step ? Math.ceil(min / step) * step : min;
  }
  return { min, max, step: step ?? (type === "int" ? 1 : 10 ** Math.floor(Math.log10((max - min) / 100 || 1))) };
}
