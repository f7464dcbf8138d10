"use strict";
// Draws the charts, and opens a number's formula, SQL and rows. Data only ever enters the page as text.
const { claims, queries, figures, setup, words } = JSON.parse(document.getElementById("data").textContent);
const drawer = document.getElementById("claim");
const MOST_ROWS = 200;
const OF_PERIOD = { period: true, pooled: false, scaled: false, averaged: false };
const PAPER_WIDTH = 680;
const CRAMPED_WIDTH = 600;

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

function showQuery(query, matches, method) {
  const fits = (row, match) => Object.entries(match).every(([name, values]) => values.includes(row[query.columns.indexOf(name)]));
  // One query gives both the period and the baseline.
  const side = query.columns.indexOf("_window");
  const ownSide = (row) => side < 0 || !(method in OF_PERIOD) || OF_PERIOD[method] === (row[side] === "period");
  const marked = (row) => ownSide(row) && matches.some((match) => fits(row, match));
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
  const { text, origin, method, expression, operands = {}, sources = [] } = claims[index];
  const used = [...new Set(sources.map((source) => source.query))].filter((id) => id in queries);
  const matches = (id) => sources.filter((source) => source.query === id).map((source) => source.match ?? {});
  document.getElementById("claim-body").replaceChildren(
    Object.assign(element("h2", text), { id: "claim-value" }),
    element("span", words[`origin.${origin}`], `tag ${origin}`),
    element("h3", words["drawer.formula"]),
    element("p", words[`method.${method}`]),
    ...(expression ? [element("pre", expression)] : []),
    ...(Object.keys(operands).length ? [table(Object.keys(operands), [Object.values(operands)])] : []),
    ...used.flatMap((id) => showQuery(queries[id], matches(id), method)),
    ...(used.length ? [element("p", words["drawer.setup"], "note"), element("pre", setup)] : []),
  );
  drawer.showModal();
  drawer.scrollTop = 0;
}

// Where the bars leave no room beside them, their figures stand in a column on the right.
function fitWaterfall(bars, layout, cramped) {
  bars.textposition = cramped ? "none" : "outside";
  const annotations = bars.text.map((text, y) => ({ text, y, x: 1, xref: "paper", xanchor: "right", xshift: 84, showarrow: false }));
  return cramped ? { annotations, margin: { ...layout.margin, r: 84 }, xaxis: { ...layout.xaxis, visible: false } } : {};
}

// Of two names that overlap, the larger contribution keeps its own. It is drawn later.
function thinLabels(node) {
  const kept = [];
  for (const label of [...node.querySelectorAll(".textpoint")].reverse()) {
    const box = label.getBoundingClientRect();
    if (kept.some((other) => box.left < other.right && other.left < box.right && box.top < other.bottom && other.top < box.bottom)) label.style.display = "none";
    else kept.push(box);
  }
}

function draw(node, width) {
  if (!node.checkVisibility() || !width || node.dataset.width === String(width)) return;
  const { data, layout } = figures[node.dataset.figure];
  node.dataset.width = width;
  // A heat map's cells show their numbers where there is room.
  if (layout.meta?.cells) data[0].texttemplate = width / layout.meta.cells > 85 ? "%{text}" : "";
  const map = node.dataset.kind === "map";
  const height = map ? Math.min(layout.height, width) : layout.height;
  const fitted = data[0].type === "waterfall" ? fitWaterfall(data[0], layout, width < CRAMPED_WIDTH) : {};
  // Plotly.react would keep the margins of the last width.
  const drawn = Plotly.newPlot(node, data, { ...layout, ...fitted, width, height }, { displayModeBar: false, showSendToCloud: false });
  if (map) drawn.then(thinLabels);
  node.on("plotly_click", ({ points }) => Number.isInteger(points[0].customdata) && openClaim(points[0].customdata));
}

for (const each of document.querySelectorAll(".cards td")) each.dataset.head = each.closest("table").rows[0].cells[each.cellIndex].textContent;

const charts = [...document.querySelectorAll(".chart")];
let printing = false;
const redraw = () => charts.forEach((node) => draw(node, printing ? PAPER_WIDTH : node.clientWidth));

for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    printing = name === "beforeprint";
    redraw();
  });
}
addEventListener("resize", redraw);
document.addEventListener("toggle", redraw, true);
document.addEventListener("click", (event) => {
  if (event.target.dataset.claim) {
    event.preventDefault();
    openClaim(event.target.dataset.claim);
  } else if (event.target === drawer && event.clientX < drawer.getBoundingClientRect().left) {
    drawer.close();
  }
});
redraw();
