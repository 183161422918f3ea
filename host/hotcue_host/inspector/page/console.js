// The console along the foot of every view.
import { h, redraw } from "./dom.js";
import { get, post, refresh } from "./link.js";
import { tool } from "./parts.js";

const history = JSON.parse(localStorage.history ?? "[]");
const output = [];
let back = 0, unsent = "", words = [], open = false, grown = false;

async function run(line) {
  if (history.at(-1) !== line) history.push(line);
  localStorage.history = JSON.stringify(history.slice(-200));
  const entry = { line };
  output.push(entry);
  output.splice(0, output.length - 200);
  [open, back, words] = [true, 0, []];
  Object.assign(entry, await post("console", { line }).catch((error) => ({ text: error.message, failed: true })));
  grown = true;
  redraw();
  refresh();
}

async function offer(input) {
  const line = input.value;
  const found = line ? (await get("complete", { line }).catch(() => ({ words: [] }))).words : [];
  if (input.value === line) words = found;
  redraw();
  return input.value === line;
}

function insert(input, word, whole) {
  input.value = input.value.replace(/\S*$/, () => word + (whole && !/[./]$/.test(word) ? " " : ""));
  input.focus();
  offer(input);
}

async function keydown(event) {
  const input = event.target;
  if (event.key === "Enter" && input.value.trim()) {
    run(input.value.trim());
    input.value = "";
  } else if (event.key === "Tab" && input.value) {
    event.preventDefault();
    if (!(await offer(input)) || !words.length) return;
    let shared = words[0];
    while (!words.every((word) => word.startsWith(shared))) shared = shared.slice(0, -1);
    insert(input, shared, words.length === 1);
  } else if (event.key === "ArrowUp" || event.key === "ArrowDown") {
    event.preventDefault();
    if (!back) unsent = input.value;
    back = Math.max(0, Math.min(history.length, back + (event.key === "ArrowUp" ? 1 : -1)));
    input.value = back ? history.at(-back) : unsent;
  } else if (event.key === "Escape") {
    [open, words] = [false, []];
    input.blur();
  }
}

function keepAtEnd(node, fresh) {
  if (grown || fresh) node.scrollTop = node.scrollHeight;
  grown = false;
}

export const renderConsole = () =>
  h("section.console", { key: "console" },
    open && h(".output", { key: "output", role: "log", after: keepAtEnd },
      output.map(({ line, text, failed }) => [h(".asked", line), text ? h(".answer", { class: failed && "bad" }, text) : null])),
    words.length > 0 && h(".words", { key: "words" }, words.slice(0, 40).map((word) =>
      h("button", { tabindex: -1, onclick: () => insert(document.querySelector("#line"), word, true) }, word))),
    h(".prompt", { key: "prompt" },
      h("input", { id: "line", "aria-label": "Console", autocomplete: "off", spellcheck: "false", onkeydown: keydown,
        placeholder: "Console. Try help; Tab completes, and ` comes here", oninput: (event) => offer(event.target) }),
      tool(open ? "down" : "up", open ? "Hide the output" : "Show the output", () => (open = !open), { disabled: !output.length })));
