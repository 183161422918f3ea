import { h, redraw } from "../dom.js";
import { Feed, act, notify, stream } from "../link.js";
import { base, count, href, ownerLink, search } from "../parts.js";
import { save } from "../values.js";

let level = null, brush = null, filter = "", snap = false;
let chosen = null; // {key} of an owner, or {index} of one of the level's objects.
let camera = null; // The middle of the view, and how many pixels a unit is.
let size = { width: 800, height: 600 }, drag = null, held = null;

const levels = new Feed("levels", 3000, undefined, (answer) => {
  if (level === null) choose(answer.levels[0] ?? "");
  return answer;
});
const floor = new Feed("floor", 1500, () => (level ? { level } : null));
const plan = new Feed("plan", 100);
const move = stream("move", () => drag || (held = null));

function choose(name) {
  level = name;
  floor.data = camera = chosen = null;
  floor.load();
}

const centre = ({ x = 0, y = 0, width = 0, height = 0 }) => ({ x: x + width / 2, y: y + height / 2 });
const isChosen = (target, other = chosen) => Boolean(other) && target.key === other.key && target.index === other.index;
const placed = (target, at) => (held && isChosen(target, held.target) ? held : at);
const extent = ({ width, height, tile_width, tile_height }) => width && height && [width * (tile_width ?? 1), height * (tile_height ?? 1)];

function fitted() {
  const whole = floor.data && extent(floor.data);
  const spots = whole ? [[0, 0], whole] : [...plan.data.things.map((thing) => thing.slice(2)), ...(floor.data?.objects ?? []).map(({ x = 0, y = 0 }) => [x, y])];
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => spots.map((spot) => spot[axis])).map((all) => (all.length ? [Math.min(...all), Math.max(...all)] : [0, 0]));
  const zoom = Math.min(size.width / (right - left || bottom - top || 400), size.height / (bottom - top || right - left || 400));
  return { x: (left + right) / 2, y: (top + bottom) / 2, zoom: zoom * (whole ? 0.9 : 0.6) };
}

const gridStep = () => floor.data?.tile_width ?? 10 ** Math.ceil(Math.log10(16 / camera.zoom));

function under(event) {
  const box = event.currentTarget.getBoundingClientRect();
  return { x: camera.x + (event.clientX - box.x - box.width / 2) / camera.zoom, y: camera.y + (event.clientY - box.y - box.height / 2) / camera.zoom };
}

/** To the grid, or else to no more digits than a pixel tells apart. */
function rounded({ x, y }) {
  const step = snap ? gridStep() / 2 : 10 ** Math.floor(Math.log10(2 / camera.zoom));
  const round = (number) => Number((Math.round(number / step) * step).toPrecision(12));
  return { x: round(x), y: round(y) };
}

async function press(event) {
  const { target, at } = event.target.closest("[data-target]")?.props["data-target"].about ?? {};
  if (brush && !event.button) {
    const made = await act("spawn", { prototype: brush, ...rounded(under(event)), level });
    chosen = made ? { key: made.key } : chosen;
  } else {
    event.currentTarget.setPointerCapture(event.pointerId);
    chosen = target ?? null;
    drag = { target, at, from: under(event), gesture: crypto.randomUUID() };
  }
  redraw();
}

function pull(event) {
  if (!drag) return;
  const dx = under(event).x - drag.from.x, dy = under(event).y - drag.from.y;
  if (!drag.target) Object.assign(camera, { x: camera.x - dx, y: camera.y - dy });
  else if (held || Math.hypot(dx, dy) * camera.zoom > 3) {
    const to = rounded({ x: drag.at.x + dx, y: drag.at.y + dy });
    held = { target: drag.target, ...to };
    move({ ...drag.target, ...to, level, gesture: drag.gesture });
  }
  redraw();
}

function release() {
  if (held) move({ ...held.target, x: held.x, y: held.y, level, gesture: drag?.gesture ?? "" });
  drag = null;
}

function wheel(event) {
  event.preventDefault();
  const before = under(event);
  camera.zoom *= Math.exp(-event.deltaY / 500);
  const after = under(event);
  Object.assign(camera, { x: camera.x + before.x - after.x, y: camera.y + before.y - after.y });
  redraw();
}

function remove() {
  if (chosen) act("delete", { ...chosen, level });
  chosen = null;
}

/** What can be picked. Its label keeps its size whatever the zoom. */
function piece(selector, target, at, label, labelAt, ...shapes) {
  const { x, y } = placed(target, at);
  const marker = { about: { target, at }, toString: () => target.key ?? target.index };
  return h(selector, { key: String(marker), "data-target": marker, class: [isChosen(target) && "chosen", isChosen(target, held?.target ?? null) && "held"].filter(Boolean).join(" "), style: { translate: `${x}px ${y}px` } },
    shapes, label && h("text", { transform: `translate(0 ${labelAt}) scale(${1 / camera.zoom})`, y: 15 }, label) || null);
}

function object(each, index) {
  const { width = 0, height = 0, shape, points, rotation = 0 } = each, r = 7 / camera.zoom;
  const transform = `rotate(${rotation} ${-width / 2} ${-height / 2})`;
  const outline = points ? h(shape === "polyline" ? "polyline" : "polygon", { points: points.join(" "), transform })
    : !width || !height ? h("path", { d: `M0 ${-r}L${r} 0 0 ${r} ${-r} 0z` })
    : h("rect", { x: -width / 2, y: -height / 2, width, height, transform, rx: shape === "ellipse" && width / 2, ry: shape === "ellipse" && height / 2 });
  return piece("g.object", { index }, centre(each), String(each.name || each.type || ""), height / 2 || r, outline);
}

