"use strict";
// Draws the charts, and opens a number's formula, SQL and rows. Data only ever enters the page as text.
const { claims, queries, figures, setup, words } = JSON.parse(document.getElementById("data").textContent);
const drawer = document.getElementById("claim");
const MOST_ROWS = 200;
const PAPER_WIDTH = 680;

function element(tag, content, className = "") {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...[content].flat());
  return node;
}

function cell(value) {
  if (value === null) return "NULL";
  return typeof value === "number" && !Number.isInteger(value) ? String(Number(value.toPrecision(12))) : String(value);
}

function table(columns, rows, marked = () => false) {
  const head = element("tr", columns.map((name) => element("th", name)));
  const body = rows.map((row) => element("tr", row.map((value) => element("td", cell(value))), marked(row) ? "marked" : ""));
  return element("div", element("table", [element("thead", head), element("tbody", body)]), "scroll");
}

function showQuery(query, matches) {
  const fits = (row, match) => Object.entries(match).every(([name, values]) => values.includes(row[query.columns.indexOf(name)]));
  const marked = (row) => matches.some((match) => fits(row, match));
  const rows = [...query.rows.filter(marked), ...query.rows.filter((row) => !marked(row))].slice(0, MOST_ROWS);
  const count = words["drawer.matching"].replace("{shown}", rows.length).replace("{total}", query.row_count);
  return [
    element("h3", words["drawer.rows"]),
    element("p", count, "note"),
    element("div", table(query.columns, rows, marked), "rows"),
    element("h3", words["drawer.sql"]),
    element("pre", query.sql),
  ];
}

function openClaim(index) {
  const { text, method, expression, operands = {}, sources = [] } = claims[index];
  const used = [...new Set(sources.map((source) => source.query))].filter((id) => id in queries);
  const matches = (id) => sources.filter((source) => source.query === id).map((source) => source.match ?? {});
  document.getElementById("claim-body").replaceChildren(
    Object.assign(element("h2", text), { id: "claim-value" }),
    element("h3", words["drawer.formula"]),
    element("p", words[`method.${method}`]),
    ...(expression ? [element("pre", expression)] : []),
    ...(Object.keys(operands).length ? [table(Object.keys(operands), [Object.values(operands)])] : []),
    ...used.flatMap((id) => showQuery(queries[id], matches(id))),
    element("p", words["drawer.setup"], "note"),
    element("pre", setup),
  );
  drawer.showModal();
  drawer.scrollTop = 0;
}

function draw(node, width = node.clientWidth) {
  if (!node.checkVisibility() || !width || node.dataset.width === String(width)) return;
  const first = !node.dataset.width;
  const { data, layout } = figures[node.dataset.figure];
  node.dataset.width = width;
  // A heat map's cells show their numbers where there is room.
  if (layout.meta?.cells) data[0].texttemplate = width / layout.meta.cells > 85 ? "%{text}" : "";
  Plotly.react(node, data, { ...layout, width }, { displayModeBar: false, showSendToCloud: false });
  if (first) node.on("plotly_click", ({ points }) => Number.isInteger(points[0].customdata) && openClaim(points[0].customdata));
}

const charts = [...document.querySelectorAll(".chart")];
let closed = null;
const redraw = () => closed || charts.forEach((node) => draw(node));

addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open])")];
  closed.forEach((node) => (node.open = true));
  charts.forEach((node) => draw(node, PAPER_WIDTH));
});
addEventListener("afterprint", () => {
  closed.forEach((node) => (node.open = false));
  closed = null;
  redraw();
});
addEventListener("resize", redraw);
document.addEventListener("toggle", redraw, true);
document.addEventListener("click", ({ target, clientX }) => {
  if (target.dataset.claim) openClaim(target.dataset.claim);
  else if (target === drawer && clientX < drawer.getBoundingClientRect().left) drawer.close();
});
redraw();
