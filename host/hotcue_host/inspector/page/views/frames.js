import { h, redraw } from "../dom.js";
import { Feed } from "../link.js";
import { card, count, empty } from "../parts.js";

const KEPT = 300, COLORS = 7, WIDTH = 1000, HEIGHT = 300;
const REST = "systems and the host";
let samples = [], byMod = false, pointed = null;

const feed = new Feed("frames", 500, () => ({ after: samples.at(-1)?.number ?? 0 }), (answer) => {
  samples = [...samples, ...answer.samples].slice(-KEPT);
  return answer.mods;
});
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** The costliest by name, and then all that no behavior accounts for. */
function series() {
  const found = new Map();
  samples.forEach((sample, index) => {
    for (const [behavior, ms] of Object.entries(sample.behaviors)) {
      const name = byMod ? feed.data[behavior] : behavior;
      if (!found.has(name)) found.set(name, { name, mod: byMod ? "" : feed.data[behavior], values: samples.map(() => 0) });
      found.get(name).values[index] += ms;
    }
  });
  const all = [...found.values()].sort((a, b) => sum(b.values) - sum(a.values));
  all.slice(0, COLORS).sort((a, b) => (a.name < b.name ? -1 : 1)).forEach((each, index) => (each.color = `var(--series-${index})`));
  const rest = samples.map((sample) => Math.max(0, sample.mean - sum(Object.values(sample.behaviors))));
  return [...all, { name: REST, values: rest, color: "var(--series-rest)" }];
}

function plot(all) {
  // One long frame must not flatten the rest.
  const peak = Math.max(...samples.map((sample) => sample.mean).sort((a, b) => b - a).slice(samples.length / 50), 0.01) * 1.4;
  const unit = 10 ** Math.floor(Math.log10(peak));
  const top = unit * [2, 4, 6, 8, 10].find((factor) => unit * factor >= peak);
  const span = Math.max(samples.length - 1, 1);
  const points = (values) => values.map((ms, index) => `${(WIDTH * index) / span},${HEIGHT * (1 - ms / top)}`);
  let floor = samples.map(() => 0);
  const areas = all.map(({ values, color = "var(--series-other)" }) => {
    const below = points(floor).reverse();
    floor = floor.map((ms, index) => ms + values[index]);
    return h("polygon", { points: [...points(floor), ...below].join(" "), style: { fill: color } });
  });
  const point = (event) => ((pointed = Math.round((span * event.offsetX) / event.currentTarget.clientWidth)), redraw());
  return h(".plot",
    h(".axis", [4, 3, 2, 1, 0].map((step) => h("span", `${Number(((top * step) / 4).toPrecision(3))} ms`))),
    h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": "Frame times",
      onpointermove: point, onpointerleave: () => ((pointed = null), redraw()) },
      [0, 1, 2, 3, 4].map((step) => h("path.grid", { d: `M0 ${(HEIGHT * step) / 4}H${WIDTH}` })), areas,
      h("path.worst", { d: points(samples.map((sample) => Math.min(sample.worst, top * 0.99))).map((at) => `M${at}h0`).join("") }),
      samples[pointed] && h("path.cursor", { d: `M${(WIDTH * pointed) / span} 0V${HEIGHT}` })),
    h(".span", h("span", `frame ${count(samples[0].frame)}`), h("span", "A dot is the longest frame in each tenth of a second"), h("span", count(samples.at(-1).frame))));
}

function table(all) {
  const total = sum(samples.map((sample) => sample.mean));
  const at = samples[pointed] ? pointed : samples.length - 1;
  return h("table.numbers",
    h("tr", [byMod ? "Mod" : "Behavior", byMod ? "" : "Mod", `Frame ${count(samples[at].frame)}`, "Mean", "Peak", "Share"].map((title) => h("th", title))),
    all.map(({ name, mod, values, color = "var(--series-other)" }) => h("tr",
      h("td", h("i.swatch", { style: { background: color } }), name), h("td", h("small", mod)),
      [values[at], sum(values) / values.length, Math.max(...values)].map((ms) => h("td", ms.toFixed(3))),
      h("td", `${((100 * sum(values)) / total).toFixed(0)}%`))));
}

function render() {
  if (samples.length < 2) return empty("No frames yet", "The plot grows while the game plays.");
  const all = series(), latest = samples.slice(-10);
  const figure = (number, unit, title) => h(".figure", h("small", title), h("b", number, h("small", ` ${unit}`)));
  const choice = (title, wanted) => h("button", { "aria-pressed": String(byMod === wanted), onclick: () => (byMod = wanted) }, title);
  return h("article",
    h(".figures",
      figure((sum(latest.map((each) => each.mean)) / latest.length).toFixed(2), "ms", "A tick, in the last second"),
      figure(Math.max(...samples.map((each) => each.worst)).toFixed(2), "ms", "The longest in the plot"),
      figure((sum(latest.map((each) => each.rate)) / latest.length).toFixed(0), "a second", "Frames")),
    card([h("h2.grow", "Milliseconds a frame"), h(".group", choice("By behavior", false), choice("By mod", true))], plot(all), table(all)));
}

export default { title: "Frame time", feeds: [feed], render };
