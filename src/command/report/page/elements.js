"use strict";
// Builds the page's elements. Whatever comes from the report becomes a text node or an attribute, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const count = (value) => Math.round(value).toLocaleString("en-US");
const percent = (share) => `${Math.round(100 * share)}%`;
const figure = (value) => String(Number(value.toPrecision(3)));
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step && unit < units.length - 1; ++unit) value /= step;
  return `${figure(value)} ${units[unit]}`;
}
const duration = (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);

const card = (title, ...children) => html("section", { class: "card" }, title && html("h3", {}, title), children);
const faint = (...children) => html("p", { class: "faint" }, children);

// `parts` are [share of the width, colour].
function bar(parts, title = "") {
  const part = ([share, colour]) => html("span", { style: `width:${100 * share}%;background:var(--${colour})` });
  return html("div", { class: "bar", title }, parts.map(part));
}

// `rows` are [label, share, colour].
function bars(rows) {
  const row = ([label, share, colour]) => [
    html("span", {}, label), bar([[share, colour]]), html("span", { class: "number" }, percent(share)),
  ];
  return html("div", { class: "bars" }, rows.map(row));
}

function legend(entries) {
  const entry = ([label, colour]) => html("span", {}, html("i", { style: `background:var(--${colour})` }), label);
  return html("div", { class: "legend" }, entries.map(entry));
}

function figures(entries) {
  const entry = ([label, value]) => html("div", {}, html("b", {}, value), html("span", { class: "faint" }, label));
  return html("div", { class: "figures" }, entries.map(entry));
}

// A heading that starts with # is that of a column of numbers. With `choose`, rows answer to a click and to Enter.
function table(headings, rows, { choose, kind = "" } = {}) {
  const cell = (tag, content, column) => html(tag, headings[column].startsWith("#") ? { class: "number" } : {}, content);
  const events = (index) => !choose ? {} : {
    tabindex: 0, onclick: () => choose(index), onkeydown: (event) => event.key === "Enter" && choose(index),
  };
  return html("table", { class: `${kind} ${choose ? "choosable" : ""}` },
    html("thead", {}, html("tr", {}, headings.map((heading, column) => cell("th", heading.replace("#", ""), column)))),
    html("tbody", {}, rows.map((row, index) => html("tr", events(index), row.map((value, column) => cell("td", value, column))))));
}

// Marks the rows that pass `test`, and scrolls the table's own box to the first, or to row `shown`.
function markRows(node, test, shown) {
  const rows = [...node.tBodies[0].rows];
  rows.forEach((row, index) => row.classList.toggle("chosen", test(index)));
  const first = rows[shown] ?? rows.find((row, index) => test(index)), box = node.parentElement;
  if (!first || !box) return;
  const top = first.offsetTop - box.scrollTop;
  if (top < 24 || top > box.clientHeight - 24) box.scrollTop = first.offsetTop - box.clientHeight / 3;
}

const STALLS = {
  long_scoreboard: ["blue", "a load from global or local memory"],
  lg_throttle: ["blue", "room in the queue for global memory"],
  drain: ["blue", "its last stores to leave"],
  membar: ["blue", "a memory fence"],
  short_scoreboard: ["sky", "shared memory or a special function"],
  mio_throttle: ["sky", "room in the queue for shared memory or special functions"],
  math_pipe_throttle: ["red", "its pipe"],
  gmma: ["red", "a warpgroup product"],
  barrier: ["violet", "a barrier"],
  sleeping: ["violet", "the end of its sleep"],
  wait: ["amber", "the stall count of the instruction before"],
  branch_resolving: ["amber", "a branch"],
  no_instruction: ["amber", "instruction fetch"],
  imc_miss: ["amber", "the constant cache"],
  not_selected: ["grey", "its turn"],
};
const stallLegend = () => legend([
  ["global memory", "blue"], ["shared memory, special functions", "sky"], ["pipe", "red"], ["barrier", "violet"],
  ["dependency, fetch", "amber"], ["not selected", "grey"],
]);