function thing([key, label, x, y, radius, color], index, all) {
  const r = Math.max(radius ?? 0, (all.length > 300 ? 2.5 : radius ? 3 : 8) / camera.zoom);
  const named = isChosen({ key }) || (index < 150 && r * camera.zoom > 7 && all.findIndex((other) => other[1] === label) === index);
  const hue = [...label].reduce((total, letter) => total * 31 + letter.codePointAt(0) >>> 0, 7) % 360;
  return piece("g.thing", { key }, { x, y }, named && label, r, h("circle", { r, style: { fill: /^#?\w+$/.test(color ?? "") ? color : `hsl(${hue} 70% 58%)` } }, h("title", `${label} ${key}`)));
}

function ground() {
  const whole = floor.data && extent(floor.data), step = gridStep();
  const { tiles = [], tile_width: across, tile_height: down } = floor.data ?? {};
  const cells = (rows) => rows.flatMap((row, y) => row.map((tile, x) => (tile ? `M${x * across} ${y * down}h${across}v${down}h${-across}z` : ""))).join("");
  const [width, height] = whole || [size.width / camera.zoom, size.height / camera.zoom];
  const area = whole ? { width, height } : { x: camera.x - width / 2, y: camera.y - height / 2, width, height };
  return h("g", { key: "ground" },
    h("pattern", { id: "grid", width: step, height: step, patternUnits: "userSpaceOnUse" }, h("path.grid", { d: `M0 ${step}V0H${step}`, "stroke-width": 2 / camera.zoom })),
    h("rect.floor", area), h("rect", { ...area, fill: "url(#grid)" }), tiles.map((rows) => h("path.tiles", { d: cells(rows) })));
}

function measure(node) {
  if (node.clientWidth === size.width && node.clientHeight === size.height && camera) return;
  size = { width: node.clientWidth, height: node.clientHeight };
  if (plan.data && level !== null && (!level || floor.data || floor.error)) camera ??= fitted();
  if (camera) redraw();
}

function drawing() {
  const width = size.width / camera?.zoom, height = size.height / camera?.zoom;
  return h("svg.plan", { class: brush && "placing", role: "img", "aria-label": "Plan of the level", after: measure,
    ...(camera && { viewBox: `${camera.x - width / 2} ${camera.y - height / 2} ${width} ${height}`,
      onpointerdown: press, onpointermove: pull, onpointerup: release, onpointercancel: release, onwheel: wheel }) },
    camera && [ground(), h("g", { key: "objects" }, floor.data?.objects.map(object)), h("g", { key: "things" }, plan.data.things.map(thing))]);
}

async function saveLevel() {
  if (level) return save(["data", level.slice(0, level.indexOf("/")), level.slice(level.indexOf("/") + 1), "objects"]);
  const made = await act("level", { id: document.querySelector("#level-name").value });
  if (made) notify(`Saved in ${base(made.file)}`), choose(made.level);
}

function selection() {
  const owner = plan.data?.things.find(([key]) => key === chosen?.key), part = floor.data?.objects[chosen?.index];
  if (brush) return ["Click to place ", h("b", brush), h("small", "Esc ends this")];
  if (!owner && !part) return h("small", "Drag to move or pan, and scroll to zoom. Pick a prototype to place it");
  const { x, y } = placed(chosen, owner ? { x: owner[2], y: owner[3] } : centre(part));
  return [owner ? ownerLink({ key: owner[0], label: owner[1] }) : h("a", { href: href("data", level) }, String(part.name || part.type || "object")),
    h("code", `${Number(x.toFixed(2))}, ${Number(y.toFixed(2))}`),
    owner && level !== "" && h("button.button", { title: "What came about in play is not saved until it is added", onclick: () => act("keep", { ...chosen, level }) }, "Add to the level"),
    h("button.button", { onclick: remove }, "Delete")];
}

const palette = () =>
  h("aside.list", search("Find a prototype", filter, (text) => (filter = text)),
    h("nav.rows", h("h3", "Place"), levels.data?.prototypes.filter((name) => name.toLowerCase().includes(filter.toLowerCase())).slice(0, 200).map((name) =>
      h("button", { "aria-current": name === brush && "true", onclick: () => (brush = brush === name ? null : name) }, h("span.label", name)))));

const toolbar = () =>
  h(".toolbar",
    h("select", { "aria-label": "Level", value: level ?? "", onchange: ({ target }) => choose(target.value) },
      levels.data?.levels.map((name) => h("option", { value: name }, name)), h("option", { value: "" }, "A new level")),
    level === "" && h("input", { id: "level-name", "aria-label": "Name of the level", placeholder: "Its name" }),
    h("button.chip", { "aria-pressed": String(snap), onclick: () => (snap = !snap) }, "Snap"),
    h("button.button", { onclick: () => (camera = null) }, "Fit"),
    h("small.grow", plan.data?.left_out > 0 && `${count(plan.data.left_out)} more are not drawn`),
    h("button.button", { class: (level === "" || floor.data?.unsaved) && "primary", disabled: level !== "" && !floor.data?.unsaved, onclick: saveLevel }, "Save the level"));

export default {
  title: "Level",
  feeds: [levels, floor, plan],
  render: () => [palette(), h(".stage", toolbar(), drawing(), h(".toolbar.status", selection()))],
  keydown({ key }) {
    if (key === "Delete" || key === "Backspace") remove();
    if (key === "Escape") brush = chosen = null;
  },
};
