// Building elements. Text only ever enters the page as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A sentence of the server's, which puts commands and settings between backticks.
export const prose = (text) => text.split(/`([^`]+)`/).map((part, n) => (n % 2 ? html("code", {}, part) : part));

export const quiet = (...children) =>
  html("p", { class: "quiet" }, children.map((child) => (typeof child === "string" ? prose(child) : child)));
export const answer = (...children) => html("p", { class: "answer" }, children);

const SIGNS = { good: "✓", watch: "▲", bad: "■", plain: "○" };

// A state in words, with a shape and a colour that repeat it.
export const flag = (tone, words) =>
  html("span", { class: `flag ${tone}` }, html("i", { "aria-hidden": true }, SIGNS[tone]), words);

// Each column is [title, cell of a row, optional class]. One that is empty throughout is left out.
export function table(label, columns, rows) {
  const used = columns.filter(([, cell]) => rows.some((row) => cell(row) != null));
  const head = used.map(([title, , kind = ""]) => html("th", { scope: "col", class: kind }, title));
  const line = (row) =>
    used.map(([title, cell, kind = ""], index) =>
      html(index ? "td" : "th", index ? { class: kind, "data-title": title } : { scope: "row" }, cell(row) ?? "–"),
    );
  return html(
    "div",
    { class: "scroll", role: "region", "aria-label": label, tabindex: 0 },
    html(
      "table",
      {},
      html("thead", {}, html("tr", {}, head)),
      html("tbody", {}, rows.map((row) => html("tr", {}, line(row)))),
    ),
  );
}

const shown = new Map();

// Redraw a part only if its data changed, and keep the reader's place in it.
export function show(id, data, draw) {
  const key = JSON.stringify(data);
  if (shown.get(id) === key) return;
  shown.set(id, key);
  const places = () => [...byId(id).querySelectorAll(".scroll, details, summary, button")];
  const before = places().map((node) => ({
    open: node.open,
    scroll: [node.scrollLeft, node.scrollTop],
    focused: node === document.activeElement,
  }));
  byId(id).replaceChildren(...present([draw(data)]));
  places().slice(0, before.length).forEach((node, n) => {
    node.open = before[n].open;
    node.scrollTo(...before[n].scroll);
    if (before[n].focused) node.focus({ preventScroll: true });
  });
}

// Fill a <select> with [value, label] pairs, keeping the choice.
export function offer(id, choices) {
  const chosen = byId(id).value;
  show(id, choices, () =>
    choices.map(([value, label]) =>
      html("option", value === chosen ? { value, selected: "" } : { value }, label),
    ),
  );
}
