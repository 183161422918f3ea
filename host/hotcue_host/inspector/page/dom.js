// Views describe the page with h(), and patch() brings the document into line.
// Text only ever becomes a text node, so nothing that a mod names can be markup.

const SVG = "http://www.w3.org/2000/svg";

/** h("button.primary", {onclick}, "Save"). A `key` replaces the element whenever it changes. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const props = children[0]?.constructor === Object ? { ...children.shift() } : {};
  props.class = [...classes, props.class].filter(Boolean).join(" ") || null;
  return new Description(tag || "div", props, children);
}

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

function patch(parent, children) {
  const wanted = children.flat(Infinity).filter((child) => child != null && child !== false);
  const keyed = new Map([...parent.children].filter((node) => node.props.key != null).map((node) => [node.props.key, node]));
  const kept = new Set(wanted.map((child) => child.props?.key));
  for (const [key, node] of keyed) if (!kept.has(key)) node.remove();
  wanted.forEach((child, index) => {
    const here = parent.childNodes[index];
    const node = child instanceof Description ? element(parent, keyed.get(child.props.key) ?? here, child) : text(here, String(child));
    if (node !== here) parent.insertBefore(node, here ?? null);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function text(old, data) {
  if (old?.nodeType !== Node.TEXT_NODE) return new Text(data);
  if (old.data !== data) old.data = data;
  return old;
}

function element(parent, old, { tag, props, children }) {
  const reuse = old?.localName === tag && old.props.key === props.key;
  const isSvg = tag === "svg" || parent.namespaceURI === SVG;
  const node = reuse ? old : isSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
  const before = node.props ?? {};
  node.props = props;
  for (const name in { ...before, ...props }) {
    const value = props[name];
    if (value === before[name] || ["key", "value", "checked", "after"].includes(name)) continue;
    if (name.startsWith("on")) node[name] = value;
    else if (name === "style") for (const key in { ...before.style, ...value }) node.style.setProperty(key, value?.[key] ?? "");
    else if (value == null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true && !name.startsWith("aria") ? "" : value);
  }
  patch(node, children);
  const typing = node === document.activeElement && node.type !== "range";
  if ("value" in props && !typing && node.value !== String(props.value)) node.value = props.value;
  if ("checked" in props) node.checked = props.checked;
  if (props.after) queueMicrotask(() => props.after(node, !reuse));
  return node;
}

let describePage, scheduled;

export function mount(describe) {
  describePage = describe;
  redraw();
}

export function redraw() {
  scheduled ??= requestAnimationFrame(() => {
    scheduled = null;
    patch(document.body, describePage());
  });
}

// Any handler may change what there is to show.
for (const type of ["click", "input", "change", "keydown", "submit", "focusout"]) addEventListener(type, redraw, true);
